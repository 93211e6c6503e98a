// What an import does, or would do, with each object, and what it leaves over.

import { counted, fill, make } from "./dom.js";
import { LongList } from "./long-list.js";
import { picture, thumbnail } from "./thumbnails.js";

/**
 * @typedef {{kind: "error" | "warning" | "left", text: string, path: string | null}} Note
 * @typedef {object} Row
 * @property {string} id
 * @property {string} status
 * @property {string | null} title
 * @property {string | null} path One of its uploaded photos.
 * @property {string} changes
 * @property {Note[]} notes
 * @typedef {{what: string, remedy: string, count: number, items: Note[]}} Leftover
 */

/** The results of one run, as they arrive. */
export class Outcomes {
  count = 0;
  #id;
  #problems = new LongList("Errors and warnings", true);
  #leftovers = make("div.stack");
  #byStatus;

  /**
   * @param {string} id the import's
   * @param {boolean} isDry
   */
  constructor(id, isDry) {
    this.#id = id;
    this.#byStatus = {
      updated: new LongList(isDry ? "To be changed" : "Changed", true),
      added: new LongList(isDry ? "To be added" : "Added", true),
      unchanged: new LongList("Unchanged"),
    };
    const lists = Object.values(this.#byStatus).map(({ element }) => element);
    this.element = make("div.stack", {}, this.#problems.element, this.#leftovers, lists);
  }

  /** @param {Row[]} rows */
  add(rows) {
    this.count += rows.length;
    const notes = rows.flatMap(({ notes }) => notes.map((note) => () => this.#noteOf(note)));
    this.#problems.add(notes);
    for (const [status, section] of Object.entries(this.#byStatus)) {
      section.add(rows.filter((row) => row.status === status).map((row) => () => this.#rowOf(row)));
    }
  }

  /** @param {Leftover[]} leftovers */
  finish(leftovers) {
    const sections = leftovers.map(({ what, remedy, count, items }) => {
      const section = new LongList(what, true, remedy);
      section.add(
        items.map((item) => () => this.#noteOf(item)),
        count,
      );
      return section.element;
    });
    fill(this.#leftovers, sections);
  }

  /** @param {Row} row */
  #rowOf({ id, title, path, changes }) {
    const name = make("span.name", {}, id, title && make("span.title", {}, ` ${title}`));
    const text = make("div", {}, name, make("small", {}, changes));
    return make("li", {}, path ? this.#pictureOf(path) : thumbnail(id), text);
  }

  /** @param {Note} note */
  #noteOf({ kind, text, path }) {
    return make(`li.is-${kind}`, {}, path && this.#pictureOf(path), make("p", {}, text));
  }

  /** @param {string} path */
  #pictureOf(path) {
    return picture(`v1/imports/${this.#id}/thumbnail?${new URLSearchParams({ path })}`);
  }
}

/**
 * "3 objects to add, 1 to change, 12 unchanged", without what there is none of.
 * @param {Record<string, number>} objects how many have each status
 * @param {boolean} isDry
 */
export function summaryOf(objects, isDry) {
  const [added, updated] = isDry ? ["to add", "to change"] : ["added", "changed"];
  const kinds = Object.entries({ added, updated, unchanged: "unchanged", failed: "refused" });
  const parts = kinds
    .filter(([status]) => objects[status])
    .map(([status, word], place) => {
      const count = objects[status];
      return `${place ? count.toLocaleString("en") : counted(count, "object")} ${word}`;
    });
  return parts.join(", ");
}
