// SIFT's scale space and its extrema (Lowe 2004, sections 3 and 4), with OpenCV's constants.

import { blur, double, halve } from "./image.js";

/** @import { Grey } from "./image.js" */

/**
 * @typedef {object} Extremum
 * @property {Grey} level The blurred image nearest its scale.
 * @property {number} x In that image's pixels, as are `y` and `sigma`.
 * @property {number} y
 * @property {number} sigma
 * @property {number} pixel The side of such a pixel, in pixels of the input.
 * @property {number} response Its contrast, where white on black is 1.
 */

const LAYERS = 3; // in an octave
const BORDER = 5;
const MOST_STEPS = 5;
const EDGE_RATIO = 10;
const LEAST_SHARE = 0.6; // of the threshold, for a pixel's contrast to be worth refining

// Fresh memory for each photo would take longer than blurring it.
let memory = new Float32Array(0);

/**
 * The extrema of the difference of Gaussians. Their levels are valid until the next call.
 * @param {Grey} image @param {number} sigma Of an octave's first level.
 * @param {number} threshold The least contrast, as OpenCV's `contrastThreshold`.
 */
export function findExtrema(image, sigma, threshold) {
  /** @type {Extremum[]} */
  const found = [];
  let pixel = 0.5;
  for (const levels of scaleSpace(image, sigma)) {
    const taken = new Set();
    const least = (LEAST_SHARE * 255 * threshold) / LAYERS;
    for (let layer = 1; layer <= LAYERS; layer++) {
      for (const place of peaks(levels, layer, least)) {
        const peak = refined(levels, layer, place);
        if (!peak || peak.response * LAYERS < threshold || taken.has(peak.key)) continue;
        taken.add(peak.key);
        const { level, x, y, response } = peak;
        found.push({ level, x, y, sigma: sigma * 2 ** (peak.layer / LAYERS), pixel, response });
      }
    }
    pixel *= 2;
  }
  return found;
}

/** The levels of each octave, from twice the image's size down.
 * @param {Grey} image @param {number} sigma */
function scaleSpace(image, sigma) {
  let [width, height] = [2 * image.width, 2 * image.height];
  let used = width * height;
  const needed = used * (1 + ((LAYERS + 3) * 4) / 3);
  if (memory.length < needed) memory = new Float32Array(needed);
  const scratch = memory.subarray(0, used);
  const growth = 2 ** (1 / LAYERS);
  /** @type {Grey[][]} */
  const octaves = [];
  for (; Math.min(width, height) > 2 * BORDER; width >>= 1, height >>= 1) {
    const levels = Array.from({ length: LAYERS + 3 }, () => {
      used += width * height;
      return { data: memory.subarray(used - width * height, used), width, height };
    });
    if (octaves.length) {
      halve(octaves[octaves.length - 1][LAYERS], levels[0]);
    } else {
      double(image, levels[0]); // which leaves a σ of 1
      blur(levels[0], levels[0], Math.sqrt(sigma * sigma - 1), scratch);
    }
    for (let n = 1; n < levels.length; n++) {
      const step = sigma * growth ** (n - 1) * Math.sqrt(growth * growth - 1);
      blur(levels[n - 1], levels[n], step, scratch);
    }
    octaves.push(levels);
  }
  return octaves;
}

/** The pixels of one difference that are beyond `least` and beyond their 26 neighbours.
 * @param {Grey[]} levels @param {number} layer @param {number} least */
function peaks(levels, layer, least) {
  const { data: lower, width, height } = levels[layer];
  const upper = levels[layer + 1].data;
  const places = [];
  for (let y = BORDER; y < height - BORDER; y++) {
    let n = y * width + BORDER;
    let value = upper[n] - lower[n];
    let rise = value - (upper[n - 1] - lower[n - 1]);
    for (const end = (y + 1) * width - BORDER; n < end; n++) {
      const next = upper[n + 1] - lower[n + 1];
      const fall = value - next;
      if (rise * fall >= 0 && value * (rise + fall) > 0 && Math.abs(value) > least) {
        const sign = value > 0 ? 1 : -1;
        const isPeak =
          tops(lower, upper, n, width, sign, value) &&
          tops(levels[layer - 1].data, lower, n, width, sign, value) &&
          tops(upper, levels[layer + 2].data, n, width, sign, value);
        if (isPeak) places.push(n);
      }
      rise = -fall;
      value = next;
    }
  }
  return places;
}

/**
 * Whether no difference in the 3 × 3 pixels around `place` is beyond `value`.
 * @param {Float32Array} lower @param {Float32Array} upper @param {number} place
 * @param {number} width @param {number} sign @param {number} value
 */
function tops(lower, upper, place, width, sign, value) {
  for (let n = place - width; n <= place + width; n += width) {
    if (sign * (upper[n] - lower[n] - value) > 0) return false;
    if (sign * (upper[n - 1] - lower[n - 1] - value) > 0) return false;
    if (sign * (upper[n + 1] - lower[n + 1] - value) > 0) return false;
  }
  return true;
}

/** The peak of a quadratic fit, unless it drifts away or lies on an edge.
 * @param {Grey[]} levels @param {number} layer @param {number} place */
function refined(levels, layer, place) {
  const { width, height } = levels[0];
  let x = place % width;
  let y = (place - x) / width;
  for (let step = 0; step < MOST_STEPS; step++) {
    const n = y * width + x;
    const a = levels[layer - 1].data;
    const b = levels[layer].data;
    const c = levels[layer + 1].data;
    const d = levels[layer + 2].data;
    const value = c[n] - b[n];
    const dx = slope(b, c, n, 1);
    const dy = slope(b, c, n, width);
    const ds = (d[n] - c[n] - (b[n] - a[n])) / 2;
    const xx = c[n + 1] - b[n + 1] + c[n - 1] - b[n - 1] - 2 * value;
    const yy = c[n + width] - b[n + width] + c[n - width] - b[n - width] - 2 * value;
    const ss = d[n] - c[n] + b[n] - a[n] - 2 * value;
    const xy = (slope(b, c, n + width, 1) - slope(b, c, n - width, 1)) / 2;
    const xs = (slope(c, d, n, 1) - slope(a, b, n, 1)) / 2;
    const ys = (slope(c, d, n, width) - slope(a, b, n, width)) / 2;

    // The offset is minus the Hessian's inverse times the gradient, here by cofactors.
    const cxx = yy * ss - ys * ys;
    const cxy = xs * ys - xy * ss;
    const cxs = xy * ys - xs * yy;
    const cys = xy * xs - xx * ys;
    const css = xx * yy - xy * xy;
    const scale = -1 / (xx * cxx + xy * cxy + xs * cxs);
    const ox = scale * (cxx * dx + cxy * dy + cxs * ds);
    const oy = scale * (cxy * dx + (xx * ss - xs * xs) * dy + cys * ds);
    const os = scale * (cxs * dx + cys * dy + css * ds);

    if (Math.max(Math.abs(ox), Math.abs(oy), Math.abs(os)) < 0.5) {
      if ((xx + yy) ** 2 * EDGE_RATIO >= (EDGE_RATIO + 1) ** 2 * css) return null;
      const response = Math.abs(value + (dx * ox + dy * oy + ds * os) / 2) / 255;
      const key = n * LAYERS + layer;
      return { key, level: levels[layer], x: x + ox, y: y + oy, layer: layer + os, response };
    }
    const [toX, toY, toLayer] = [x + Math.round(ox), y + Math.round(oy), layer + Math.round(os)];
    const isInside =
      toX >= BORDER && toX < width - BORDER && toY >= BORDER && toY < height - BORDER;
    if (!(isInside && toLayer >= 1 && toLayer <= LAYERS)) return null;
    x = toX | 0;
    y = toY | 0;
    layer = toLayer | 0;
  }
  return null;
}

/** The central difference of `upper` less `lower`.
 * @param {Float32Array} lower @param {Float32Array} upper @param {number} n @param {number} step */
function slope(lower, upper, n, step) {
  return (upper[n + step] - lower[n + step] - (upper[n - step] - lower[n - step])) / 2;
}
