// Carrying a call through lost connections, restarts and overload.

import { Connection } from "./connection.js";
import { BestfirstError, isTransient } from "./errors.js";
import { encode } from "./msgpack.js";
import { updateFrom } from "./updates.js";

/** @import { Server } from "./connection.js" */
/** @import { Frame } from "./msgpack.js" */
/** @import { Update } from "./updates.js" */

/**
 * @template Reply
 * @typedef {object} Call
 * @property {boolean} done
 * @property {boolean} isAwaiting Whether the server owes it a frame.
 * @property {() => void} restart Begin again, because the server has forgotten us.
 * @property {() => number} dueAt When the next frame should go.
 * @property {() => Promise<unknown> | null} prepare Starts any slow work that the next frame needs.
 * @property {() => Uint8Array<ArrayBuffer>} nextFrame
 * @property {(frame: Frame) => boolean} isOurs
 * @property {(frame: Frame) => Reply[]} read
 * @property {() => Uint8Array<ArrayBuffer> | null} farewell What to send on losing interest.
 */

/** A call in which the client sends one frame. */
class Request {
  done = false;
  isAwaiting = false;

  /** @param {Frame} frame */
  constructor(frame) {
    this.frame = frame;
  }

  restart() {
    this.isAwaiting = false;
  }

  dueAt() {
    return this.isAwaiting ? Infinity : 0;
  }

  prepare() {
    return null;
  }

  nextFrame() {
    this.isAwaiting = true;
    return encode(this.frame);
  }

  /** Only replies about a query name an attempt. @param {Frame} frame */
  isOurs(frame) {
    return !("attempt" in frame);
  }

  farewell() {
    return null;
  }
}

/** One request and its reply. @implements {Call<Frame>} */
export class Question extends Request {
  /** @param {Frame} frame @param {string} replyType */
  constructor(frame, replyType) {
    super(frame);
    this.replyType = replyType;
  }

  /** @param {Frame} frame */
  read({ t, ...reply }) {
    this.done = t === this.replyType;
    return this.done ? [reply] : [];
  }
}

/** Remembers its cursor, so that a new connection misses nothing.
 * @implements {Call<Update>} */
export class Subscription extends Request {
  #since;

  /** @param {Frame} frame @param {number} age How many milliseconds ago the feed starts. */
  constructor(frame, age) {
    super(frame);
    this.#since = performance.now() - age;
  }

  nextFrame() {
    this.frame.age = Math.round(performance.now() - this.#since);
    return super.nextFrame();
  }

  /** @param {Frame} frame @returns {Update[]} */
  read(frame) {
    if (frame.t !== "events") return [];
    this.frame.after = frame.cursor;
    this.done = frame.ended;
    return frame.updates.map(updateFrom);
  }
}

const SILENCE_MS = 5000; // then a connection is taken for dead, and replaced
const FIRST_CONTACT_MS = 2000; // to go on trying an address that has never let us in
const BACKOFF_MS = [50, 1000]; // the first and the longest pause before another attempt

/** @template Reply */
export class Exchange {
  #server;
  #call;
  #timeout;
  #started = performance.now();
  #activeAt = this.#started;
  #resumeAt = 0;
  #backoff = BACKOFF_MS[0];
  /** Why the last attempt failed. @type {BestfirstError | null} */
  #obstacle = null;
  #isPreparing = false;
  /** @type {unknown} */
  #failure = null;
  #wake = () => {};

  /**
   * @param {Server} server @param {Call<Reply>} call @param {number} timeout
   * @param {Connection | undefined} connection One that is idle. Afterwards, one fit to use again.
   */
  constructor(server, call, timeout, connection) {
    this.#server = server;
    this.#call = call;
    this.#timeout = timeout;
    this.connection = connection;
  }

  /** @param {AbortSignal} signal @returns {AsyncGenerator<Reply, void>} */
  async *replies(signal) {
    const call = this.#call;
    try {
      while (!call.done) {
        signal.throwIfAborted();
        const frame = this.connection?.inbox.shift();
        if (frame) yield* this.#receive(frame);
        else await this.#sleepUntil(this.#step(), signal);
      }
    } finally {
      const farewell = call.done ? null : call.farewell();
      if (farewell) this.connection?.send(farewell);
      // Replies that are still on their way could be taken for the next call's.
      if (!call.done) this.#disconnect();
    }
  }

  /** @param {Frame} frame */
  #receive(frame) {
    this.#activeAt = performance.now();
    if (!this.#call.isOurs(frame)) return [];
    if (frame.t !== "error") {
      this.#obstacle = null;
      return this.#call.read(frame);
    }
    const error = new BestfirstError(frame.code, frame.message);
    if (!isTransient(error) || error.code === "deadline") throw error;
    // A balancer may have a replica that is not busy.
    if (error.code === "busy" && this.#obstacle) this.#disconnect();
    this.#backOff(error);
    return [];
  }

  /** Does what is due, and gives the time at which to look again. */
  #step() {
    const [call, now] = [this.#call, performance.now()];
    if (this.#failure) throw this.#failure;
    if (this.connection?.state === "open" && !call.isAwaiting) this.#activeAt = now;
    if (
      this.connection &&
      (this.connection.state === "closed" || now >= this.#activeAt + SILENCE_MS)
    ) {
      const wasOpen = this.connection.state === "open" || call.isAwaiting;
      this.#disconnect();
      this.#backOff((wasOpen ? null : this.#obstacle) ?? this.#noServer());
    }
    const deadline = this.#giveUpIfLate(now);
    if (now < this.#resumeAt) return Math.min(deadline, this.#resumeAt);
    if (!this.connection) {
      this.connection = new Connection(this.#server);
      this.#activeAt = now;
    }
    this.connection.onNews = () => this.#wake();
    while (call.dueAt() <= now && this.#isPrepared() && this.connection.state === "open") {
      this.connection.send(call.nextFrame());
      this.#activeAt = now;
    }
    const dueAt = call.dueAt() > now ? call.dueAt() : Infinity;
    return Math.min(deadline, dueAt, this.#activeAt + SILENCE_MS);
  }

  /** The work goes on while we listen, so that it never holds up a verdict. */
  #isPrepared() {
    if (this.#isPreparing) return false;
    const work = this.#call.prepare();
    this.#isPreparing = work !== null;
    work
      ?.catch((error) => (this.#failure = error))
      .then(() => {
        this.#isPreparing = false;
        this.#wake();
      });
    return !work;
  }

  /** @param {number} time @param {AbortSignal} signal @returns {Promise<void>} */
  #sleepUntil(time, signal) {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        signal.removeEventListener("abort", wake);
        resolve();
      };
      const timer = setTimeout(wake, time - performance.now());
      signal.addEventListener("abort", wake);
      this.#wake = wake;
    });
  }

  #disconnect() {
    this.connection?.close();
    this.connection = undefined;
  }

  /** @param {BestfirstError} obstacle */
  #backOff(obstacle) {
    this.#call.restart();
    this.#obstacle = obstacle;
    // Jitter, so that clients refused together do not come back together.
    this.#resumeAt = performance.now() + this.#backoff * (0.5 + Math.random() / 2);
    this.#backoff = Math.min(2 * this.#backoff, BACKOFF_MS[1]);
  }

  /** @param {number} now */
  #giveUpIfLate(now) {
    const isTurnedAway = !this.connection && !this.#server.hasAnswered && this.#timeout < Infinity;
    const patience = isTurnedAway && this.#obstacle ? FIRST_CONTACT_MS : Infinity;
    const deadline = this.#started + Math.min(this.#timeout, patience);
    if (now < deadline) return deadline;
    const late = `${this.#server.address} gave no result within ${this.#timeout / 1000} s.`;
    throw this.#obstacle ?? new BestfirstError("deadline", `The server at ${late}`);
  }

  #noServer() {
    const { address, hasAnswered } = this.#server;
    const advice = hasAnswered ? "" : "; check that it runs, and that it allows this site";
    return new BestfirstError("unavailable", `The server at ${address} does not answer${advice}.`);
  }
}
