// The objects that are ticked on the shelf, and the bar that tags or removes them together.

import { counted, fill, make } from "./dom.js";
import { confirmRemoval, MAX_PAGE, post } from "./objects.js";
import { session } from "./session.js";
import { attempt, toast } from "./toasts.js";

export class Selection {
  /** @type {Set<string>} */
  #ids = new Set();
  /** @type {string | null} Where a range that is ticked with Shift starts. */
  #anchor = null;
  #count = make("strong", { role: "status" });
  #tag = make("input", {
    placeholder: "Tag",
    ariaLabel: "The tag to add or take off",
    maxLength: 200,
  });
  #all = make("button.quiet");
  #total = 0;
  #shelf;

  /**
   * @param {object} shelf
   * @param {() => HTMLInputElement[]} shelf.boxes each has its object's id as its value
   * @param {() => Promise<string[]>} shelf.everyId also of those that are not on it yet
   * @param {() => Promise<unknown>} shelf.refresh
   */
  constructor(shelf) {
    this.#shelf = shelf;
    this.#tag.setAttribute("list", "tags");
    this.#all.onclick = () => this.#work(async () => this.#set(await shelf.everyId(), true));
    this.tagging = make(
      "span.actions",
      {},
      this.#tag,
      make("button", { onclick: () => this.#retag("add") }, "Add tag"),
      make("button", { onclick: () => this.#retag("remove") }, "Take tag off"),
    );
    this.element = make(
      "div.selection",
      { hidden: true, role: "group", ariaLabel: "The selected objects" },
      this.#count,
      this.#all,
      make("button.quiet", { onclick: () => this.clear() }, "Clear"),
      this.tagging,
      make("button.danger", { onclick: () => this.#remove() }, "Remove"),
    );
  }

  /** @param {string} id */
  box(id) {
    const ariaLabel = `Select ${id}`;
    const box = make("input", {
      type: "checkbox",
      value: id,
      ariaLabel,
      checked: this.#ids.has(id),
    });
    box.onclick = ({ shiftKey }) => {
      const ids = this.#shelf.boxes().map(({ value }) => value);
      const [here, there] = [ids.indexOf(id), shiftKey ? ids.indexOf(this.#anchor ?? id) : -1];
      this.#anchor = id;
      this.#set(
        there < 0 ? [id] : ids.slice(Math.min(here, there), Math.max(here, there) + 1),
        box.checked,
      );
    };
    return box;
  }

  /** @type {(total: number, gone: string[]) => void} */
  follow(total, gone) {
    this.#total = total;
    this.#set(gone, false);
  }

  clear() {
    this.#set([...this.#ids], false);
  }

  /** @type {(ids: string[], isTicked: boolean) => void} */
  #set(ids, isTicked) {
    for (const id of ids) this.#ids[isTicked ? "add" : "delete"](id);
    for (const box of this.#shelf.boxes()) box.checked = this.#ids.has(box.value);
    const { size } = this.#ids;
    this.element.hidden = !size;
    this.tagging.hidden = Boolean(session.tag);
    fill(this.#count, `${size.toLocaleString("en")} selected`);
    fill(this.#all, `Select all ${this.#total.toLocaleString("en")}`).hidden = size >= this.#total;
  }

  /** @param {"add" | "remove"} verb */
  #retag(verb) {
    const tag = this.#tag.value.trim();
    if (!tag) return this.#tag.focus();
    const what = counted(this.#ids.size, "object");
    this.#work(async () => {
      for (const ids of this.#batches()) await post("v1/taggings", { ids, [verb]: [tag] });
      const news = verb === "add" ? `Tagged ${what} “${tag}”.` : `Took “${tag}” off ${what}.`;
      toast("news", make("p", {}, news));
    });
  }

  #remove() {
    const what = counted(this.#ids.size, "object");
    if (!confirmRemoval(what)) return;
    this.#work(async () => {
      for (const ids of this.#batches()) {
        await post("v1/removals", { ids });
        this.#set(ids, false);
      }
      toast("news", make("p", {}, `Removed ${what}.`));
    });
  }

  /** Small enough for one request, and for other people's changes to get their turn between. */
  *#batches() {
    const ids = [...this.#ids];
    while (ids.length) yield ids.splice(0, MAX_PAGE);
  }

  /** @param {() => Promise<unknown>} job */
  async #work(job) {
    this.element.inert = true;
    await attempt(job);
    await this.#shelf.refresh();
    this.element.inert = false;
  }
}
