// Turning what a user gives us into photos that this browser can show and search.

import { postPhotos } from "./api.js";

/**
 * @typedef {object} Photo
 * @property {string} name
 * @property {Blob} blob
 * @property {number[]} size Its width and height.
 * @property {number} uploaded The bytes that went to the server, to have it converted.
 * @property {File} [original] The file that was converted.
 */

const LONGEST = 640; // a search for one object looks at no more
const DETAILED = 4096;
const QUALITY = 0.9;

/** @param {File} file @param {AbortSignal} signal @returns {Promise<Photo>} */
export async function readPhoto(file, signal) {
  const { name, type } = file;
  const size = (await isDeepPng(file)) ? null : await sizeOf(file).catch(() => null);
  if (size) return { name, blob: file, size, uploaded: 0 };
  if (/^(text|audio|video)\/|^application\/(?!octet-stream)/.test(type)) {
    throw new Error(`${name} is not a photo.`);
  }
  return converted(file, LONGEST, signal);
}

/** With all the detail that a search for every object uses.
 * @param {Photo} photo @param {AbortSignal} signal */
export async function inDetail(photo, signal) {
  if (!photo.original || Math.max(...photo.size) < LONGEST) return photo;
  const larger = await converted(photo.original, DETAILED, signal);
  return { ...larger, uploaded: photo.uploaded + larger.uploaded };
}

/** @param {File} file @param {number} side @param {AbortSignal} signal @returns {Promise<Photo>} */
async function converted(file, side, signal) {
  const blob = await (await postPhotos("v1/previews", [file], { side }, signal)).blob();
  return { name: file.name, blob, size: await sizeOf(blob), uploaded: file.size, original: file };
}

/** What the camera sees now. @param {HTMLVideoElement} video @returns {Promise<Photo>} */
export const takePhoto = (video) =>
  encoded(video, [video.videoWidth, video.videoHeight], "camera.jpg", Infinity);

/** A copy that is small enough to upload. @param {Photo} photo */
export async function shrunk(photo) {
  if (Math.max(...photo.size) <= LONGEST) return photo;
  const bitmap = await createImageBitmap(photo.blob);
  return encoded(bitmap, photo.size, photo.name, LONGEST).finally(() => bitmap.close());
}

/** @param {Blob} blob */
async function sizeOf(blob) {
  const bitmap = await createImageBitmap(blob);
  const size = [bitmap.width, bitmap.height];
  bitmap.close();
  return size;
}

/** A 16-bit PNG. A browser shows one as black if a scanner filled only 12 of them.
 * @param {File} file */
async function isDeepPng(file) {
  const header = new Uint8Array(await file.slice(0, 25).arrayBuffer());
  return String.fromCharCode(...header.subarray(1, 4)) === "PNG" && header[24] === 16;
}

/** @param {CanvasImageSource} source @param {number[]} original @param {string} name
 * @param {number} longest @returns {Promise<Photo>} */
async function encoded(source, original, name, longest) {
  const scale = Math.min(1, longest / Math.max(...original));
  const [width, height] = original.map((side) => Math.max(1, Math.round(side * scale)));
  const canvas = new OffscreenCanvas(width, height);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.imageSmoothingQuality = "high";
  context.drawImage(source, 0, 0, width, height);
  const { data } = context.getImageData(0, 0, width, height);
  const isOpaque = data.every((value, index) => index % 4 < 3 || value > 250);
  const type = isOpaque ? "image/jpeg" : "image/png";
  const blob = await canvas.convertToBlob({ type, quality: QUALITY });
  return { name, blob, size: [width, height], uploaded: 0 };
}
