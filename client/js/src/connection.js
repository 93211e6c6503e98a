// One WebSocket to a gateway's /v1/stream. It carries one call at a time.

import { decode } from "./msgpack.js";

/** @import { Frame } from "./msgpack.js" */

/**
 * What a client's connections share.
 * @typedef {object} Server
 * @property {string} address
 * @property {() => WebSocket} openSocket
 * @property {Uint8Array<ArrayBuffer>} hello The first frame of each connection.
 * @property {boolean} hasAnswered
 * @property {number} bytesSent
 */

export class Connection {
  /** @type {"connecting" | "open" | "closed"} */
  state = "connecting";
  /** The frames that have arrived and are not yet read. @type {Frame[]} */
  inbox = [];
  /** Called after each frame, and each change of state. */
  onNews = () => {};
  #server;
  #socket;

  /** @param {Server} server */
  constructor(server) {
    this.#server = server;
    const socket = (this.#socket = server.openSocket());
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      this.state = "open";
      server.hasAnswered = true;
      this.send(server.hello);
      this.onNews();
    };
    socket.onmessage = ({ data }) => {
      try {
        this.inbox.push({ ...decode(new Uint8Array(data)) });
      } catch {
        this.close();
      }
      this.onNews();
    };
    socket.onerror = socket.onclose = () => {
      this.state = "closed";
      this.onNews();
    };
  }

  /** @param {Uint8Array<ArrayBuffer>} frame */
  send(frame) {
    if (this.state !== "open") return;
    this.#socket.send(frame);
    this.#server.bytesSent += frame.length;
  }

  close() {
    this.state = "closed";
    this.#socket.close();
    this.onNews();
  }
}
