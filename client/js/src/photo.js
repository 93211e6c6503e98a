// A decoded photo, and all that a search asks of it. In a browser it lives in a worker.

import { pack } from "./codec.js";
import { cropped, fitted, meanAndDeviation, opaque, resized, toGrey } from "./image.js";
import { packedPatch } from "./patch.js";
import { regionFeatures, tiersOf } from "./selection.js";
import { MINIATURE, NOISE_LEVELS, SHARPNESS_PIXELS } from "./signature.js";

/** @import { Grey, Rgba } from "./image.js" */
/** @import { Encoding } from "./limits.js" */
/** @import { PatchRequest } from "./patch.js" */
/** @import { Feature } from "./sift.js" */
/** @import { Signature } from "./signature.js" */
/** @typedef {{box: number[], features: number}} RegionRequest */

export class DecodedPhoto {
  #colour;
  #grey;
  #tiers;
  /** @type {Feature[]} */
  #features = [];

  /** @param {Rgba} image At most QUERY_PIXELS long. @param {number[]} size Of the original.
   * @param {Rgba} [detailed] A larger copy, to cut regions and patches from. */
  constructor(image, size, detailed) {
    this.size = size;
    const small = opaque(image);
    this.#colour = detailed ? opaque(detailed) : small;
    this.#grey = toGrey(small);
    this.#tiers = tiersOf(this.#grey);
  }

  /** The packed features from `start` to `end` in the best-first order, or all that there are.
   * @param {number} start @param {number} end @param {Encoding} encoding
   * @returns {Promise<Uint8Array>} */
  async features(start, end, encoding) {
    while (this.#features.length < end) {
      const tier = this.#tiers.next();
      if (tier.done) break;
      this.#features.push(...tier.value);
    }
    return pack(this.#features.slice(start, end), encoding);
  }

  /** @param {PatchRequest} request @returns {Promise<Uint8Array>} */
  async patch(request) {
    return packedPatch(this.#colour, this.size, request);
  }

  /** @param {RegionRequest} request @param {Encoding} encoding @returns {Promise<Uint8Array>} */
  async region({ box, features }, encoding) {
    const scales = [this.#colour.width / this.size[0], this.#colour.height / this.size[1]];
    const edges = box.map((edge, n) => Math.round(edge * scales[n % 2]));
    const crop = toGrey(cropped(this.#colour, edges));
    return pack(crop.data.length ? regionFeatures(crop, features) : [], encoding);
  }

  /** @returns {Promise<Signature>} */
  async signature() {
    const small = resized(this.#grey, fitted(this.#grey, SHARPNESS_PIXELS));
    const miniature = resized(small, MINIATURE).data;
    const { mean, deviation } = meanAndDeviation(small.data);
    const detail = Math.min(curvature(small, 1), curvature(small, small.width));
    return {
      miniature: miniature.map((level) => level - mean),
      sharpness: detail / (deviation + NOISE_LEVELS),
    };
  }

  close() {}
}

/** The root mean square of the second difference. @param {Grey} image @param {number} step */
function curvature({ data }, step) {
  let squares = 0;
  for (let n = step; n < data.length - step; n++) {
    const bend = data[n - step] - 2 * data[n] + data[n + step];
    squares += bend * bend;
  }
  return Math.sqrt(squares / data.length);
}
