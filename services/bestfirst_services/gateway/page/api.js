// The HTTP API. The token travels in a header and never in a cookie or a URL, so events and
// thumbnails are fetched by hand.

import { pause } from "./dom.js";

const RECONNECT_MS = 1000;

export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(12)), (n) =>
    (256 + n).toString(16).slice(1),
  ).join("");

const visitor = (sessionStorage.visitor ??= randomId());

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
export function upload(path, photos, fields, signal) {
  const body = new FormData();
  for (const photo of photos) body.append("photo", photo);
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) body.append(name, String(value));
  }
  return requestJson(path, { method: "POST", body, signal });
}

/** Calls `use(update, id)` for each event after `lastId`, through reconnections, until `signal`.
 * @param {string} path @param {{signal: AbortSignal, lastId?: string}} options
 * @param {(update: any, id: string) => void} use */
export async function follow(path, { signal, lastId = "" }, use) {
  while (!signal.aborted && lastId !== "end") {
    try {
      const response = await request(path, { signal, headers: { "Last-Event-ID": lastId } });
      for await (const [id, update] of eventsIn(response)) use(update, (lastId = id));
    } catch (error) {
      if (error instanceof Refusal && error.status === 401) return;
    }
    await pause(RECONNECT_MS);
  }
}

/** @param {any} response @returns {AsyncGenerator<[string, any]>} */
async function* eventsIn(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done; ) {
    const blocks = (rest + read.value).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks) {
      const [, id, data] = block.match(/^id: (.*)\ndata: (.*)$/) ?? [];
      if (id && data) yield [id, JSON.parse(data)];
    }
  }
}
