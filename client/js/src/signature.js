// Comparing a video's frames cheaply.

/**
 * @typedef {object} Signature
 * @property {Float32Array} miniature With a mean of zero.
 * @property {number} sharpness Fine detail along the more blurred axis, against the contrast.
 */

export const SHARPNESS_PIXELS = 320; // finer blur does not hurt a query's first features
export const MINIATURE = { width: 32, height: 24 }; // a trembling hand hardly changes it
export const NOISE_LEVELS = 8; // by which a still camera's miniature may flicker
const REFOCUSED = 1.5; // this much sharper, the same scene is worth another search
const MOST_SHIFT = 4; // pixels of the miniature, by which a hand may have wandered

/** The miniatures' correlation at their best shift: 1 for the same picture, under 0.5 for most
 * others. @param {Signature} one @param {Signature} other */
export function likeness(one, other) {
  let best = 0;
  for (let down = -MOST_SHIFT; down <= MOST_SHIFT; down++) {
    for (let across = -MOST_SHIFT; across <= MOST_SHIFT; across++) {
      best = Math.max(best, correlation(one.miniature, other.miniature, across, down));
    }
  }
  return best;
}

/** @param {Float32Array} one @param {Float32Array} other @param {number} across
 * @param {number} down */
function correlation(one, other, across, down) {
  const { width, height } = MINIATURE;
  let [products, ones, others] = [0, 0, 0];
  for (let y = Math.max(0, -down); y < Math.min(height, height - down); y++) {
    for (let x = Math.max(0, -across); x < Math.min(width, width - across); x++) {
      const a = one[y * width + x];
      const b = other[(y + down) * width + x + across];
      products += a * b;
      ones += a * a;
      others += b * b;
    }
  }
  return products / Math.max(Math.sqrt(ones * others), 1);
}

/** Whether `now` shows anything that `before` did not.
 * @param {Signature} now @param {Signature} before */
export const addsTo = (now, before) =>
  now.sharpness > REFOCUSED * before.sharpness ||
  now.miniature.some((level, n) => Math.abs(level - before.miniature[n]) > NOISE_LEVELS);
