// The photo or the camera's picture, with the outline and the agreeing features on it.

import { byId, fill, make } from "./dom.js";
import { framed } from "./thumbnails.js";

/** @import { Found } from "../bestfirst.js" */
/** @import { Photo } from "./photos.js" */

export const video = /** @type {HTMLVideoElement} */ (byId("video"));
const image = /** @type {HTMLImageElement} */ (byId("photo"));
const [invitation, overlay, strip] = ["invitation", "overlay", "strip"].map(byId);
const [outline, points, copies] = overlay.children;
const FADE = { delay: 800, duration: 400, fill: /** @type {const} */ ("forwards") };

/** @param {Photo | undefined} photo */
export function showPhoto(photo) {
  URL.revokeObjectURL(image.src);
  if (photo) image.src = URL.createObjectURL(photo.blob);
  reveal(photo ? image : invitation);
}

/** The angles, if there are several. @param {Photo[]} photos @param {(photo: Photo) => void} remove */
export function showStrip(photos, remove) {
  const items = photos.map((photo) => {
    const button = { ariaLabel: `Remove ${photo.name}`, onclick: () => remove(photo) };
    return make("li", {}, framed(photo.blob), make("button.remove", button, "×"));
  });
  fill(strip, items.length > 1 && items);
}

export function showVideo() {
  reveal(video);
  fill(strip);
  byId("stage").scrollIntoView({ block: "nearest" });
}

/** Without a match, this clears the overlay.
 * @param {Found | null} found @param {number[]} size The pixels that its outline is in. */
export function markMatch(found, size = [video.videoWidth, video.videoHeight]) {
  overlay.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  outline.setAttribute("points", (found?.object_outline ?? found?.outline)?.join(" ") ?? "");
  fill(copies);
  points.setAttribute("d", found?.pairs?.map(([x, y]) => `M${x} ${y}h.01`).join("") ?? "");
  for (const fading of overlay.getAnimations()) fading.cancel();
  // The camera moves on, and a held object is seldom searched again.
  if (!video.hidden) overlay.animate({ opacity: [1, 0] }, FADE);
}

/** @param {HTMLElement} chosen */
function reveal(chosen) {
  for (const element of [invitation, image, video]) element.hidden = element !== chosen;
  markMatch(null);
}
