// SIFT's orientations and descriptors (Lowe 2004, sections 5 and 6), laid out as OpenCV's, in the
// keypoint conventions of proto/FEATURES.md.

import { meanAndDeviation } from "./image.js";
import { findExtrema } from "./keypoints.js";

/** @import { Grey } from "./image.js" */
/** @import { Extremum } from "./keypoints.js" */

/**
 * @typedef {object} Feature
 * @property {number} x In longer sides of the photo, as are `y` and `size`.
 * @property {number} y
 * @property {number} size
 * @property {number} angle Radians, clockwise on the screen.
 * @property {Uint8ClampedArray} descriptor
 */
/** @typedef {Feature & {response: number, twins: number}} Detected `twins` share its point. */

const CONTRAST_THRESHOLD = 0.02;
const DIM_DEVIATIONS = [8, 32]; // across this range the threshold falls, for dim photos
const TURN = 2 * Math.PI;

/** Every feature, or the `most` of highest contrast. @param {Grey} image @param {number} sigma */
export function detect(image, sigma, most = Infinity) {
  const [dim, bright] = DIM_DEVIATIONS;
  const dimness = Math.min(Math.max(meanAndDeviation(image.data).deviation, dim), bright) / bright;
  const extrema = findExtrema(image, sigma, CONTRAST_THRESHOLD * dimness);
  const side = Math.max(image.width, image.height);
  /** @type {Detected[]} */
  const features = [];
  for (const point of extrema.sort((one, other) => other.response - one.response)) {
    if (features.length >= most) break;
    const angles = orientations(point);
    for (const angle of angles) {
      features.push({
        // Half a pixel from centres to corners, less the quarter that doubling adds.
        x: (point.x * point.pixel + 0.25) / side,
        y: (point.y * point.pixel + 0.25) / side,
        size: (2 * point.sigma * point.pixel) / side,
        angle,
        descriptor: describe(point, angle),
        response: point.response / dimness,
        twins: angles.length - 1,
      });
    }
  }
  return features;
}

/** `Math.atan2` in turns from 0 to 1, to within 0.1°, and several times as fast.
 * @param {number} y @param {number} x */
function direction(y, x) {
  const across = Math.abs(x);
  const up = Math.abs(y);
  // The angle from the diagonal, which needs no branch on the octant.
  const ratio = (up - across) / (up + across + 1e-12);
  const square = ratio * ratio;
  const quarter = 0.125 + ratio * (0.158415 + square * (-0.045946 + square * 0.012627));
  return 0.5 - (2 * +(y >= 0) - 1) * (0.25 + (2 * +(x >= 0) - 1) * (0.25 - quarter));
}

const bell = new Float64Array(64);

/** Sets `bell[n]` to a Gaussian's height at n. @param {number} sigma @param {number} radius */
function shapeBell(sigma, radius) {
  for (let n = 0; n <= radius; n++) bell[n] = Math.exp((-0.5 * n * n) / (sigma * sigma));
}

const BINS = 36;
const PEAK_SHARE = 0.8;
const votes = new Float64Array(BINS + 1);
const smooth = new Float64Array(BINS);

/** The main directions of the gradients around a point. @param {Extremum} point */
function orientations(point) {
  const { data, width, height } = point.level;
  const column = Math.round(point.x) | 0;
  const row = Math.round(point.y) | 0;
  const radius = Math.round(4.5 * point.sigma) | 0;
  shapeBell(1.5 * point.sigma, radius);
  votes.fill(0);
  const right = Math.min(column + radius, width - 2);
  for (let y = Math.max(row - radius, 1); y <= Math.min(row + radius, height - 2); y++) {
    const weight = bell[Math.abs(y - row)];
    for (let x = Math.max(column - radius, 1); x <= right; x++) {
      const n = y * width + x;
      const dx = data[n + 1] - data[n - 1];
      const dy = data[n + width] - data[n - width];
      const vote = weight * bell[Math.abs(x - column)] * Math.sqrt(dx * dx + dy * dy);
      votes[(BINS * direction(dy, dx) + 0.5) | 0] += vote;
    }
  }
  votes[0] += votes[BINS];
  let highest = 0;
  for (let bin = 0; bin < BINS; bin++) {
    const near = votes[(bin + 1) % BINS] + votes[(bin + BINS - 1) % BINS];
    const far = votes[(bin + 2) % BINS] + votes[(bin + BINS - 2) % BINS];
    smooth[bin] = 6 * votes[bin] + 4 * near + far;
    highest = Math.max(highest, smooth[bin]);
  }
  const angles = [];
  for (let bin = 0; bin < BINS; bin++) {
    const before = smooth[(bin + BINS - 1) % BINS];
    const after = smooth[(bin + 1) % BINS];
    if (smooth[bin] > Math.max(before, after) && smooth[bin] >= PEAK_SHARE * highest) {
      const peak = bin + (0.5 * (before - after)) / (before - 2 * smooth[bin] + after);
      angles.push((((peak + BINS) % BINS) * TURN) / BINS);
    }
  }
  return angles;
}

const CELL_SIGMAS = 3;
const CLIP = 0.2;
// 4 × 4 cells of 8 directions, with a margin for the votes that fall off each axis.
const CELL = 9;
const ROW = 6 * CELL;
const cells = new Float64Array(6 * ROW);
const values = new Float64Array(128);

/** @param {Extremum} point @param {number} angle */
function describe(point, angle) {
  const { data, width, height } = point.level;
  const column = Math.round(point.x) | 0;
  const row = Math.round(point.y) | 0;
  const side = CELL_SIGMAS * point.sigma;
  const cos = Math.cos(angle) / side;
  const sin = Math.sin(angle) / side;
  const radius = (2.5 * side * side * (Math.abs(cos) + Math.abs(sin))) | 0;
  const turns = 1 + angle / TURN;
  shapeBell(2 * side, radius);
  cells.fill(0);
  const left = Math.max(column - radius, 1);
  const right = Math.min(column + radius, width - 2);
  for (let y = Math.max(row - radius, 1); y <= Math.min(row + radius, height - 2); y++) {
    const weight = bell[Math.abs(y - row)];
    // The level is smooth, so the white squares of a chessboard say as much as every pixel.
    for (let x = left + ((left + y) & 1); x <= right; x += 2) {
      const u = 2.5 + (x - column) * cos + (y - row) * sin;
      const v = 2.5 - (x - column) * sin + (y - row) * cos;
      if (u <= 0 || u >= 5 || v <= 0 || v >= 5) continue;
      const n = y * width + x;
      const dx = data[n + 1] - data[n - 1];
      const dy = data[n + width] - data[n - width];
      const vote = weight * bell[Math.abs(x - column)] * Math.sqrt(dx * dx + dy * dy);
      const w = 8 * (turns - direction(dy, dx)); // OpenCV's bins run anticlockwise
      const cell = (v | 0) * ROW + (u | 0) * CELL + (w & 7);
      const lower = vote * (v - (v | 0));
      const across = u - (u | 0);
      const onward = w - (w | 0);
      share(cell, (vote - lower) * (1 - across), onward);
      share(cell + CELL, (vote - lower) * across, onward);
      share(cell + ROW, lower * (1 - across), onward);
      share(cell + ROW + CELL, lower * across, onward);
    }
  }
  return normalised();
}

/** @param {number} bin @param {number} vote @param {number} onward The next bin's share. */
function share(bin, vote, onward) {
  cells[bin] += vote - vote * onward;
  cells[bin + 1] += vote * onward;
}

/** The inner cells, clipped so that no one gradient dominates, at a length of 512. */
function normalised() {
  let squares = 0;
  for (let n = 0; n < 128; n++) {
    const bin = ((n >> 5) + 1) * ROW + (((n >> 3) & 3) + 1) * CELL + (n & 7);
    values[n] = n & 7 ? cells[bin] : cells[bin] + cells[bin + 8];
    squares += values[n] * values[n];
  }
  const most = CLIP * Math.sqrt(squares);
  squares = 0;
  for (let n = 0; n < 128; n++) {
    values[n] = Math.min(values[n], most);
    squares += values[n] * values[n];
  }
  const scale = 512 / Math.max(Math.sqrt(squares), 1e-7);
  const descriptor = new Uint8ClampedArray(128);
  for (let n = 0; n < 128; n++) descriptor[n] = values[n] * scale;
  return descriptor;
}
