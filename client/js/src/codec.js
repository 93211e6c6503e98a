// Features as the records that frames carry. proto/FEATURES.md specifies them.

import constants from "./codec.json" with { type: "json" };
import { RECORD_BYTES } from "./limits.js";
import { Network } from "./network.js";

/** @import { Encoding } from "./limits.js" */
/** @import { Feature } from "./sift.js" */

const LENGTH = 200;
const HIDDEN_DIVISOR = 64;
const KEYPOINT_BITS = { compact: [8, 8, 5, 5], sift: [16, 16, 16, 16] };
const DESCRIPTOR_BITS = {
  compact: constants.levels.map((levels) => Math.log2(levels.length)),
  sift: Array(128).fill(8),
};

const network = new Network(constants, (sum) => Math.floor(Math.max(sum, 0) / HIDDEN_DIVISOR));

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** RootSIFT (Arandjelović and Zisserman), as whole numbers from 0 to 255.
 * @param {Uint8ClampedArray} descriptor @param {Float64Array} roots Where it is written. */
export function rootSift(descriptor, roots) {
  let total = 0;
  for (let n = 0; n < 128; n++) total += descriptor[n];
  for (let n = 0; n < 128; n++) {
    roots[n] = Math.floor(Math.sqrt((65025 * descriptor[n]) / Math.max(total, 1)));
  }
}

/** The short vector that the index searches. @param {Uint8ClampedArray} descriptor */
export function project(descriptor) {
  rootSift(descriptor, network.inputs);
  const sums = network.run();
  const squares = sums.reduce((total, sum) => total + sum * sum, 0);
  const length = Math.sqrt(Math.max(squares, 1));
  return Array.from(sums, (sum) => clamp(Math.floor((LENGTH * sum) / length + 0.5), -127, 127));
}

/** The number of the nearest level, the lower on a tie. @param {number} value @param {number} axis */
function code(value, axis) {
  const distances = constants.levels[axis].map((level) => Math.abs(level - value));
  return distances.indexOf(Math.min(...distances));
}

/** @param {Feature[]} features @param {Encoding} encoding */
export function pack(features, encoding) {
  const records = new Uint8Array(features.length * RECORD_BYTES[encoding]);
  const widths = [...KEYPOINT_BITS[encoding], ...DESCRIPTOR_BITS[encoding]];
  let position = 0;
  for (const { x, y, size, angle, descriptor } of features) {
    const turns = angle / (2 * Math.PI);
    const keypoint = [x, y, Math.log2(size) / 10 + 1, turns - Math.floor(turns)].map((share, n) =>
      clamp(Math.floor(share * 2 ** widths[n]), 0, 2 ** widths[n] - 1),
    );
    const codes = encoding === "compact" ? project(descriptor).map(code) : descriptor;
    for (const [n, field] of [...keypoint, ...codes].entries()) {
      for (let bit = 0; bit < widths[n]; bit++, position++) {
        records[position >> 3] |= ((field >> bit) & 1) << (position & 7);
      }
    }
  }
  return records;
}
