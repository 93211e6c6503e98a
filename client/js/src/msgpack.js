// MessagePack, as far as frames use it. A package would need a build step to reach a browser.

/** @typedef {Record<string, any>} Frame */

/** A flat map of text, bytes, booleans, numbers and lists of them, without the values that are
 * null or undefined. @param {Frame} frame */
export function encode(frame) {
  const entries = Object.entries(frame).filter(([, value]) => (value ?? null) !== null);
  return Uint8Array.from([
    ...header(entries.length, 0x80, 0xde),
    ...entries.flat().flatMap(bytesOf),
  ]);
}

/** @param {unknown} value @returns {number[]} */
function bytesOf(value) {
  if (typeof value === "boolean") return [value ? 0xc3 : 0xc2];
  if (typeof value === "number") return numberBytes(value);
  if (value instanceof Uint8Array) return [...sized(value.length, 0xc4), ...value];
  if (Array.isArray(value)) return [...header(value.length, 0x90, 0xdc), ...value.flatMap(bytesOf)];
  const text = new TextEncoder().encode(String(value));
  return [...(text.length < 32 ? [0xa0 + text.length] : sized(text.length, 0xd9)), ...text];
}

/** @param {number} value */
function numberBytes(value) {
  if (value === value >>> 0) return value < 0x80 ? [value] : sized(value, 0xcc);
  const view = new DataView(new ArrayBuffer(8));
  view.setFloat64(0, value);
  return [0xcb, ...new Uint8Array(view.buffer)];
}

/** `count` in 1, 2 or 4 bytes, after the tag for that width.
 * @param {number} count @param {number} tag The tag for one byte. */
function sized(count, tag) {
  if (count < 0x100) return [tag, count];
  if (count < 0x10000) return [tag + 1, count >> 8, count & 0xff];
  return [tag + 2, ...[24, 16, 8, 0].map((shift) => (count >>> shift) & 0xff)];
}

/** @param {number} count @param {number} short @param {number} long */
const header = (count, short, long) =>
  count < 16 ? [short + count] : [long, count >> 8, count & 0xff];

/** Throws a RangeError on anything else. @param {Uint8Array} bytes @returns {any} */
export function decode(bytes) {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });
  let position = 0;

  /** Passes `count` bytes, and gives where they start. @param {number} count */
  function take(count) {
    position += count;
    if (position > bytes.length) throw new RangeError("The frame ends too soon.");
    return position - count;
  }
  /** @param {number} count */
  const slice = (count) => bytes.subarray(take(count), position);
  /** @param {number} power The number takes 2 ** power bytes. */
  const unsigned = (power) => slice(2 ** power).reduce((sum, byte) => 256 * sum + byte, 0);
  /** Digits, where a number would lose some. @param {bigint} whole */
  const exact = (whole) => (Number.isSafeInteger(Number(whole)) ? Number(whole) : String(whole));
  /** @param {number} length @returns {any[]} */
  const list = (length) => Array.from({ length }, next);
  /** @param {number} length */
  const map = (length) => Object.fromEntries(Array.from({ length }, () => list(2)));

  /** @returns {unknown} */
  function next() {
    const tag = unsigned(0);
    if (tag < 0x80) return tag;
    if (tag < 0x90) return map(tag - 0x80);
    if (tag < 0xa0) return list(tag - 0x90);
    if (tag < 0xc0) return utf8.decode(slice(tag - 0xa0));
    if (tag >= 0xe0) return tag - 0x100;
    if (tag === 0xc0) return null;
    if (tag === 0xc2 || tag === 0xc3) return tag === 0xc3;
    if (tag >= 0xc4 && tag <= 0xc6) return slice(unsigned(tag - 0xc4));
    if (tag === 0xca) return view.getFloat32(take(4));
    if (tag === 0xcb) return view.getFloat64(take(8));
    if (tag >= 0xcc && tag <= 0xce) return unsigned(tag - 0xcc);
    if (tag === 0xcf) return exact(view.getBigUint64(take(8)));
    if (tag === 0xd0) return view.getInt8(take(1));
    if (tag === 0xd1) return view.getInt16(take(2));
    if (tag === 0xd2) return view.getInt32(take(4));
    if (tag === 0xd3) return exact(view.getBigInt64(take(8)));
    if (tag >= 0xd9 && tag <= 0xdb) return utf8.decode(slice(unsigned(tag - 0xd9)));
    if (tag === 0xdc || tag === 0xdd) return list(unsigned(tag - 0xdb));
    if (tag === 0xde || tag === 0xdf) return map(unsigned(tag - 0xdd));
    throw new RangeError(`No frame has the tag ${tag}.`);
  }

  return next();
}
