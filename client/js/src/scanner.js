// Scanning a video, without the socket: which frames to search, and what to announce.
// Times are the video's own, in milliseconds.

import { addsTo, likeness } from "./signature.js";
import { updateFrom } from "./updates.js";

/** @import { Signature } from "./signature.js" */
/** @import { Update } from "./updates.js" */

/**
 * The result that saw an object come (`match`, `ambiguous`) or go (`no_match`). While the server
 * does not answer, the verdict is `searching` and `error` says why.
 * @typedef {Update & {frame: number, left: string | null}} Change
 */

// Between searches: bytes against how soon a change is noticed.
const HURRIED_MS = 200; // when the picture is new, or the object may have left
const RESTING_MS = [1500, 10_000]; // when it has hardly changed; doubles while the answer stays
const SAME_PICTURE = 0.7; // the least likeness of a picture that has hardly changed
// A picture has hardly changed, too, if it drifted this far and no look differed much from the last.
const DRIFTED_PICTURE = 0.4;

const BLURRED = 0.7; // of the best sharpness in the last BLUR_MS
const BLUR_MS = 500; // also how long a plain scene is taken for a blurred one

// Searches in a row that must miss an object before it has left: delay against flicker.
const MISSES_IN_A_NEW_PICTURE = 2;
const MISSES_IN_THE_SAME_PICTURE = 4;
const RETURN_MS = 1000; // two objects in view do not take turns faster than this

/** Pass each frame's signature to `wants`. If it does, search the frame and tell `conclude`. */
export class Scanner {
  /** @type {{time: number, signature: Signature}[]} */
  #recent = [];
  /** @type {Signature | null} */
  #searched = null;
  /** @type {Signature | null} */
  #matched = null;
  #searchedAt = -Infinity;
  #hasJumped = false;
  #rest = RESTING_MS[0];
  /** The last change. @type {Update} */
  #announced = updateFrom({ verdict: "no_match" });
  /** @type {string | null} */
  #replaced = null;
  #replacedAt = -Infinity;
  #misses = 0;

  /** Whether the frame is sharp and new enough. @param {Signature} signature @param {number} time */
  wants(signature, time) {
    const previous = this.#recent.at(-1)?.signature;
    if (previous && likeness(signature, previous) < SAME_PICTURE) this.#hasJumped = true;
    this.#recent = [
      ...this.#recent.filter((look) => look.time >= time - BLUR_MS),
      { time, signature },
    ];
    const best = Math.max(...this.#recent.map((look) => look.signature.sharpness));
    if (signature.sharpness < BLURRED * best) return false;
    if (time < this.#searchedAt + this.#pause(signature)) return false;
    this.#searched = signature;
    this.#searchedAt = time;
    this.#hasJumped = false;
    return true;
  }

  /** Whether the frame still shows what was last searched. @param {Signature} signature */
  isCurrent(signature) {
    return this.#searched !== null && likeness(signature, this.#searched) >= SAME_PICTURE;
  }

  /** What the wanted frame's result changes, if anything.
   * @param {Update} result @param {number} frame @returns {Change | null} */
  conclude(result, frame) {
    const isFound = result.verdict === "match" || result.verdict === "ambiguous";
    const isChange = isFound ? this.#see(result) : this.#miss();
    if (isChange) return this.#announce(result, frame);
    if (!this.#misses) this.#rest = Math.min(2 * this.#rest, RESTING_MS[1]);
    return null;
  }

  /** The server does not answer, so what is in view is unknown.
   * @param {string} error @param {number} frame @returns {Change | null} */
  wait(error, frame) {
    const isNews = this.#announced.verdict !== "searching";
    return isNews ? this.#announce(updateFrom({ error }), frame) : null;
  }

  /** @param {Update} update @param {number} frame */
  #announce(update, frame) {
    const left = this.#announced.object;
    this.#announced = update;
    this.#misses = 0;
    this.#rest = RESTING_MS[0];
    return { ...update, frame, left };
  }

  /** How long after the last search this frame deserves one. @param {Signature} signature */
  #pause(signature) {
    if (!this.#searched) return 0;
    if (this.#misses || this.#announced.verdict === "searching") return HURRIED_MS;
    if (!addsTo(signature, this.#searched)) return Infinity;
    const isHeld = this.#announced.verdict !== "no_match";
    const alike = likeness(signature, this.#searched);
    if (this.#hasJumped || alike < (isHeld ? DRIFTED_PICTURE : SAME_PICTURE)) return HURRIED_MS;
    return isHeld ? this.#rest : this.#rest / 3;
  }

  /** @param {Update} result */
  #see(result) {
    const { verdict, object, ties } = this.#announced;
    this.#matched = this.#searched;
    this.#misses = 0;
    const possible = [result.object, ...result.ties];
    if (verdict === "match" && possible.includes(object)) return false;
    if (verdict === result.verdict && !object && ties.every((id) => possible.includes(id)))
      return false;
    if (result.object && result.object === this.#replaced) {
      // A miss, so that we look again even if nothing moves.
      if (this.#searchedAt < this.#replacedAt + RETURN_MS) this.#misses = 1;
      if (this.#misses) return false;
    }
    this.#replaced = object;
    this.#replacedAt = this.#searchedAt;
    return true;
  }

  #miss() {
    if (this.#announced.verdict === "no_match") return false;
    if (this.#announced.verdict === "searching") return true;
    const isSame = this.#matched !== null && this.isCurrent(this.#matched);
    return ++this.#misses >= (isSame ? MISSES_IN_THE_SAME_PICTURE : MISSES_IN_A_NEW_PICTURE);
  }
}
