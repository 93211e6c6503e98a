// A search for every object: each copy outlined and named on the photo, and the stock beside it.

import { byId, counted } from "./dom.js";
import { nameOf } from "./metadata.js";
import { showMessage } from "./result.js";

/** @import { Found, Update } from "../bestfirst.js" */

const LETTERS = 14; // that fit across an outline; a longer name is cut short
const LARGEST_LETTERS = 0.03; // of the photo's longer side
const copies = byId("copies");

/** @param {Update} update @param {number[]} size The pixels that its outlines are in. */
export function showShelf({ verdict, objects, out_of_budget }, size) {
  /** @type {Map<string | null, Found[]>} */
  const stock = new Map();
  for (const one of objects) stock.set(one.object, [...(stock.get(one.object) ?? []), one]);
  const choices = [...stock].map(([object, same]) => ({
    object,
    label: `${same.length} × ${nameOf(same[0])}`,
    choose: () => mark(objects, size, object),
  }));
  const count = counted(objects.length, "object");
  const cut = out_of_budget ? " The budget ended the search early, so there may be more." : "";
  if (verdict === "searching") showMessage(verdict, "Searching…", `${count} so far.`, choices);
  else
    showMessage(verdict, `${count} in view`, `Of ${counted(stock.size, "kind")}.${cut}`, choices);
  mark(objects, size);
}

/** @param {Found[]} objects @param {number[]} size @param {string | null} [chosen] */
function mark(objects, size, chosen) {
  byId("overlay").setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  const groups = objects.map((found) => {
    const points = found.object_outline ?? found.outline ?? [];
    const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
    const [x, y] = [xs, ys].map((values) => (Math.min(...values) + Math.max(...values)) / 2);
    const width = Math.max(...xs) - Math.min(...xs);
    const height = Math.min((1.8 * width) / LETTERS, LARGEST_LETTERS * Math.max(...size));
    const [letters, most] = [[...nameOf(found)], Math.round((1.8 * width) / height)];
    const name = letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : nameOf(found);
    return drawn(
      "g",
      { opacity: chosen && chosen !== found.object ? 0.25 : 1 },
      drawn("polygon", { points: points.join(" ") }),
      drawn("text", { x, y, "font-size": height }, name),
    );
  });
  copies.replaceChildren(...groups);
}

/** @param {string} tag @param {object} attributes @param {(Node | string)[]} children */
function drawn(tag, attributes, ...children) {
  const element = document.createElementNS(copies.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
