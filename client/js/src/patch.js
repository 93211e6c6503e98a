// Answering the server's request for pixels. proto/README.md specifies it.

import { clamp } from "./codec.js";
import { luma } from "./image.js";

/** @import { Rgba } from "./image.js" */
/** @typedef {{corners: number[][], width: number, height: number}} PatchRequest */

const SAMPLE_PIXELS = 1.5; // between the samples in a cell
const SAMPLES = [2, 12]; // along a cell's side
const CHROMA_CELLS = 4;
const OVERHEAD_BYTES = 16 + 3 * 2; // the frame, and each plane's range

/** The bytes that answering takes from the allowance. @param {PatchRequest} request */
export function costOf({ width, height }) {
  const cells = width * height;
  return OVERHEAD_BYTES + cells / 2 + 2 * Math.ceil(cells / CHROMA_CELLS ** 2 / 2);
}

/**
 * @param {Rgba} image A shrunk copy of the photo.
 * @param {number[]} size Width and height of the photo, in whose pixels the corners are.
 * @param {PatchRequest} request
 */
export function packedPatch(image, size, request) {
  const { width, height } = request;
  const corners = request.corners.map(([x, y]) => [
    (x * image.width) / size[0],
    (y * image.height) / size[1],
  ]);
  const greys = new Float64Array(width * height);
  const blues = new Float64Array(greys.length / CHROMA_CELLS ** 2).fill(128);
  const reds = blues.slice();
  let n = 0;
  for (const [red, green, blue] of cellColours(image, corners, width, height)) {
    const [column, row] = [n % width, n / width].map((at) => Math.floor(at / CHROMA_CELLS));
    const block = (row * width) / CHROMA_CELLS + column;
    greys[n] = luma(red, green, blue);
    blues[block] += (blue - greys[n]) / 1.772 / CHROMA_CELLS ** 2;
    reds[block] += (red - greys[n]) / 1.402 / CHROMA_CELLS ** 2;
    n++;
  }
  return Uint8Array.from([greys, blues, reds].flatMap(packedPlane));
}

/** The mean colour of each cell, in row order.
 * @param {Rgba} image @param {number[][]} corners @param {number} width @param {number} height */
function* cellColours(image, corners, width, height) {
  const [a, b, c, d, e, f, g, h] = fromUnitSquare(corners);
  const [[x0, y0], [x1, y1], [x2, y2], [x3, y3]] = corners;
  const area = Math.abs((x2 - x0) * (y3 - y1) - (x3 - x1) * (y2 - y0)) / 2;
  const cellSide = Math.sqrt(area / (width * height));
  const count = clamp(Math.ceil(cellSide / SAMPLE_PIXELS), SAMPLES[0], SAMPLES[1]);
  for (let row = 0; row < height; row++) {
    for (let column = 0; column < width; column++) {
      const colour = [0, 0, 0];
      for (let sample = 0; sample < count * count; sample++) {
        const u = (column + ((sample % count) + 0.5) / count) / width;
        const v = (row + (Math.floor(sample / count) + 0.5) / count) / height;
        const depth = g * u + h * v + 1;
        addSample(colour, image, (a * u + b * v + c) / depth, (d * u + e * v + f) / depth);
      }
      yield colour.map((sum) => sum / (count * count));
    }
  }
}

/** The homography that takes the unit square to `corners`, by rows, without its last 1
 * (Heckbert 1989, section 2.2.3). @param {number[][]} corners */
function fromUnitSquare([[x0, y0], [x1, y1], [x2, y2], [x3, y3]]) {
  const [skewX, skewY] = [x0 - x1 + x2 - x3, y0 - y1 + y2 - y3];
  const area = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2);
  const g = (skewX * (y3 - y2) - (x3 - x2) * skewY) / area;
  const h = ((x1 - x2) * skewY - skewX * (y1 - y2)) / area;
  return [x1 - x0 + g * x1, x3 - x0 + h * x3, x0, y1 - y0 + g * y1, y3 - y0 + h * y3, y0, g, h];
}

/** Bilinear, from the image's top left corner. Beyond an edge, that edge repeats.
 * @param {number[]} colour @param {Rgba} image @param {number} x @param {number} y */
function addSample(colour, { data, width, height }, x, y) {
  const across = clamp(x - 0.5, 0, width - 1);
  const down = clamp(y - 0.5, 0, height - 1);
  const u = across - (across | 0);
  const v = down - (down | 0);
  const right = u > 0 ? 4 : 0;
  const below = v > 0 ? 4 * width : 0;
  for (let channel = 0, n = 4 * ((down | 0) * width + (across | 0)); channel < 3; channel++, n++) {
    const upper = data[n] + u * (data[n + right] - data[n]);
    const lower = data[n + below] + u * (data[n + below + right] - data[n + below]);
    colour[channel] += upper + v * (lower - upper);
  }
}

/** Its range in two bytes, then four bits a value. @param {Float64Array} plane */
function packedPlane(plane) {
  const low = clamp(Math.floor(Math.min(...plane)), 0, 255);
  const high = clamp(Math.ceil(Math.max(...plane)), 0, 255);
  const bytes = new Uint8Array(Math.ceil(plane.length / 2));
  plane.forEach((value, n) => {
    const level = clamp(Math.round((15 * (value - low)) / Math.max(high - low, 1)), 0, 15);
    bytes[n >> 1] |= level << (4 * (n & 1));
  });
  return [low, high, ...bytes];
}
