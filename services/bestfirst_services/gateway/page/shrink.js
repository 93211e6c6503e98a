// Making a photo small before it is uploaded.

const LONGEST = 640; // the server looks at no more
const QUALITY = 0.9;
const DARK = 64;

/** A photo to upload: `file` is sent, `shown` is displayed, and outlines are in `size`. */
export async function shrinkFile(file) {
  const bitmap = await createImageBitmap(file).catch(() => null);
  if (!bitmap) return { file }; // HEIC or TIFF: the server reads those
  const size = [bitmap.width, bitmap.height];
  const canvas = drawn(bitmap, size, LONGEST);
  bitmap.close();
  if (Math.max(...size) <= LONGEST || !survivesAsJpeg(canvas)) return { file, shown: file, size };
  return { ...(await encoded(canvas, file.name)), shown: file };
}

export function shrinkFrame(video) {
  return encoded(drawn(video, [video.videoWidth, video.videoHeight], LONGEST), "camera.jpg");
}

export function drawn(source, size, longest) {
  const scale = Math.min(1, longest / Math.max(...size));
  const [width, height] = size.map((side) => Math.max(1, Math.round(side * scale)));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(source, 0, 0, width, height);
  return canvas;
}

export const pixelsOf = (canvas) =>
  canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;

// The server makes more of transparency, and of a 12-bit scan that a browser shows as black.
function survivesAsJpeg(canvas) {
  const pixels = pixelsOf(canvas);
  const isOpaque = pixels.every((value, index) => index % 4 < 3 || value > 250);
  return isOpaque && pixels.some((value, index) => index % 4 < 3 && value > DARK);
}

async function encoded(canvas, name) {
  const blob = await new Promise((done) => canvas.toBlob(done, "image/jpeg", QUALITY));
  const file = new File([blob], name, { type: blob.type });
  return { file, shown: file, size: [canvas.width, canvas.height] };
}
