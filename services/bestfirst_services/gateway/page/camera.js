// The device's camera.

/**
 * Plays the camera in `video` until `signal`. The signal that it resolves to also ends, with the
 * reason, if the camera is unplugged.
 * @param {HTMLVideoElement} video @param {AbortSignal} [signal]
 */
export async function startCamera(video, signal = new AbortController().signal) {
  if (!navigator.mediaDevices) {
    throw new Error("A browser allows the camera only on HTTPS or localhost.");
  }
  const wanted = { video: { facingMode: "environment", width: { ideal: 1280 } } };
  const stream = await navigator.mediaDevices.getUserMedia(wanted).catch(() => {
    throw new Error("The camera cannot be used. Connect one, and allow this page to use it.");
  });
  const [[track], unplugged] = [stream.getVideoTracks(), new AbortController()];
  const running = AbortSignal.any([signal, unplugged.signal]);
  track.onended = () => unplugged.abort(new Error("The camera was disconnected."));
  signal.addEventListener("abort", () => track.stop());
  if (signal.aborted) track.stop();
  running.throwIfAborted();
  video.srcObject = stream;
  await video.play();
  return running;
}
