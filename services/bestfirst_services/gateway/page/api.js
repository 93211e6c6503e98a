// The HTTP API. The token travels in a header and never in a cookie or a URL, so thumbnails are
// fetched by hand.

/** The secret that makes this tab's queries its own. */
export const visitor = (sessionStorage.visitor ??= crypto
  .getRandomValues(new Uint32Array(4))
  .join("-")
  .padEnd(16, "-"));

export class Refusal extends Error {
  /** @param {number} status 0 if there was no answer.
   * @param {{code?: string, message: string}} body */
  constructor(status, { code, message }) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** A browser would read the ids "." and ".." as steps in the path. The server trims the space.
 * @param {string} id */
export const inPath = (id) => encodeURIComponent(/^\.\.?$/.test(id) ? ` ${id}` : id);

/** @typedef {RequestInit & {headers?: Record<string, string>}} Options */

/** @param {string} path @param {Options} [options] */
export async function request(path, { headers, ...options } = {}) {
  const { token } = sessionStorage;
  /** @type {Record<string, string>} */
  const who = token ? { Authorization: `Bearer ${token}` } : { "Bestfirst-Visitor": visitor };
  const response = await fetch(path, { ...options, headers: { ...who, ...headers } }).catch(
    (error) => {
      throw options.signal?.aborted
        ? error
        : new Refusal(0, { message: "The server does not answer." });
    },
  );
  if (response.ok) return response;
  const fallback = { message: `The server answered with status ${response.status}.` };
  throw new Refusal(response.status, await response.json().catch(() => fallback));
}

/** @param {string} path @param {Options} [options] */
export const requestJson = async (path, options) => (await request(path, options)).json();

/** Posts files as `photo`, and the fields. A list repeats its field.
 * @param {string} path @param {Iterable<Blob>} photos @param {Record<string, unknown>} fields
 * @param {AbortSignal} [signal] */
export function postPhotos(path, photos, fields, signal) {
  const body = new FormData();
  for (const photo of photos) body.append("photo", photo);
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) body.append(name, String(value));
  }
  return request(path, { method: "POST", body, signal });
}

/** As `postPhotos`, for an answer in JSON. @param {Parameters<typeof postPhotos>} values */
export const upload = async (...values) => (await postPhotos(...values)).json();
