// The main thread's side of worker.js.

import { BestfirstError } from "./errors.js";

/** @import { Photo } from "./client.js" */

export class PhotoWorker {
  /** @type {Worker | undefined} */
  #worker = this.#start();
  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
  #calls = new Map();
  #count = 0;

  /** @param {ImageBitmapSource} source @returns {Promise<Photo>} */
  async read(source, inDetail = false) {
    const id = this.#count++;
    try {
      // The worker decodes a file. Anything else is copied now, before it can change.
      const sent = source instanceof Blob ? source : await copied(source);
      return {
        size: await this.#call("open", id, sent, inDetail),
        features: (...values) => this.#call("features", id, ...values),
        patch: (request) => this.#call("patch", id, request),
        region: (...values) => this.#call("region", id, ...values),
        signature: () => this.#call("signature", id),
        close: () => this.#worker?.postMessage({ method: "close", id, values: [] }),
      };
    } catch (error) {
      throw error instanceof BestfirstError ? error : unreadable(source);
    }
  }

  close(error = new BestfirstError("closed", "The client is closed.")) {
    this.#worker?.terminate();
    this.#worker = undefined;
    for (const { reject } of this.#calls.values()) reject(error);
    this.#calls.clear();
  }

  #start() {
    const worker = startWorker();
    worker.onmessage = ({ data: { call, result, error } }) => {
      if (error) this.#calls.get(call)?.reject(new Error(error));
      else this.#calls.get(call)?.resolve(result);
      this.#calls.delete(call);
    };
    // The next photo starts another.
    worker.onerror = () =>
      this.close(new BestfirstError("unavailable", "The client's worker could not be loaded."));
    return worker;
  }

  /** @param {string} method @param {number} id @param {unknown[]} values @returns {Promise<any>} */
  #call(method, id, ...values) {
    return new Promise((resolve, reject) => {
      const call = this.#count++;
      const transfer = values.filter((value) => value instanceof ImageBitmap);
      this.#worker ??= this.#start();
      this.#worker.postMessage({ call, method, id, values }, transfer);
      this.#calls.set(call, { resolve, reject });
    });
  }
}

function startWorker() {
  if (!import.meta.url.startsWith("http") || new URL(import.meta.url).origin === location.origin) {
    // Bundlers look for exactly this form.
    return new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  }
  // A worker's script must be of the page's origin, though its imports need not be.
  const script = `import ${JSON.stringify(import.meta.resolve("./worker.js"))};`;
  const file = new Blob([script], { type: "text/javascript" });
  return new Worker(URL.createObjectURL(file), { type: "module" });
}

/** @param {ImageBitmapSource} source */
async function copied(source) {
  if ("decode" in source) await source.decode();
  return createImageBitmap(source);
}

/** @param {unknown} source */
function unreadable(source) {
  const name = source instanceof File ? source.name : "the photo";
  const cause =
    source instanceof Blob
      ? "it is damaged, or not a kind of photo that this browser decodes"
      : "pass a Blob, ImageData, or an image, canvas or video that shows a picture of this site's";
  return new BestfirstError("bad_photo", `Cannot read ${name}: ${cause}.`);
}
