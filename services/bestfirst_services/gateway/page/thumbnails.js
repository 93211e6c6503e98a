// Pictures that need the caller's key, fetched when they come into sight.

import { inPath, request } from "./api.js";
import { make } from "./dom.js";

const MOST_KEPT = 500;
const KEPT_MS = 30_000; // a view's name can come to stand for another photo

/** @type {Map<string, Promise<Blob>>} */
const kept = new Map();
/** @type {WeakMap<Element, () => Promise<Blob>>} */
const sources = new WeakMap();

const sight = new IntersectionObserver(
  (entries) => {
    for (const entry of entries) if (entry.isIntersecting) load(entry.target);
  },
  { rootMargin: "300px" },
);

/**
 * An object's first view, or the named one.
 * @param {string} id
 * @param {string | null} [view]
 * @param {string} [digest] With it, a changed photo is never taken for the one before.
 */
export function thumbnail(id, view, digest = "") {
  return picture(
    `v1/thumbnails/${inPath(id)}?${new URLSearchParams(view ? { view } : {})}`,
    digest,
  );
}

/** @type {(path: string, version?: string) => HTMLElement} */
export const picture = (path, version = "") => whenSeen(() => fetchOnce(path, version));

/**
 * A photo from this device. The server draws a kind that the browser cannot, such as HEIC.
 * @param {Blob} photo
 */
export const preview = (photo) =>
  whenSeen(async () => {
    const bitmap = await createImageBitmap(photo).catch(() => null);
    bitmap?.close();
    if (bitmap) return photo;
    const body = new FormData();
    body.append("photo", photo);
    return (await request("v1/previews", { method: "POST", body })).blob();
  });

/** @param {Blob} blob */
export const framed = (blob) => show(make("span.thumbnail"), blob);

/** @param {() => Promise<Blob>} source */
function whenSeen(source) {
  const frame = make("span.thumbnail");
  sources.set(frame, source);
  sight.observe(frame);
  return frame;
}

/** @param {Element} frame */
async function load(frame) {
  sight.unobserve(frame);
  const blob = await sources
    .get(frame)?.()
    .catch(() => null);
  if (blob) show(frame, blob);
  else frame.classList.add("unreadable");
}

/** @type {(path: string, version: string) => Promise<Blob>} */
function fetchOnce(path, version) {
  const key = `${path} ${version}`;
  let blob = kept.get(key);
  if (!blob) {
    blob = request(path).then((response) => response.blob());
    blob.catch(() => kept.delete(key));
    kept.set(key, blob);
    if (!version) setTimeout(() => kept.delete(key), KEPT_MS);
    if (kept.size > MOST_KEPT) kept.delete([...kept.keys()][0]);
  }
  return blob;
}

/** @type {<T extends Element>(frame: T, blob: Blob) => T} */
function show(frame, blob) {
  const image = make("img", { alt: "", src: URL.createObjectURL(blob) });
  image.onload = image.onerror = () => URL.revokeObjectURL(image.src);
  frame.replaceChildren(image);
  return frame;
}
