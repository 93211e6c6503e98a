// The search view: taking photos in, and following their query.

import { follow, randomId, upload } from "./api.js";
import { currentFrame, runCamera } from "./camera.js";
import { byId, PHOTOS, pickFiles } from "./dom.js";
import { showMessage, showSteps, showUpdate } from "./result.js";
import { shrinkFile } from "./shrink.js";
import { markMatch, showPhotos } from "./stage.js";

const FRAME_BUDGET = 8192; // a frame that needs more is better replaced by the next
const EVENTS_MS = 60_000; // outlasts any query

let photos = [];
let work = new AbortController();
let isFilming = false;

export const searchView = { element: byId("search-view"), hide: () => isFilming && clear() };

/** Ends what was going on, and shows the error if `job` fails. */
async function begin(job, filming = false) {
  work.abort();
  const { signal } = (work = new AbortController());
  showButtons(filming);
  try {
    await job(signal);
  } catch (error) {
    if (signal.aborted) return;
    work.abort();
    showButtons(false);
    showPhotos(photos);
    showMessage("failed", "That did not work", error.message);
  }
}

function showButtons(filming) {
  isFilming = filming;
  byId("camera").textContent = filming ? "Stop camera" : "Start camera";
  byId("snap").hidden = !filming;
  byId("another").hidden = filming || !photos.length;
}

function search(sent, fields, signal) {
  const always = { source: "web page", tag: byId("tag").value.trim(), pairs: true };
  return upload(
    "v1/search",
    sent.map(({ file }) => file),
    { ...always, ...fields },
    signal,
  );
}

/** `arriving` are promises of the photos. */
function searchPhotos(arriving) {
  begin(async (signal) => {
    showMessage("searching", "Searching…");
    const arrived = await Promise.all(arriving);
    signal.throwIfAborted();
    showPhotos((photos = arrived));
    showButtons(false);
    const [id, updates] = [randomId(), []];
    let result;
    // The result does not wait for the events, which pause while Redis is away.
    const until = AbortSignal.any([signal, AbortSignal.timeout(EVENTS_MS)]);
    follow(`v1/queries/${id}/events`, { signal: until }, (update) => {
      updates.push(update);
      if (!result) showUpdate(update);
      showSteps(updates);
    });
    result = await search(photos, { query_id: id }, signal);
    showUpdate(result);
    if (photos.length > 1) showPhotos(photos, result.query_photo);
    markMatch(result, photos[result.query_photo].size);
  });
}

function clear() {
  photos = [];
  begin(() => {
    showPhotos(photos);
    showMessage(
      "idle",
      "Waiting for a photo",
      "Its best features go first, and the search stops as soon as it is sure.",
    );
  });
}

function film() {
  photos = [];
  begin(
    (signal) => runCamera(signal, (photo) => search([photo], { max_bytes: FRAME_BUDGET }, signal)),
    true,
  );
}

const searchFiles = (files) => searchPhotos(files.map(shrinkFile));

function takeIn(event, transfer) {
  byId("stage").classList.remove("receiving");
  if (!transfer.files.length) return;
  event.preventDefault();
  if (!searchView.element.hidden) searchFiles([...transfer.files]);
}

byId("choose").onclick = () => pickFiles(PHOTOS, searchFiles);
byId("invitation").onclick = byId("choose").onclick;
byId("take").onclick = () => pickFiles({ accept: "image/*", capture: "environment" }, searchFiles);
byId("another").onclick = () =>
  pickFiles(PHOTOS, (files) => searchPhotos([...photos, ...files.map(shrinkFile)]));
byId("camera").onclick = () => (isFilming ? clear() : film());
byId("snap").onclick = () => searchPhotos([currentFrame()]);
byId("tag").onchange = () => (isFilming ? film() : photos.length && searchPhotos(photos));
document.addEventListener("paste", (event) => takeIn(event, event.clipboardData));
document.addEventListener("drop", (event) => takeIn(event, event.dataTransfer));
document.addEventListener("dragleave", () => byId("stage").classList.remove("receiving"));
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  byId("stage").classList.add("receiving");
});
clear();
