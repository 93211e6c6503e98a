// Building elements. Strings always become text nodes, never markup.

/** @typedef {Node | string | 0 | false | null | undefined} Child */
/** @typedef {Child | Iterable<Child | Iterable<Child>>} Children */
/**
 * @template {string} Selector
 * @typedef {Selector extends `${infer Tag}.${string}` ? Made<Tag>
 *   : Selector extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[Selector]
 *   : HTMLElement} Made
 */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * `make("button.primary", {onclick}, "Save")`. Children that are null or false are left out.
 * @template {string} Selector
 * @param {Selector} selector @param {object} properties @param {Children[]} children
 */
export function make(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  return /** @type {Made<Selector>} */ (fill(element, ...children));
}

/** @template {Element} T @param {T} element @param {Children[]} children */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {Node[]} */ (children.flat(3).filter((child) => child)));
  return element;
}

/** One that submits no form.
 * @type {(text: string, onclick: () => void, kind?: `button${string}`) => HTMLButtonElement} */
export const button = (text, onclick, kind = "button") =>
  /** @type {HTMLButtonElement} */ (make(kind, { type: "button", onclick }, text));

/** @param {unknown} value */
export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** @param {number} count @param {string} noun */
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} count */
export function asBytes(count) {
  if (count < 1024) return `${count} B`;
  return count < 2 ** 20 ? `${(count / 1024).toFixed(1)} KB` : `${(count / 2 ** 20).toFixed(1)} MB`;
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export const PHOTOS = { accept: "image/*,.heic,.heif,.tif,.tiff", multiple: true };

/** Opens the browser's file dialog, and passes on what was chosen.
 * @param {object} properties @param {(files: File[]) => unknown} use */
export function pickFiles(properties, use) {
  const input = make("input", { type: "file", ...properties });
  input.onchange = () => input.files?.length && use([...input.files]);
  input.click();
}
