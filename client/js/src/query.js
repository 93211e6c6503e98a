// One search, without the socket: what to send, when, and when it is over.

import { BestfirstError } from "./errors.js";
import { fitted } from "./image.js";
import {
  CHECKPOINTS,
  DEFAULT_BUDGET,
  DETAILED_PIXELS,
  MAX_FEATURES,
  QUERY_ID_BYTES,
  RECORD_BYTES,
  VERSION,
} from "./limits.js";
import { encode } from "./msgpack.js";
import { costOf } from "./patch.js";
import { updateFrom } from "./updates.js";

/** @import { Photo } from "./client.js" */
/** @import { Call } from "./exchange.js" */
/** @import { Encoding } from "./limits.js" */
/** @import { Frame } from "./msgpack.js" */
/** @import { PatchRequest } from "./patch.js" */
/** @import { RegionRequest } from "./photo.js" */
/** @import { Found, Update } from "./updates.js" */

/**
 * @typedef {object} QueryOptions
 * @property {string} [method] Ours, `auto`, or a published one.
 * @property {number | null} [maxBytes] The budget for all that one attempt sends.
 * @property {boolean} [earlyStop] Stop once the answer is sure.
 * @property {number} [top] How many objects to rank.
 * @property {Encoding} [encoding] How the features travel.
 * @property {boolean} [findAll] List every known object in view, under `objects`.
 * @property {boolean} [pairs] Give the agreeing points.
 * @property {boolean} [pose] Give `camera_from_object`, and go on until it is tight.
 * @property {number[] | null} [camera] For the pose: fx, fy, cx, cy, and any distortion.
 * @property {boolean} [pixels] Send small patches of the photo when the server asks for them.
 * @property {string | null} [tag] Search only the objects with this tag.
 * @property {string | null} [source] A label for subscribers.
 * @property {string | null} [queryId] A new random id of your own.
 */

/** @type {Required<QueryOptions>} */
const DEFAULTS = {
  method: "auto",
  maxBytes: null,
  earlyStop: true,
  top: 5,
  encoding: "compact",
  findAll: false,
  pairs: false,
  pose: false,
  camera: null,
  pixels: true,
  tag: null,
  source: null,
  queryId: null,
};
/** The options that `open` states, where they are not the default. */
const KEYS = /** @type {const} */ ([
  ["encoding", "c"],
  ["method", "m"],
  ["top", "k"],
  ["earlyStop", "x"],
  ["findAll", "l"],
  ["pairs", "r"],
  ["pose", "o"],
  ["camera", "j"],
  ["tag", "g"],
  ["source", "s"],
]);

// With no verdict to wait for: a quick first ranking, then few batches, to save headers.
const UNHURRIED_ENDS = [16, 248, 1016, MAX_FEATURES];
const HEADER_BYTES = 32; // room for the header of a later batch
const PATCH_BYTES = 2048; // the least budget that has room for patches, and the most that they get
const FEATURES_A_MEGAPIXEL = 5000; // what the default budget of `findAll` allows for
const REGION_FRAME_BYTES = 48; // what a region costs beyond its features
const WINDOW = 2; // unanswered batches; more would save round trips, and waste bytes
const PATIENCE_MS = 40; // a slower answer marks a slow link, where a second batch is worth sending

/** @param {number} count */
export const randomBytes = (count) => crypto.getRandomValues(new Uint8Array(count));
/** @param {Uint8Array} bytes */
export const hex = (bytes) => Array.from(bytes, (n) => n.toString(16).padStart(2, "0")).join("");

/** `options` with the defaults filled in. @param {QueryOptions} options */
export function checkedOptions(options) {
  const given = Object.entries(options).filter(([, value]) => (value ?? "") !== "");
  const all = { ...DEFAULTS, ...Object.fromEntries(given) };
  const unknown = Object.keys(options).find((name) => !(name in DEFAULTS));
  if (unknown) {
    throw wrong(`There is no option ${unknown}; choose from ${Object.keys(DEFAULTS).join(", ")}.`);
  }
  if (!Object.hasOwn(RECORD_BYTES, all.encoding)) {
    throw wrong(`The encoding must be compact or sift, not ${all.encoding}.`);
  }
  if (!Number.isInteger(all.maxBytes ?? 0)) {
    throw wrong(`maxBytes must be a whole number, not ${all.maxBytes}.`);
  }
  if (all.camera && !(Array.isArray(all.camera) && all.camera.every(Number.isFinite))) {
    throw wrong("The camera must be an array of numbers: fx, fy, cx, cy, and any distortion.");
  }
  return { ...all, pose: all.pose || all.camera !== null };
}

/** @param {string} message */
const wrong = (message) => new BestfirstError("bad_request", message);

/** With `findAll`, it follows the photo. @param {number[]} size @param {Required<QueryOptions>} options */
function defaultBudget([width, height], { findAll, encoding }) {
  if (!findAll) return DEFAULT_BUDGET;
  const seen = fitted({ width, height }, DETAILED_PIXELS);
  const features = Math.floor((seen.width * seen.height * FEATURES_A_MEGAPIXEL) / 1e6);
  return 4 * DEFAULT_BUDGET + features * RECORD_BYTES[encoding];
}

/** @implements {Call<Update>} */
export class Query {
  done = false;
  #photo;
  #options;
  #started;
  #id;
  /** @type {Frame} */
  #opening;
  #stopsEarly;
  /** Bytes of the budget that are left for features. */
  #room;
  /** Kept, so that a replay sends the same. @type {{f: Uint8Array, e?: true}[]} */
  #planned = [];
  /** What the server has asked for, and our answer.
   * @type {{patch?: PatchRequest, region: RegionRequest, answer?: Frame} | null} */
  #request = null;
  /** @type {Found[]} */
  #found = [];
  #regionFeatures = 0;
  #attempt = 0;
  #sent = 0;
  #answered = 0;
  #answersSent = 0;
  /** What this attempt's patches and regions cost, by the key of their allowance. */
  #spent = { y: 0, w: 0 };
  /** No features go until this many batches are answered. */
  #heldUntil = 0;
  #sentAt = 0;
  #bytesSent = 0;

  /** @param {Photo} photo @param {Required<QueryOptions>} options @param {number} started */
  constructor(photo, options, started) {
    const { pixels, findAll, earlyStop, queryId } = options;
    const maxBytes = options.maxBytes ?? defaultBudget(photo.size, options);
    const random = randomBytes(QUERY_ID_BYTES);
    const quarter = pixels && maxBytes >= PATCH_BYTES ? Math.floor(maxBytes / 4) : 0;
    const forPatches = findAll ? quarter : Math.min(quarter, PATCH_BYTES);
    const forRegions = findAll ? Math.max(maxBytes - forPatches - DEFAULT_BUDGET, 0) : 0;
    this.#photo = photo;
    this.#options = options;
    this.#started = started;
    this.#id = queryId ?? hex(random);
    this.#stopsEarly = earlyStop && !findAll;
    this.#room = maxBytes - forPatches - forRegions;
    this.#opening = { t: "o", v: VERSION, q: queryId ?? random, d: photo.size };
    for (const [name, key] of KEYS) {
      if (options[name] !== DEFAULTS[name]) this.#opening[key] = options[name];
    }
    if (forPatches) this.#opening.y = forPatches;
    if (forRegions) this.#opening.w = forRegions;
  }

  get isAwaiting() {
    return this.#sent > this.#answered;
  }

  restart() {
    if (this.#sent) this.#attempt++;
    this.#sent = this.#answered = this.#answersSent = this.#heldUntil = this.#regionFeatures = 0;
    this.#request = null;
    this.#found = [];
    this.#spent = { y: 0, w: 0 };
  }

  dueAt() {
    if (this.#request) return 0;
    const unanswered = this.#sent - this.#answered;
    const isHeld = unanswered >= WINDOW || this.#answered < this.#heldUntil;
    if (isHeld || this.#planned[this.#featureBatches - 1]?.e) return Infinity;
    return unanswered && this.#stopsEarly ? this.#sentAt + PATIENCE_MS : 0;
  }

  prepare() {
    const request = this.#request;
    if (!request) return this.#featureBatches < this.#planned.length ? null : this.#plan();
    if (request.answer) return null;
    const { patch, region } = request;
    if (patch) return this.#photo.patch(patch).then((z) => (request.answer = { z }));
    const features = this.#photo.region(region, this.#options.encoding);
    return features.then((f) => (request.answer = { f, b: region.box }));
  }

  nextFrame() {
    const answer = this.#request?.answer;
    const frame = this.#framed(this.#sent, answer ?? this.#planned[this.#featureBatches]);
    this.#sent++;
    this.#sentAt = performance.now();
    this.#bytesSent += frame.length;
    if (answer) {
      this.#request = null;
      this.#regionFeatures += (answer.f?.length ?? 0) / RECORD_BYTES[this.#options.encoding];
      this.#answersSent++;
      this.#heldUntil = this.#sent;
    }
    return frame;
  }

  /** @param {Frame} frame */
  isOurs(frame) {
    return (
      !("attempt" in frame) || (frame.query_id === this.#id && frame.attempt === this.#attempt)
    );
  }

  /** @param {Frame} frame */
  read(frame) {
    if (frame.t !== "update") return [];
    const update = updateFrom(frame);
    this.#answered = update.sequence;
    this.done = update.verdict !== "searching";
    if (frame.patch || frame.region) this.#request = { patch: frame.patch, region: frame.region };
    if (frame.patch) this.#spend("y", costOf(frame.patch), "pixels");
    if (frame.region) {
      const bytes = frame.region.features * RECORD_BYTES[this.#options.encoding];
      this.#spend("w", REGION_FRAME_BYTES + bytes, "regions");
    }
    this.#found = [...this.#found, ...update.found];
    if (!this.done || update.verdict === "cancelled") update.objects = this.#found;
    // Only the client knows what is still on its way, and what earlier attempts cost.
    update.bytes_sent = this.#bytesSent;
    if (this.done)
      update.features_sent = this.#countIn(this.#featureBatches) + this.#regionFeatures;
    update.elapsed_ms = Math.round(100 * (performance.now() - this.#started)) / 100;
    return [update];
  }

  farewell() {
    return this.#sent ? encode({ t: "c", q: this.#opening.q }) : null;
  }

  /** @param {"y" | "w"} allowance @param {number} bytes @param {string} what */
  #spend(allowance, bytes, what) {
    this.#spent[allowance] += bytes;
    if (!(this.#spent[allowance] <= this.#opening[allowance])) {
      throw new BestfirstError("failed", `The server asked for more ${what} than it was offered.`);
    }
  }

  get #featureBatches() {
    return this.#sent - this.#answersSent;
  }

  /** The features in the first few batches. @param {number} batches */
  #countIn(batches) {
    const bytes = this.#planned.slice(0, batches).reduce((sum, { f }) => sum + f.length, 0);
    return bytes / RECORD_BYTES[this.#options.encoding];
  }

  /** @param {number} number @param {Frame} batch */
  #framed(number, batch) {
    const head = number ? { t: "b", n: number } : { ...this.#opening, a: this.#attempt || null };
    return encode({ ...head, ...batch });
  }

  async #plan() {
    const { encoding, maxBytes } = this.#options;
    const record = RECORD_BYTES[encoding];
    const number = this.#planned.length;
    const start = this.#countIn(number);
    const end = (this.#stopsEarly ? CHECKPOINTS : UNHURRIED_ENDS)[number];
    const affordable = Math.max(Math.floor(this.#room / record), 1);
    const f = await this.#photo.features(start, Math.min(end, start + affordable), encoding);
    /** @type {{f: Uint8Array, e?: true}} */
    const batch = { f };
    const spare = () => this.#room - this.#framed(number, batch).length;
    const isFull = start + f.length / record === end && end < MAX_FEATURES;
    if (!isFull || spare() < HEADER_BYTES + record) batch.e = true;
    while (spare() < 0) {
      if (batch.f.length <= record) {
        throw wrong(`A budget of ${maxBytes} bytes holds no feature; raise it.`);
      }
      batch.f = batch.f.subarray(0, -record);
    }
    this.#room = spare();
    this.#planned.push(batch);
  }
}
