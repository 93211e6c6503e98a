// Grey images, and the resampling and blurring that SIFT needs.

/** @typedef {{data: Float32Array, width: number, height: number}} Grey Levels from 0 to 255. */
/** @typedef {{data: Uint8ClampedArray | Uint8Array, width: number, height: number}} Rgba */

const PALE = 240; // a drawing with nothing darker than this vanishes on white

/** JPEG's luma. @param {number} red @param {number} green @param {number} blue */
export const luma = (red, green, blue) => 0.299 * red + 0.587 * green + 0.114 * blue;

/** `image` on white, or on black if it would not show on white. @param {Rgba} image */
export function opaque(image) {
  const { data, width, height } = image;
  let alpha = 3;
  while (alpha < data.length && data[alpha] === 255) alpha += 4;
  if (alpha >= data.length) return image;
  /** @param {number} level */
  const on = (level) => ({
    data: data.map((value, n) => level + ((value - level) * data[n | 3]) / 255),
    width,
    height,
  });
  const white = on(255);
  return toGrey(white).data.some((level) => level < PALE) ? white : on(0);
}

/** @param {Rgba} image @returns {Grey} */
export function toGrey({ data, width, height }) {
  const grey = new Float32Array(width * height);
  for (let n = 0; n < grey.length; n++) {
    grey[n] = luma(data[4 * n], data[4 * n + 1], data[4 * n + 2]);
  }
  return { data: grey, width, height };
}

/** @param {Rgba} image @param {number[]} box Left, top, right and bottom. @returns {Rgba} */
export function cropped(image, [left, top, right, bottom]) {
  const [width, height] = [right - left, bottom - top];
  const data = new Uint8Array(4 * width * height);
  for (let y = 0; y < height; y++) {
    const start = 4 * ((top + y) * image.width + left);
    data.set(image.data.subarray(start, start + 4 * width), 4 * y * width);
  }
  return { data, width, height };
}

/** The size with at most `longest` pixels on its longer side.
 * @param {{width: number, height: number}} size @param {number} longest */
export function fitted({ width, height }, longest) {
  const scale = Math.min(1, longest / Math.max(width, height));
  return {
    width: Math.max(1, Math.round(width * scale)),
    height: Math.max(1, Math.round(height * scale)),
  };
}

/** Each new pixel is the mean of the area that it covers.
 * @param {Grey} image @param {{width: number, height: number}} size @returns {Grey} */
export function resized(image, { width, height }) {
  if (width === image.width && height === image.height) return image;
  return transposedWithHeight(transposedWithHeight(image, height), width);
}

/** @param {Grey} image @param {number} rows @returns {Grey} */
function transposedWithHeight({ data, width, height }, rows) {
  const result = new Float32Array(width * rows);
  const sums = new Float32Array(width);
  const span = height / rows;
  for (let row = 0; row < rows; row++) {
    const top = row * span;
    const bottom = Math.min(top + span, height);
    sums.fill(0);
    for (let y = Math.floor(top); y < bottom; y++) {
      const share = (Math.min(y + 1, bottom) - Math.max(y, top)) / span;
      for (let x = 0, n = y * width; x < width; x++, n++) sums[x] += share * data[n];
    }
    for (let x = 0; x < width; x++) result[x * rows + row] = sums[x];
  }
  return { data: result, width: rows, height: width };
}

/** @param {Float32Array} values */
export function meanAndDeviation(values) {
  let sum = 0;
  let squares = 0;
  for (let n = 0; n < values.length; n++) {
    sum += values[n];
    squares += values[n] * values[n];
  }
  const mean = sum / values.length;
  return { mean, deviation: Math.sqrt(Math.max(squares / values.length - mean * mean, 0)) };
}

/** Bilinear, into an image of twice the width and height. @param {Grey} from @param {Grey} to */
export function double({ data, width, height }, to) {
  const out = to.data;
  for (let y = 0; y < 2 * height; y++) {
    const near = (y >> 1) * width;
    const far = Math.min(Math.max((y >> 1) + (y & 1 ? 1 : -1), 0), height - 1) * width;
    let here = 0.75 * data[near] + 0.25 * data[far];
    let left = here;
    for (let x = 1, n = 2 * y * width; x <= width; x++, n += 2) {
      const right = x < width ? 0.75 * data[near + x] + 0.25 * data[far + x] : here;
      out[n] = 0.75 * here + 0.25 * left;
      out[n + 1] = 0.75 * here + 0.25 * right;
      left = here;
      here = right;
    }
  }
}

/** Every second pixel of every second row. @param {Grey} from @param {Grey} to */
export function halve(from, { data, width, height }) {
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) data[y * width + x] = from.data[2 * (y * from.width + x)];
  }
}

const WIDEST_DENSE_SIGMA = 1.4; // nine taps then reach about three σ

/**
 * A Gaussian blur with nine taps, for σ up to 2.8 and sides over 8. A wide one taps every second
 * pixel, which is exact enough only because a scale space has already smoothed its input.
 * @param {Grey} from @param {Grey} to @param {number} sigma @param {Float32Array} scratch
 */
export function blur({ data, width, height }, to, sigma, scratch) {
  const gap = sigma > WIDEST_DENSE_SIGMA ? 2 : 1;
  const bell = Float64Array.of(0, 1, 2, 3, 4).map((n) => Math.exp(-0.5 * ((n * gap) / sigma) ** 2));
  const total = 2 * bell.reduce((sum, tap) => sum + tap) - 1;
  const taps = bell.map((tap) => tap / total);
  blurRowsToColumns(data, scratch, width, height, taps, gap);
  blurRowsToColumns(scratch, to.data, height, width, taps, gap);
}

/**
 * Half of a search's time is spent here. The window slides through local variables, so that a
 * pixel is read once. Edges are mirrored.
 * @param {Float32Array} from @param {Float32Array} to @param {number} width @param {number} height
 * @param {Float64Array} taps @param {number} gap
 */
function blurRowsToColumns(from, to, width, height, taps, gap) {
  const t0 = taps[0];
  const t1 = taps[1];
  const t2 = taps[2];
  const t3 = taps[3];
  const t4 = taps[4];
  for (let y = 0; y < height; y++) {
    const row = y * width;
    for (let first = 0; first < gap; first++) {
      let a = from[row + 4 * gap - first];
      let b = from[row + 3 * gap - first];
      let c = from[row + 2 * gap - first];
      let d = from[row + gap - first];
      let e = from[row + first];
      let f = from[row + first + gap];
      let g = from[row + first + 2 * gap];
      let h = from[row + first + 3 * gap];
      for (let x = first; x < width; x += gap) {
        const ahead = x + 4 * gap;
        const i = from[row + (ahead < width ? ahead : 2 * width - 2 - ahead)];
        to[x * height + y] = t0 * e + t1 * (d + f) + t2 * (c + g) + t3 * (b + h) + t4 * (a + i);
        a = b;
        b = c;
        c = d;
        d = e;
        e = f;
        f = g;
        g = h;
        h = i;
      }
    }
  }
}
