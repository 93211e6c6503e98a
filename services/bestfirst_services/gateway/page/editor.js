// The dialog that adds, edits or removes one object. A save is one request, so it is all or nothing.

import { inPath, request, upload } from "./api.js";
import { button, byId, counted, fill, make, PHOTOS, pickFiles } from "./dom.js";
import { Fields } from "./fields.js";
import { importFiles } from "./import.js";
import { confirmRemoval, getObject, titleOf } from "./objects.js";
import { Outlines } from "./outlines.js";
import { session } from "./session.js";
import { preview, thumbnail } from "./thumbnails.js";
import { attempt, toast, warnOf } from "./toasts.js";

/** @typedef {import("./objects.js").CatalogObject} CatalogObject */

const USUAL_PHOTOS = 12; // more at once are likely to show several objects

/** @type {Editor | null} */
let current = null;

/** Sends "saved", whose `detail` is the object's id, after any change. */
export const editing = new EventTarget();

/**
 * Opens the editor on an object or, without an id, on a new one.
 * @param {string} [id]
 */
export function edit(id) {
  const { hash } = location;
  return attempt(async () => {
    const object = id === undefined ? null : await getObject(id);
    if (location.hash !== hash) return;
    closeEditor();
    current = new Editor(object);
  });
}

export function closeEditor() {
  current?.close();
}

class Editor {
  #dialog = /** @type {HTMLDialogElement} */ (byId("editor"));
  #object;
  /** The values that a save expects to replace. */
  #expected;
  /** @type {Set<File>} */
  #arriving = new Set();
  /** @type {Set<string>} The digests of the views to remove. */
  #leaving = new Set();
  #fields;
  #outlines;
  #views = make("ul.views");
  #question = make("div.notice.question", { role: "alert", hidden: true });
  #message = make("p.error", { role: "alert" });
  #id = make("input", { maxLength: 200, placeholder: "1987.12", autocomplete: "off" });
  #tags = make("textarea", { rows: 2 });
  #morePhotos = button("Add photos", () => pickFiles(PHOTOS, (files) => this.#offer(files)));
  #form;

  /** @param {CatalogObject | null} object */
  constructor(object) {
    this.#object = object;
    this.#expected = object?.metadata ?? {};
    this.#fields = new Fields(this.#expected);
    this.#id.required = !object;
    this.#tags.value = object?.tags.join("\n") ?? "";
    this.#outlines = new Outlines(object?.id ?? "");
    for (const view of object?.views ?? []) {
      this.#showView(this.#outlines.add(view), view.name, () => {
        this.#leaving.add(view.digest);
        this.#outlines.remove(view);
      });
    }
    // The heading takes the focus, so that a second Enter presses no button.
    const title = { id: "editor-title", tabIndex: -1, autofocus: true };
    this.#form = make(
      "form",
      {},
      make("h1", title, object?.id ?? "Add an object"),
      !object && make("label", {}, "Id", this.#id),
      make("h2", {}, "Photos"),
      this.#views,
      object && this.#outlines.element,
      this.#question,
      this.#morePhotos,
      make("h2", {}, "Metadata"),
      this.#fields.element,
      button("Add a field", () => this.#fields.add().focus()),
      !session.tag && make("label", {}, "Tags, one a line", this.#tags),
      this.#message,
      make(
        "div.actions",
        {},
        make("button.primary", {}, "Save"),
        button("Cancel", () => this.close()),
        object && button("Remove object", () => this.#remove(object.id), "button.danger"),
      ),
    );
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#closeAfter(() => this.#save());
    };
    fill(this.#dialog, this.#form);
    this.#dialog.showModal();
  }

  get isSaving() {
    return this.#dialog.open && this.#form.inert;
  }

  close() {
    if (current === this) this.#dialog.close();
  }

  /** @type {(picture: HTMLElement, name: string, remove: () => void) => void} */
  #showView(picture, name, remove) {
    const onclick = () => {
      remove();
      item.remove();
      this.#morePhotos.focus();
    };
    const ariaLabel = `Remove ${name}`;
    const remover = make("button.remove", { type: "button", ariaLabel, onclick }, "×");
    const item = make("li", {}, picture, make("small", {}, name), remover);
    this.#views.append(item);
  }

  /** @param {File[]} files */
  #offer(files) {
    const keep = () => {
      this.#question.hidden = true;
      for (const file of files) {
        this.#arriving.add(file);
        this.#showView(preview(file), file.name, () => this.#arriving.delete(file));
      }
    };
    this.#id.value ||= files[0].name.replace(/\.[^.]*$/, "");
    if (files.length <= USUAL_PHOTOS) return keep();
    const apart = () => importFiles(files.map((file) => ({ path: file.name, file })));
    fill(
      this.#question,
      make("p", {}, `Do these ${counted(files.length, "photo")} all show this one object?`),
      make(
        "div.actions",
        {},
        button("No, import them as separate objects", apart),
        button("Yes", keep),
      ),
    ).hidden = false;
  }

  async #save() {
    if (!this.#question.hidden) throw new Error("First say what the photos that you chose show.");
    const fields = this.#fields.changes();
    const tags = this.#tags.value
      .split("\n")
      .map((tag) => tag.trim().normalize())
      .filter(Boolean);
    if (!this.#object && !this.#arriving.size)
      throw new Error("Add at least one photo of the object.");
    this.#form.inert = true;
    const { id, warnings } = await (this.#object
      ? this.#change(this.#object, fields, tags)
      : this.#create(fields, tags));
    const name = titleOf({ ...this.#object?.metadata, ...fields }) || id;
    const again = make("button.quiet", { onclick: () => edit(id) }, "Open");
    const news = make("p", {}, `${this.#object ? "Saved" : "Added"} ${name}.`);
    toast("news", !this.#object && thumbnail(id), news, again);
    warnOf(warnings);
    return id;
  }

  /** @type {(fields: object, tag: string[]) => Promise<{id: string, warnings: string[]}>} */
  #create(fields, tag) {
    const created = { id: this.#id.value, metadata: JSON.stringify(fields), tag, only_new: true };
    return upload("v1/objects", [...this.#arriving], created);
  }

  /**
   * Only what was changed here is sent, so that other people's changes stay.
   * @param {CatalogObject} object
   * @param {object} fields
   * @param {string[]} tags
   * @returns {Promise<{id: string, warnings: string[]}>}
   */
  async #change(object, fields, tags) {
    const seen = new Map(Object.entries(this.#expected));
    const changes = {
      id: object.id,
      fields,
      expected: Object.fromEntries(
        Object.keys(fields).map((name) => [name, seen.get(name) ?? null]),
      ),
      add_tags: tags.filter((tag) => !object.tags.includes(tag)),
      remove_tags: object.tags.filter((tag) => !tags.includes(tag)),
      remove_views: [...this.#leaving],
      ...this.#outlines.changes(),
    };
    try {
      return await upload("v1/edits", [...this.#arriving], { edit: JSON.stringify(changes) });
    } catch (error) {
      const { code, message } = /** @type {Error & {code?: string}} */ (error);
      if (code !== "conflict") throw error;
      const now = await getObject(object.id);
      this.#expected = now.metadata;
      this.#outlines.expect(now.views);
      throw new Error(`${message} Save again to put yours in its place, or cancel to keep it.`);
    }
  }

  /** @param {string} id */
  #remove(id) {
    if (!confirmRemoval(id)) return;
    this.#closeAfter(async () => {
      this.#form.inert = true;
      await request(`v1/objects/${inPath(id)}`, { method: "DELETE" });
      toast("news", make("p", {}, `Removed ${id}.`));
      return id;
    });
  }

  /** @param {() => Promise<string>} job changes the object whose id it gives */
  async #closeAfter(job) {
    fill(this.#message);
    const work = async () => {
      const detail = await job();
      this.close();
      editing.dispatchEvent(new CustomEvent("saved", { detail }));
    };
    await attempt(work, (message) => this.#refuse(message));
    this.#form.inert = false;
  }

  /** @param {string} message */
  #refuse(message) {
    if (current !== this || !this.#dialog.open) return toast("error", make("p", {}, message));
    fill(this.#message, message).scrollIntoView({ block: "center" });
  }
}

// A browser lets a page refuse only one `cancel` in a row, so the key itself is stopped too.
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && current?.isSaving) event.preventDefault();
});
byId("editor").addEventListener("cancel", (event) => {
  if (current?.isSaving) event.preventDefault();
});
