// Getting a folder's files from this device to the server.

import { request } from "./api.js";
import { pause } from "./dom.js";

/** @typedef {{path: string, file: File}} Chosen A file, and its path within what was dropped. */

const AT_ONCE = 4; // of the six connections that a browser allows
const TRIES = 30;
const RETRY_MS = 2000;

/** @param {File[]} files from a file dialog */
export const withPaths = (files) =>
  files.map((file) => ({ path: file.webkitRelativePath || file.name, file }));

/**
 * Every file in a drop, at any depth. Call it while the event lasts.
 * @param {DataTransfer} transfer
 * @returns {Promise<Chosen[]>}
 */
export async function filesIn(transfer) {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.length) return withPaths([...transfer.files]);
  return (await Promise.all(entries.map(filesUnder))).flat();
}

/** @type {(entry: FileSystemEntry) => Promise<Chosen[]>} */
async function filesUnder(entry) {
  if (entry.isFile) {
    const fileEntry = /** @type {FileSystemFileEntry} */ (entry);
    const file = await new Promise((done, fail) => fileEntry.file(done, fail));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} A hundred at a time. */
    const some = await new Promise((done, fail) => reader.readEntries(done, fail));
    if (!some.length) return found.flat();
    found.push(...(await Promise.all(some.map(filesUnder))));
  }
}

/**
 * Uploads files to an import, through short losses of the connection.
 * @param {string} id
 * @param {Chosen[]} chosen
 * @param {AbortSignal} signal
 * @param {(bytes: number) => void} [advance] is called after each file
 */
export async function send(id, chosen, signal, advance) {
  const waiting = chosen.toReversed();
  const work = async () => {
    for (let one; (one = waiting.pop()); advance?.(one.file.size)) await sendOne(id, one, signal);
  };
  try {
    await Promise.all(Array.from({ length: AT_ONCE }, work));
  } finally {
    waiting.length = 0;
  }
}

/** @type {(id: string, one: Chosen, signal: AbortSignal) => Promise<unknown>} */
async function sendOne(id, { path, file }, signal) {
  const address = `v1/imports/${id}/files?${new URLSearchParams({ path })}`;
  for (let tries = 1; ; tries++) {
    try {
      return await request(address, { method: "PUT", body: file, signal });
    } catch (error) {
      signal.throwIfAborted();
      const { status, message } = /** @type {Error & {status: number}} */ (error);
      if (status === 401) throw error;
      const mayPass = status === 0 || status >= 502;
      if (!mayPass || tries === TRIES) throw new Error(`${path} was not uploaded. ${message}`);
    }
    await pause(RETRY_MS);
  }
}
