// The search view: taking photos or the camera in, and searching them.

import { upload } from "./api.js";
import { startCamera } from "./camera.js";
import { client } from "./client.js";
import { byId, fill, PHOTOS, pickFiles } from "./dom.js";
import { inDetail, readPhoto, shrunk, takePhoto } from "./photos.js";
import { showCosts, showMessage, showSteps, showUpdate } from "./result.js";
import { showShelf } from "./shelf.js";
import { markMatch, showPhoto, showStrip, showVideo, video } from "./stage.js";

/** @import { Update } from "../bestfirst.js" */
/** @import { Photo } from "./photos.js" */

const MOST_PHOTOS = 8;
const TIMEOUT_MS = 15_000;
const ON_DEVICE = "The photo was not uploaded: only features, and small patches on request.";

const tagInput = /** @type {HTMLInputElement} */ (byId("tag"));
const findAll = /** @type {HTMLInputElement} */ (byId("find-all"));
const refusals = byId("refusals");

/** @type {Photo[]} Angles of one object. */
let photos = [];
let work = new AbortController();
let isFilming = false;

export const searchView = {
  element: byId("search-view"),
  show: client, // so that it has connected by the time of the first photo
  hide: () => isFilming && clear(),
};

const options = () => ({ source: "web page", tag: tagInput.value.trim(), pairs: true });

/** Ends what was going on. If `job` fails, shows why and offers to run it again.
 * @param {(signal: AbortSignal) => unknown} job */
async function begin(job, filming = false) {
  work.abort();
  const { signal } = (work = new AbortController());
  fill(refusals);
  showButtons(filming);
  try {
    await job(signal);
  } catch (error) {
    if (signal.aborted) return;
    work.abort();
    hold(photos);
    const retry = { label: "Try again", choose: () => begin(job, filming) };
    const title = filming ? "The camera has stopped" : "That did not work";
    showMessage("failed", title, /** @type {Error} */ (error).message, [retry]);
  }
}

/** @param {boolean} filming */
function showButtons(filming) {
  isFilming = filming;
  byId("camera").textContent = filming ? "Stop camera" : "Start camera";
  byId("snap").hidden = true;
  findAll.disabled = filming || photos.length > 1;
  byId("another").hidden = filming || !photos.length || photos.length >= MOST_PHOTOS;
}

/** @param {Photo[]} held */
function hold(held) {
  photos = held;
  showPhoto(photos.at(-1));
  showStrip(photos, (gone) => searchAgain(photos.filter((photo) => photo !== gone)));
  showButtons(false);
}

/** A file that is no photo is refused by itself. @param {File[]} files @param {Photo[]} kept */
function searchFiles(files, kept = []) {
  begin(async (signal) => {
    hold(kept);
    if (kept.length + files.length > MOST_PHOTOS) {
      const text = `A search takes up to ${MOST_PHOTOS} photos, all of one object.`;
      return showMessage("failed", "Too many photos", text);
    }
    showMessage("searching", "Searching…");
    const read = await Promise.allSettled(files.map((file) => readPhoto(file, signal)));
    signal.throwIfAborted();
    const good = [...kept, ...read.flatMap((one) => (one.status === "fulfilled" ? one.value : []))];
    const errors = read.flatMap((one) => (one.status === "rejected" ? one.reason : []));
    if (!good.length) throw errors[0];
    fill(refusals, errors.map(({ message }) => message).join(" "));
    await search(good, signal);
  });
}

/** @param {Photo[]} held */
const searchAgain = (held) => begin((signal) => search(held, signal));

/** @param {Photo[]} held @param {AbortSignal} signal */
function search(held, signal) {
  hold(held);
  showMessage("searching", "Searching…");
  if (held.length > 1) return searchAngles(held, signal);
  return (findAll.checked ? searchShelf : searchOne)(held[0], signal);
}

/** @param {Photo} photo */
const howItLeft = ({ name, uploaded }) =>
  uploaded ? `This browser cannot read ${name}, so it was uploaded.` : ON_DEVICE;

/** @param {Photo} photo @param {AbortSignal} signal */
async function searchShelf(photo, signal) {
  const { blob, size, uploaded } = await inDetail(photo, signal);
  const all = { ...options(), pairs: false, findAll: true, signal };
  for await (const update of client().stream(blob, all)) {
    if (update.verdict === "match" || update.found.length) showShelf(update, size);
    else if (update.verdict !== "searching") showUpdate(update, (found) => markMatch(found, size));
    showCosts(update, uploaded + update.bytes_sent, howItLeft(photo));
  }
}

/** @param {Photo} photo @param {AbortSignal} signal */
async function searchOne(photo, signal) {
  const { blob, size, uploaded } = photo;
  const updates = [];
  for await (const update of client().stream(blob, { ...options(), signal, timeout: TIMEOUT_MS })) {
    updates.push(update);
    showUpdate(update, (found) => markMatch(found, size));
    showCosts(update, uploaded + update.bytes_sent, howItLeft(photo));
    showSteps(updates);
  }
}

/** Only the server can join photos in 3D. @param {Photo[]} angles @param {AbortSignal} signal */
async function searchAngles(angles, signal) {
  const each = { ...options(), pairs: false, signal, timeout: TIMEOUT_MS };
  const results = await Promise.all(angles.map(({ blob }) => client().search(blob, each)));
  signal.throwIfAborted();
  if (disagree(results)) {
    const choices = angles.map((photo, n) => ({
      object: results[n].object,
      label: `${photo.name}: ${candidatesOf(results[n]).join(" or ") || "no match"}`,
      choose: () => searchAgain([photo]),
    }));
    const text = "Photos that are searched together must show one object. Choose one.";
    return showMessage("ambiguous", "These show different objects", text, choices);
  }
  const sent = await Promise.all(angles.map(shrunk));
  const files = sent.map(({ blob, name }) => new File([blob], name));
  /** @type {Update} */
  const result = await upload("v1/search", files, options(), signal);
  showUpdate(result, (found) => {
    showPhoto(angles[found.query_photo]);
    markMatch(found, sent[found.query_photo].size);
  });
  const bytes = angles.map(({ uploaded }, n) => uploaded + results[n].bytes_sent + files[n].size);
  const how = `The ${angles.length} photos were uploaded, to be joined in 3D.`;
  showCosts(
    result,
    bytes.reduce((sum, count) => sum + count),
    how,
  );
}

/** @param {Update} result */
const candidatesOf = ({ object, ties }) => (object ? [object, ...ties] : ties);

/** Whether no one object explains all that were recognised. @param {Update[]} results */
function disagree(results) {
  const lists = results.map(candidatesOf).filter((list) => list.length);
  return lists.length > 1 && !lists[0].some((id) => lists.every((list) => list.includes(id)));
}

function film() {
  hold([]);
  begin(async (signal) => {
    showMessage("searching", "Starting the camera…");
    const running = await startCamera(video, signal);
    showVideo();
    byId("snap").hidden = false;
    showMessage("searching", "Looking…", "Point the camera at an object.");
    const before = client().bytesSent;
    /** @type {Update | undefined} */
    let shown;
    /** @param {Update} result */
    function onResult(result) {
      // A held object keeps its ranking, since each new row would fetch a picture.
      if (!shown || shown.verdict === "no_match") showUpdate(result, markMatch);
      else if (result.object && result.object === shown.object) markMatch(result);
      const how = "In all, since the camera started. No frame was uploaded.";
      showCosts(result, client().bytesSent - before, how);
    }
    for await (shown of client().scan(video, { ...options(), signal: running, onResult })) {
      markMatch(null);
      if (shown.verdict !== "searching") showUpdate(shown, markMatch);
      else showMessage("searching", "Waiting for the server…", shown.error);
    }
  }, true);
}

function clear() {
  begin(() => {
    hold([]);
    const text = "Its best features go first, and the search stops as soon as it is sure.";
    showMessage("idle", "Waiting for a photo", text);
  });
}

/** @param {Event} event @param {DataTransfer | null} transfer */
function takeIn(event, transfer) {
  byId("stage").classList.remove("receiving");
  if (!transfer?.files.length) return;
  event.preventDefault();
  if (searchView.element.hidden) return;
  const entries = Array.from(transfer.items, (item) => item.webkitGetAsEntry());
  const folder = entries.find((entry) => entry?.isDirectory);
  if (!folder) return searchFiles([...transfer.files]);
  clear();
  const text = `Open it, and drop up to ${MOST_PHOTOS} photos of one object.`;
  showMessage("failed", `${folder.name} is a folder`, text);
}

byId("choose").onclick = byId("invitation").onclick = () => pickFiles(PHOTOS, searchFiles);
byId("take").onclick = () => pickFiles({ accept: "image/*", capture: "environment" }, searchFiles);
byId("another").onclick = () => pickFiles(PHOTOS, (files) => searchFiles(files, photos));
byId("camera").onclick = () => (isFilming ? clear() : film());
byId("snap").onclick = async () => searchAgain([await takePhoto(video)]);
tagInput.onchange = findAll.onchange = () =>
  isFilming ? film() : photos.length && searchAgain(photos);
document.addEventListener("paste", (event) => takeIn(event, event.clipboardData));
document.addEventListener("drop", (event) => takeIn(event, event.dataTransfer));
document.addEventListener("dragleave", () => byId("stage").classList.remove("receiving"));
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  byId("stage").classList.add("receiving");
});
clear();
