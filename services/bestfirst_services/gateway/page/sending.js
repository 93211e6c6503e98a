// Getting a folder's files from this device to the server.

import { request } from "./api.js";
import { pause } from "./dom.js";

/** @typedef {{path: string, file: File}} Chosen A file, and its path within what was dropped. */

const AT_ONCE = 4; // of the six connections that a browser allows
const BATCH_BYTES = 1_000_000; // what nginx takes by default
const URL_LENGTH = 2000;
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
 * @param {(files: number, bytes: number) => void} [advance] is called after each request
 */
export async function send(id, chosen, signal, advance) {
  const batches = inBatches(chosen);
  // When one fails, its loop closes the generator, and so the others end too.
  const work = async () => {
    for (const batch of batches) {
      const body = new Blob(batch.map(({ file }) => file));
      await sendBatch(id, batch, body, signal);
      advance?.(batch.length, body.size);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
}

/**
 * A request costs more than a small photo does.
 * @param {Chosen[]} chosen
 */
function* inBatches(chosen) {
  /** @type {Chosen[]} */
  let batch = [];
  let [bytes, characters] = [0, 0];
  for (const one of chosen) {
    const { length } = queryOf([one]);
    if (batch.length && (bytes + one.file.size > BATCH_BYTES || characters + length > URL_LENGTH)) {
      yield batch;
      [batch, bytes, characters] = [[], 0, 0];
    }
    batch.push(one);
    bytes += one.file.size;
    characters += length;
  }
  if (batch.length) yield batch;
}

/** @param {Chosen[]} batch */
const queryOf = (batch) => `${new URLSearchParams(batch.map(({ path }) => ["path", path]))}`;

/** @type {(id: string, batch: Chosen[], body: Blob, signal: AbortSignal) => Promise<unknown>} */
async function sendBatch(id, batch, body, signal) {
  const address = `v1/imports/${id}/files?${queryOf(batch)}`;
  for (let tries = 1; ; tries++) {
    try {
      return await request(address, { method: "PUT", body, signal });
    } catch (error) {
      signal.throwIfAborted();
      const { status, message } = /** @type {Error & {status: number}} */ (error);
      if (status === 401) throw error;
      const mayPass = status === 0 || status >= 502;
      if (!mayPass || tries === TRIES) {
        throw new Error(`The upload stopped at ${batch[0].path}. ${message}`);
      }
    }
    await pause(RETRY_MS);
  }
}
