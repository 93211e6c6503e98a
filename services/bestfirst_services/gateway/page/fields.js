// The editor's rows of metadata, and the changes that they amount to.

import { asText, make } from "./dom.js";
import { session } from "./session.js";

/** @typedef {import("./objects.js").Metadata} Metadata */

export class Fields {
  element = make("div.fields");
  /** @type {Set<Row>} */
  #rows = new Set();
  /** @type {string[]} */
  #before;

  /** @param {Metadata} metadata */
  constructor(metadata) {
    this.#before = Object.keys(metadata);
    if (!this.#before.some(isTitle)) this.add("title");
    for (const [name, value] of Object.entries(metadata)) this.add(name, value);
  }

  /** @param {unknown} [value] */
  add(name = "", value = undefined) {
    const row = new Row(name, value, () => {
      this.#rows.delete(row);
      /** @type {HTMLElement} */ (this.element.nextElementSibling).focus();
      row.element.remove();
    });
    this.#rows.add(row);
    this.element.append(row.element);
    return row.nameInput;
  }

  /** The fields that differ, with null for those that are gone. It throws if one would be lost. */
  changes() {
    /** @type {Map<string, unknown>} */
    const changes = new Map(this.#before.map((name) => [name, null]));
    const names = new Set();
    for (const row of this.#rows) {
      const { name, isUntouched } = row;
      if (!isUntouched && !row.text.trim()) continue;
      if (!name && !isUntouched) row.refuse(`Give the value “${row.text.slice(0, 40)}” a name.`);
      if (names.has(name)) row.refuse(`Two fields are named “${name}”: rename or remove one.`);
      names.add(name);
      if (isUntouched) changes.delete(name);
      else changes.set(name, row.value);
    }
    return Object.fromEntries(changes);
  }
}

class Row {
  /** @type {string} */
  #name;
  /** @type {unknown} */
  #value;
  #shown;

  /**
   * @param {string} name
   * @param {unknown} value undefined in a new row
   * @param {() => void} onclick removes the row
   */
  constructor(name, value, onclick) {
    this.nameInput = make("input", { value: name, ariaLabel: "Field", placeholder: "Field" });
    this.valueInput = make("textarea", {
      value: value === undefined ? "" : asText(value),
      rows: 1,
      ariaLabel: name || "Value",
      placeholder: "Value",
    });
    [this.#name, this.#value] = [name, value];
    this.#shown = { name: this.nameInput.value, text: this.text }; // an input drops some characters
    const ariaLabel = `Remove ${name || "field"}`;
    const remover = make("button.remove", { type: "button", ariaLabel, onclick }, "×");
    const badge = make("span.badge.public", { title: "Visitors see this field" }, "Public");
    const named = make("span", {}, this.nameInput, badge);
    this.element = make("div", {}, named, this.valueInput, remover);
    this.nameInput.oninput = () => (badge.hidden = !isPublic(this.name));
    badge.hidden = !isPublic(name);
    this.valueInput.onkeydown = (event) => this.#saveOnEnter(event);
  }

  get name() {
    const typed = this.nameInput.value;
    return typed === this.#shown.name ? this.#name : typed.trim().normalize();
  }

  get text() {
    return this.valueInput.value;
  }

  get isUntouched() {
    return this.#value !== undefined && this.name === this.#name && this.text === this.#shown.text;
  }

  /** A number stays a number, and text such as 007 stays text. */
  get value() {
    if (this.text === this.#shown.text) return this.#value;
    try {
      return typeof (this.#value ?? "") === "string" ? this.text : JSON.parse(this.text);
    } catch {
      return this.text;
    }
  }

  /** @param {string} message */
  refuse(message) {
    this.nameInput.focus();
    throw new Error(message);
  }

  /**
   * As in a one-line input. Shift, or a text that has lines already, makes it a new line.
   * @param {KeyboardEvent} event
   */
  #saveOnEnter(event) {
    if (event.key !== "Enter" || event.isComposing) return;
    if (!isTitle(this.name) && (event.shiftKey || this.text.includes("\n"))) return;
    event.preventDefault();
    this.valueInput.form?.requestSubmit();
  }
}

/** @param {string} name */
const isTitle = (name) => name.toLowerCase() === "title";

/** @param {string} name */
const isPublic = (name) =>
  Boolean(session.public_fields?.some((one) => one.toLowerCase() === name.toLowerCase()));
