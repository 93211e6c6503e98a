// Running a scan: taking frames from a camera or a recording, and searching those that it wants.

import { isTransient } from "./errors.js";
import { Scanner } from "./scanner.js";

/** @import { Patience, Photo, Platform } from "./client.js" */
/** @import { Change } from "./scanner.js" */
/** @import { Update } from "./updates.js" */
/** @typedef {(photo: Photo, patience: Patience) => AsyncGenerator<Update, void>} Search */

export const SCAN_BUDGET = 8192; // a frame that needs more is better replaced by the next
const LOOK_MS = 100; // between looks at a frame: battery against missing a sharp moment
const SLOW_MS = 2500; // after this long with no update, a live scan says that it waits
const FRAME_TIMEOUT_MS = 10_000; // then it tries a newer frame

/** @template Source */
export class Scan {
  #scanner = new Scanner();
  #platform;
  #search;
  #signal;
  #onResult;

  /** @param {Platform<Source>} platform @param {Search} search @param {AbortSignal} signal
   * @param {(result: Update) => void} [onResult] */
  constructor(platform, search, signal, onResult) {
    this.#platform = platform;
    this.#search = search;
    this.#signal = signal;
    this.#onResult = onResult;
  }

  /** A recording always scans alike. @param {Iterable<Source> | AsyncIterable<Source>} frames
   * @param {number} fps */
  async *recorded(frames, fps) {
    const stride = Math.max(1, Math.round((fps * LOOK_MS) / 1000));
    let frame = -1;
    for await (const source of frames) {
      this.#signal.throwIfAborted();
      if (++frame % stride) continue;
      const photo = await this.#platform.read(source);
      try {
        if (!this.#scanner.wants(await photo.signature(), (1000 * frame) / fps)) continue;
        for await (const update of this.#search(photo, { signal: this.#signal })) {
          yield* this.#conclude(update, frame);
        }
      } finally {
        photo.close();
      }
    }
  }

  /** A camera outlasts any outage of the server. @param {Source} camera */
  async *live(camera) {
    for (let frame = 0; ; frame++) {
      this.#signal.throwIfAborted();
      const looked = new Promise((wake) => setTimeout(wake, LOOK_MS));
      let photo;
      try {
        photo = await this.#look(camera);
        if (photo && this.#scanner.wants(await photo.signature(), performance.now())) {
          yield* this.#searchLive(camera, photo, frame);
        }
      } catch (error) {
        if (!isTransient(error)) throw error;
        yield* present(this.#scanner.wait(error.message, frame));
      } finally {
        photo?.close();
      }
      await looked;
    }
  }

  /** Null while it has no picture, which it may lose at any moment. @param {Source} camera */
  async #look(camera) {
    if (!this.#platform.isShowing(camera)) return null;
    return this.#platform.read(camera).catch((error) => {
      if (this.#platform.isShowing(camera)) throw error;
      return null;
    });
  }

  /** @param {Source} camera @param {Photo} photo @param {number} frame */
  async *#searchLive(camera, photo, frame) {
    const leaving = new AbortController();
    const signal = AbortSignal.any([this.#signal, leaving.signal]);
    const updates = this.#search(photo, { signal, timeout: FRAME_TIMEOUT_MS });
    let isLate = false;
    try {
      for (;;) {
        const next = updates.next();
        if (await isSlow(next)) {
          isLate = true;
          yield* present(this.#scanner.wait("The server does not answer.", frame));
        }
        const { value: update } = await next;
        if (!update || (isLate && !(await this.#stillShows(camera)))) return;
        yield* this.#conclude(update, frame);
      }
    } finally {
      leaving.abort();
      await updates.return();
    }
  }

  /** A late answer is about a picture that may be long gone. @param {Source} camera */
  async #stillShows(camera) {
    const photo = await this.#look(camera);
    const signature = await photo?.signature().finally(photo.close);
    return signature !== undefined && this.#scanner.isCurrent(signature);
  }

  /** @param {Update} update @param {number} frame */
  *#conclude(update, frame) {
    if (update.verdict === "searching") return;
    yield* present(this.#scanner.conclude(update, frame));
    this.#onResult?.(update);
  }
}

/** @param {Change | null} change */
const present = (change) => (change ? [change] : []);

/** @param {Promise<unknown>} work @returns {Promise<boolean>} */
function isSlow(work) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, SLOW_MS, true);
    const stop = () => {
      clearTimeout(timer);
      resolve(false);
    };
    work.then(stop, stop);
  });
}
