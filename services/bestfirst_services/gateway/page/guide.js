// The visitors' guide: watching the camera, and searching the photos that a visitor takes.

import { BestfirstError } from "../bestfirst.js";
import { Refusal } from "./api.js";
import { startCamera } from "./camera.js";
import { client } from "./client.js";
import { byId, fill, make, pickFiles } from "./dom.js";
import { sheet, showMiss, showResult } from "./label.js";
import { nameOf } from "./metadata.js";
import { readPhoto, shrunk, takePhoto } from "./photos.js";

/** @import { Update } from "../bestfirst.js" */

const SLOW_MS = 2500; // then a search says that it waits
const SAVED = "saved-photo"; // a phone may end the page while it waits for the network
const POINT = "Point the camera at an object.";
const CLOSED = "The guide is not available. Please ask the staff.";
/** A server's own words are for its operator. @type {Record<string, string>} */
const FAILURES = {
  unauthorized: CLOSED,
  forbidden: CLOSED,
  empty_catalog: CLOSED,
  bad_request: CLOSED,
  bad_photo: "That photo cannot be read. Take another.",
};

const video = /** @type {HTMLVideoElement} */ (byId("video"));
const [hint, offer] = [byId("hint"), byId("offer")];
const options = { source: "guide", tag: new URLSearchParams(location.search).get("tag"), top: 1 };
const store = await globalThis.caches?.open(SAVED).catch(() => undefined);

let work = new AbortController();
/** Ends if the camera is lost. It runs on behind a label, or a phone would ask for it again.
 * @type {AbortSignal} */
let camera = AbortSignal.abort();
/** @type {Promise<AbortSignal> | null} */
let starting = null;
/** What was last shown. It does not open by itself again while it stays in view. */
let seen = "";
/** The photo that is saved. @type {Blob | undefined} */
let newest;

/** Ends what was going on. @param {(signal: AbortSignal) => unknown} job */
async function begin(job) {
  work.abort();
  const { signal } = (work = new AbortController());
  offer.hidden = true;
  try {
    await job(signal);
  } catch (error) {
    if (signal.aborted) return;
    const code = error instanceof BestfirstError || error instanceof Refusal ? error.code : "";
    const otherwise =
      code === "" ? "The camera is off. Allow it, or take a photo." : "That did not work.";
    fill(hint, FAILURES[code ?? ""] ?? otherwise);
    showOffer("Try again", watch);
  }
}

/** @param {string} label @param {() => unknown} onclick */
const showOffer = (label, onclick) => Object.assign(fill(offer, label), { onclick, hidden: false });

/** @param {Update} result */
const identityOf = ({ object, ties }) => object ?? JSON.stringify(ties.toSorted());

/** @param {Update} result */
function open(result) {
  work.abort(); // no searches while the visitor reads
  seen = identityOf(result);
  showResult(result);
}

function watch() {
  begin(async (signal) => {
    if (camera.aborted) {
      fill(hint, "Starting the camera…");
      starting ??= startCamera(video).finally(() => (starting = null));
      camera = await starting;
    }
    const running = AbortSignal.any([signal, camera]);
    running.throwIfAborted();
    fill(hint, POINT);
    for await (const change of client().scan(video, { ...options, signal: running })) {
      const isWaiting = change.verdict === "searching";
      fill(hint, isWaiting ? "No connection. Take a photo, and the answer will follow." : POINT);
      offer.hidden = true;
      if (isWaiting) continue;
      if (change.verdict === "no_match") seen = "";
      else if (identityOf(change) !== seen) open(change);
      else showOffer(nameOf(change) || "Which one is it?", () => open(change));
    }
  });
}

/** Waits for the network for as long as it takes. @param {Blob} blob */
function search(blob) {
  newest = blob;
  begin(async (signal) => {
    fill(hint, "Looking…");
    await store?.put(SAVED, new Response(blob)).catch(() => null);
    const waiting = setTimeout(() => {
      fill(hint, "Your photo is saved. The answer will come when the connection returns.");
      showOffer("Forget it", watch);
    }, SLOW_MS);
    try {
      const photo = await readPhoto(new File([blob], "photo", { type: blob.type }), signal);
      const result = await client().search(photo.blob, { ...options, signal, timeout: Infinity });
      if (result.verdict !== "no_match") open(result);
      else showMiss(async () => (await shrunk(photo)).blob, options.tag);
    } finally {
      clearTimeout(waiting);
      if (newest === blob) store?.delete(SAVED);
    }
  });
}

byId("shutter").onclick = async () => {
  if (!camera.aborted) search((await takePhoto(video)).blob);
  else pickFiles({ accept: "image/*", capture: "environment" }, ([file]) => search(file));
};
sheet.addEventListener("close", watch);

document.head.append(
  make("link", { rel: "manifest", href: `guide.webmanifest${location.search}` }),
);
client();
// Without it, as under a certificate that the phone does not trust, the guide needs the network.
navigator.serviceWorker?.register("guide-offline.js", { scope: "guide" }).catch(() => null);
const saved = await store?.match(SAVED);
if (saved) search(await saved.blob());
else watch();
