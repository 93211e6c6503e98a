// The client for browsers. docs/javascript.md describes it.

import { BaseClient } from "./client.js";
import { PhotoWorker } from "./photo-worker.js";

export { BestfirstError } from "./errors.js";

/** @typedef {import("./client.js").ClientOptions} ClientOptions */
/** @typedef {import("./client.js").SearchOptions} SearchOptions */
/** @typedef {import("./client.js").ScanOptions} ScanOptions */
/** @typedef {import("./scanner.js").Change} Change */
/** @typedef {import("./updates.js").Found} Found */
/** @typedef {import("./updates.js").Update} Update */

/** Searches a gateway. Photos are read in a worker. @extends {BaseClient<ImageBitmapSource>} */
export class Client extends BaseClient {
  /** @param {string | URL} [address] By default, the page's own origin.
   * @param {ClientOptions} [options] */
  constructor(address = location.origin, options = {}) {
    super(address, options, () => {
      const worker = new PhotoWorker();
      return {
        read: (source, inDetail) => worker.read(source, inDetail),
        isShowing,
        openSocket: (url) => new WebSocket(url),
        close: () => worker.close(),
      };
    });
  }
}

/** @param {ImageBitmapSource} source */
function isShowing(source) {
  if (globalThis.document?.hidden) return false;
  return !("readyState" in source) || source.readyState >= source.HAVE_CURRENT_DATA;
}
