// A photo's features, best first, in tiers from a small scale to a large one. proto/FEATURES.md
// explains the order. Scores are logarithms, so that preferences add to them.

import { rootSift } from "./codec.js";
import { fitted, resized } from "./image.js";
import { MAX_FEATURES } from "./limits.js";
import constants from "./matchability.json" with { type: "json" };
import { Network } from "./network.js";
import { detect } from "./sift.js";

/** @import { Grey } from "./image.js" */
/** @import { Detected, Feature } from "./sift.js" */

const SCALES = [
  {
    pixels: 234,
    sigma: 1.3,
    most: 400,
    tiers: [
      { end: 120, centring: 1, crowding: 0.5 },
      { end: 248, centring: 0.3, crowding: 0.5 },
    ],
  },
  { pixels: 480, sigma: 1.2, tiers: [{ end: MAX_FEATURES, centring: 0, crowding: 0.8 }] },
];
const USUAL_SIGMA = 1.6; // sizes in pixels are those at which this σ would find the same features
const CENTRE_SPREAD = 0.36;
const CELL_PIXELS = 72;
const TWIN_COST = 1;

const network = new Network(constants, (sum) => Math.max(sum, 0));

/** Each tier is extracted only when it is asked for.
 * @param {Grey} photo @returns {Generator<Feature[], void>} */
export function* tiersOf(photo, scales = SCALES) {
  /** @type {Feature[]} */
  const sent = [];
  for (const { pixels, sigma, most, tiers } of scales) {
    const image = resized(photo, fitted(photo, pixels));
    const longer = Math.max(image.width, image.height);
    const [width, height] = [image.width / longer, image.height / longer];
    const side = (longer * USUAL_SIGMA) / sigma;
    const features = detect(image, sigma, most);
    const points = features.map(({ x, y }) => x + 1e4 * y);
    const chances = matchability(features, width, height, side);
    const twinsAhead = betterInGroup(points, chances);
    const perSide = side / CELL_PIXELS;
    const cells = features.map(
      ({ x, y }) => Math.floor(x * perSide) + 64 * Math.floor(y * perSide),
    );
    for (const { end, centring, crowding } of tiers) {
      const scores = features.map(({ x, y }, n) => {
        const offCentre = ((x / width - 0.5) ** 2 + (y / height - 0.5) ** 2) / CENTRE_SPREAD ** 2;
        return chances[n] - TWIN_COST * twinsAhead[n] - 0.5 * centring * offCentre;
      });
      const crowds = betterInGroup(cells, scores);
      const tier = bestFirst(scores.map((score, n) => score - crowding * Math.log1p(crowds[n])))
        .slice(0, end + sent.length)
        .map((n) => features[n])
        .filter((feature) => !sent.some((earlier) => repeats(feature, earlier)))
        .slice(0, end - sent.length);
      sent.push(...tier);
      yield tier;
    }
  }
}

/** The best features of a crop, as the last tier would choose them.
 * @param {Grey} crop @param {number} count */
export const regionFeatures = (crop, count) =>
  [...tiersOf(crop, SCALES.slice(-1))].flat().slice(0, count);

/**
 * The log of the learned chance that each feature is matched rightly, and stands out.
 * @param {Detected[]} features @param {number} width @param {number} height In longer sides.
 * @param {number} side The longer side in pixels.
 */
function matchability(features, width, height, side) {
  const contrasts = features.map(({ response }) => 2 * Math.log(response / 0.03));
  const meanContrast = contrasts.reduce((sum, contrast) => sum + contrast, 0) / features.length;
  const { inputs } = network;
  return features.map(({ x, y, size, descriptor, twins }, n) => {
    rootSift(descriptor, inputs);
    for (let axis = 0; axis < 128; axis++) inputs[axis] = inputs[axis] / 20 - 1;
    inputs[128] = 2 * Math.log((size * side) / 5);
    inputs[129] = contrasts[n];
    inputs[130] = contrasts[n] - meanContrast;
    inputs[131] = twins;
    inputs[132] = Math.min(Math.min(x, y, width - x, height - y) / size, 6) / 2 - 3;
    return -Math.log1p(Math.exp(-network.run()[0]));
  });
}

/** @param {number[]} scores */
const bestFirst = (scores) => [...scores.keys()].sort((one, other) => scores[other] - scores[one]);

/** For each row, how many of its group score higher.
 * @param {number[]} groups @param {number[]} scores */
function betterInGroup(groups, scores) {
  const seen = new Map();
  const counts = new Int32Array(scores.length);
  for (const n of bestFirst(scores)) {
    counts[n] = seen.get(groups[n]) ?? 0;
    seen.set(groups[n], counts[n] + 1);
  }
  return counts;
}

/** Whether it is `earlier`, found again at another scale.
 * @param {Feature} feature @param {Feature} earlier */
function repeats(feature, earlier) {
  const dx = feature.x - earlier.x;
  const dy = feature.y - earlier.y;
  return (
    dx * dx + dy * dy < 0.16 * earlier.size * earlier.size &&
    Math.abs(Math.log(feature.size / earlier.size)) < 0.35 &&
    Math.cos(feature.angle - earlier.angle) > 0.85
  );
}
