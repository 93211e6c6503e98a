// Searching what the camera sees, for as long as it runs.

import { byId, pause } from "./dom.js";
import { showMessage, showUpdate } from "./result.js";
import { drawn, pixelsOf, shrinkFrame } from "./shrink.js";
import { markMatch, showVideo } from "./stage.js";

const PAUSE_MS = 400;
const NOISE_LEVELS = 10; // by which a still camera's miniature may flicker
const MISSES_TO_LEAVE = 3; // so that one blurred frame does not take a match away

const video = byId("video");

/** Runs until `signal`. `search(photo)` gives a frame's result. */
export async function runCamera(signal, search) {
  if (!navigator.mediaDevices) throw new Error("A browser allows the camera only on HTTPS or localhost.");
  const wanted = { video: { facingMode: "environment", width: { ideal: 1280 } } };
  const stream = await navigator.mediaDevices.getUserMedia(wanted).catch(() => {
    throw new Error("The camera cannot be used. Connect one, and allow this page to use it.");
  });
  const stop = () => stream.getTracks().forEach((track) => track.stop());
  signal.addEventListener("abort", stop);
  try {
    signal.throwIfAborted();
    video.srcObject = stream;
    await video.play();
    showVideo();
    showMessage("searching", "Looking…", "Point the camera at an object.");
    await scan(signal, search);
  } finally {
    stop();
  }
}

export const currentFrame = () => shrinkFrame(video);

async function scan(signal, search) {
  let searched = null;
  let misses = MISSES_TO_LEAVE;
  for (; !signal.aborted; await pause(PAUSE_MS)) {
    const miniature = pixelsOf(drawn(video, [video.videoWidth, video.videoHeight], 32));
    const isNew = !searched || miniature.some((value, n) => Math.abs(value - searched[n]) > NOISE_LEVELS);
    const mayHaveLeft = misses > 0 && misses < MISSES_TO_LEAVE;
    if (document.hidden || !(isNew || mayHaveLeft)) continue;
    const photo = await currentFrame();
    const result = await search(photo).catch(unlessPassing);
    if (!result || signal.aborted) continue;
    searched = miniature;
    misses = result.verdict === "match" ? 0 : misses + 1;
    markMatch(result, photo.size);
    if (misses === 0 || misses >= MISSES_TO_LEAVE) showUpdate(result);
  }
}

// A busy or restarting server is asked again with a later frame.
function unlessPassing(error) {
  if (![0, 429, 503, 504].includes(error.status)) throw error;
  showMessage("searching", "Waiting…", error.message);
}
