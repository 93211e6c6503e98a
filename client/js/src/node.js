// The client for Node. docs/javascript.md describes it.

import sharp from "sharp";
import NodeSocket from "ws";
import { BaseClient } from "./client.js";
import { BestfirstError } from "./errors.js";
import { fitted } from "./image.js";
import { DETAILED_PIXELS, QUERY_PIXELS } from "./limits.js";
import { DecodedPhoto } from "./photo.js";

export { BestfirstError };

/** @typedef {import("./client.js").ClientOptions} ClientOptions */
/** @typedef {import("./client.js").SearchOptions} SearchOptions */
/** @typedef {import("./client.js").ScanOptions} ScanOptions */
/** @typedef {import("./scanner.js").Change} Change */
/** @typedef {import("./updates.js").Found} Found */
/** @typedef {import("./updates.js").Update} Update */
/** @typedef {string | Uint8Array | Blob | import("./image.js").Rgba} Source */

/** Searches a gateway. A photo is a path, a file's bytes, a Blob, or RGBA pixels as in ImageData.
 * @extends {BaseClient<Source>} */
export class Client extends BaseClient {
  /** @param {string | URL} [address] @param {ClientOptions} [options] */
  constructor(address = "http://127.0.0.1:7480", options = {}) {
    super(address, options, () => ({ read, isShowing: () => true, openSocket, close() {} }));
  }
}

/** @param {Source} source */
async function read(source, inDetail = false) {
  try {
    const image = (await opened(source)).autoOrient();
    const size = (await image.metadata()).autoOrient;
    /** @param {number} longest */
    const shrunk = async (longest) => {
      const small = fitted(size, longest);
      const resized = image.clone().resize({ ...small, fit: "fill", kernel: "linear" });
      return { data: await resized.toColourspace("srgb").ensureAlpha().raw().toBuffer(), ...small };
    };
    const detailed = inDetail ? await shrunk(DETAILED_PIXELS) : undefined;
    return new DecodedPhoto(await shrunk(QUERY_PIXELS), [size.width, size.height], detailed);
  } catch (error) {
    const name = typeof source === "string" ? source : "the photo";
    const [cause] = /** @type {Error} */ (error).message.split("\n");
    throw new BestfirstError("bad_photo", `Cannot read ${name}: ${cause}.`);
  }
}

/** @param {Source} source */
async function opened(source) {
  if (source instanceof Blob) return sharp(await source.arrayBuffer(), { failOn: "error" });
  if (typeof source === "string" || source instanceof Uint8Array) {
    return sharp(source, { failOn: "error" });
  }
  return sharp(source.data, { raw: { width: source.width, height: source.height, channels: 4 } });
}

/** @param {URL} url */
function openSocket(url) {
  const socket = new NodeSocket(url, { perMessageDeflate: false });
  // An idle client does not keep the program running. A search does, by its timers.
  socket.on("upgrade", (response) => response.socket.unref());
  return /** @type {WebSocket} */ (/** @type {unknown} */ (socket));
}
