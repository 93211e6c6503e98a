// Building elements. Strings always become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

/** `make("button.primary", {onclick}, "Save")`. Children that are null or false are left out. */
export function make(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child));
  return element;
}

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const asBytes = (count) => (count < 1024 ? `${count} B` : `${(count / 1024).toFixed(1)} KB`);

export const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export const PHOTOS = { accept: "image/*,.heic,.heif,.tif,.tiff", multiple: true };

/** Opens the browser's file dialog, and passes on what was chosen. */
export function pickFiles(properties, use) {
  const input = make("input", { type: "file", ...properties });
  input.onchange = () => input.files.length && use([...input.files]);
  input.click();
}
