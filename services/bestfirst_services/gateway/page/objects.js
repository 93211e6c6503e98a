// The catalog's objects, as the curator's views ask for them and name them.

import { inPath, request, requestJson } from "./api.js";
import { asText } from "./dom.js";

/**
 * @typedef {number[][]} Corners In pixels of a view's `size`.
 * @typedef {{name: string, digest: string, size: number[], outline: Corners | null}} View
 * @typedef {Record<string, unknown>} Metadata
 * @typedef {{id: string, metadata: Metadata, tags: string[], views: View[]}} CatalogObject
 * @typedef {{objects: CatalogObject[], next: string | null, total: number}} Page
 */

/** The most objects that the server gives at once. */
export const MAX_PAGE = 500;

/** @type {(id: string) => Promise<CatalogObject>} */
export const getObject = (id) => requestJson(`v1/objects/${inPath(id)}`);

/**
 * The first `count` objects after an id, in as many requests as that takes.
 * @param {{q?: string, tag?: string, after?: string}} filter
 * @param {number} count
 * @param {AbortSignal} [signal]
 * @returns {Promise<Page>}
 */
export async function listObjects(filter, count, signal) {
  const objects = [];
  for (let after = filter.after ?? ""; ;) {
    const limit = `${Math.min(count - objects.length, MAX_PAGE)}`;
    const query = new URLSearchParams({ ...filter, after, limit });
    /** @type {Page} */
    const page = await requestJson(`v1/objects?${query}`, { signal });
    objects.push(...page.objects);
    if (page.next === null || objects.length >= count) return { ...page, objects };
    after = page.next;
  }
}

/** @type {(path: string, content: object) => Promise<Response>} */
export const post = (path, content) =>
  request(path, { method: "POST", body: JSON.stringify(content) });

/** @param {Metadata} metadata */
export function titleOf(metadata) {
  const title = metadata.title ?? metadata.name;
  return title === undefined || title === null ? "" : asText(title);
}

/** @param {string} what */
export const confirmRemoval = (what) =>
  confirm(
    `Remove ${what} from the catalog, with all photos? This cannot be undone.\n\n` +
      "The next import of a folder that still holds those photos brings back what you remove, " +
      "so delete them there too.",
  );
