// The photo or the camera's picture, with the outline and the agreeing features on it.

import { byId, fill, make } from "./dom.js";
import { framed } from "./thumbnails.js";

const [invitation, image, video, overlay, strip] = [
  "invitation",
  "photo",
  "video",
  "overlay",
  "strip",
].map(byId);

export function showPhotos(photos, index = photos.length - 1) {
  const { shown } = photos[index] ?? {};
  URL.revokeObjectURL(image.src);
  if (shown) image.src = URL.createObjectURL(shown);
  reveal(shown ? image : invitation);
  fill(
    strip,
    photos.length > 1 &&
      photos.map((photo) => (photo.shown ? framed(photo.shown) : make("span.thumbnail"))),
  );
  strip.children[index]?.classList.add("current");
}

export function showVideo() {
  reveal(video);
  fill(strip);
}

/** Without a match, or without the photo's size, this clears the overlay. */
export function markMatch(result, size) {
  const [outline, pairs] =
    result?.outline && size ? [result.outline, result.pairs ?? []] : [[], []];
  if (size) overlay.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  overlay.querySelector("polygon").setAttribute("points", outline.join(" "));
  overlay.querySelector("path").setAttribute("d", pairs.map(([x, y]) => `M${x} ${y}h.01`).join(""));
}

function reveal(chosen) {
  for (const element of [invitation, image, video]) element.hidden = element !== chosen;
  markMatch(null);
}
