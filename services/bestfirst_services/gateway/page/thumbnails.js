// Catalog photos, fetched once each, when they come into sight.

import { inPath, request } from "./api.js";
import { make } from "./dom.js";

const MOST_KEPT = 500;
const kept = new Map();

const sight = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && load(entry.target)),
  { rootMargin: "300px" },
);

export function thumbnail(id, view) {
  const frame = make("span.thumbnail");
  frame.dataset.path = `v1/thumbnails/${inPath(id)}?${new URLSearchParams(view ? { view } : {})}`;
  sight.observe(frame);
  return frame;
}

export function framed(blob) {
  return show(make("span.thumbnail"), blob);
}

export const forgetThumbnails = () => kept.clear();

async function load(frame) {
  sight.unobserve(frame);
  const { path } = frame.dataset;
  if (!kept.has(path)) kept.set(path, request(path).then((response) => response.blob()));
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  try {
    show(frame, await kept.get(path));
  } catch {
    kept.delete(path);
  }
}

function show(frame, blob) {
  const image = make("img", { alt: "", src: URL.createObjectURL(blob) });
  image.onload = image.onerror = () => URL.revokeObjectURL(image.src);
  frame.replaceChildren(image);
  return frame;
}
