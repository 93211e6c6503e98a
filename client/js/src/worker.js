// The browser's worker: decodes photos, keeps them, and answers `PhotoWorker`'s calls about them.

import { fitted } from "./image.js";
import { DETAILED_PIXELS, QUERY_PIXELS } from "./limits.js";
import { DecodedPhoto } from "./photo.js";

/** @type {Map<number, DecodedPhoto>} */
const photos = new Map();
let isWarm = false;

/** @type {Record<string, (id: number, ...values: any[]) => unknown>} */
const methods = {
  async open(id, /** @type {Blob | ImageBitmap} */ source, inDetail) {
    isWarm = true;
    const bitmap = source instanceof Blob ? await createImageBitmap(source) : source;
    const size = [bitmap.width, bitmap.height];
    const detailed = inDetail ? shrunk(bitmap, fitted(bitmap, DETAILED_PIXELS)) : undefined;
    photos.set(id, new DecodedPhoto(shrunk(bitmap), size, detailed));
    bitmap.close();
    return size;
  },
  features: (id, start, end, encoding) => photos.get(id)?.features(start, end, encoding),
  patch: (id, request) => photos.get(id)?.patch(request),
  region: (id, request, encoding) => photos.get(id)?.region(request, encoding),
  signature: (id) => photos.get(id)?.signature(),
  close: (id) => photos.delete(id),
};

addEventListener("message", async ({ data: { call, method, id, values } }) => {
  try {
    postMessage({ call, result: await methods[method](id, ...values) });
  } catch (error) {
    postMessage({ call, error: String(error) });
  }
});

/** By halves, since `drawImage` aliases when it shrinks by more.
 * @param {ImageBitmap | OffscreenCanvas} source @returns {ImageData} */
function shrunk(source, goal = fitted(source, QUERY_PIXELS)) {
  const width = Math.max(goal.width, Math.ceil(source.width / 2));
  const height = Math.max(goal.height, Math.ceil(source.height / 2));
  const canvas = new OffscreenCanvas(width, height);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    canvas.getContext("2d", { willReadFrequently: true })
  );
  context.drawImage(source, 0, 0, width, height);
  const isSmall = width === goal.width && height === goal.height;
  return isSmall ? context.getImageData(0, 0, width, height) : shrunk(canvas, goal);
}

/** The first extraction is several times slower than the next, so it is spent on noise. */
function warmUp() {
  const side = 160;
  const data = new Uint8ClampedArray(4 * side * side).map((_, n) =>
    n % 4 === 3 ? 255 : 255 * Math.random(),
  );
  new DecodedPhoto({ data, width: side, height: side }, [side, side]).features(0, 16, "compact");
}

for (const milliseconds of [10, 20, 30]) setTimeout(() => isWarm || warmUp(), milliseconds);
