// The catalog view: a shelf of objects that follows everyone's changes, and keeps its place.

import { request, requestJson } from "./api.js";
import { byId, counted, fill, make, pause } from "./dom.js";
import { closeEditor, edit, editing } from "./editor.js";
import { listObjects, titleOf } from "./objects.js";
import { Selection } from "./selection.js";
import { refreshSession } from "./session.js";
import { thumbnail } from "./thumbnails.js";
import { attempt } from "./toasts.js";

/** @typedef {import("./objects.js").CatalogObject} CatalogObject */

const PAGE = 60;
const FOLLOW_MS = 2000;
const TYPING_MS = 200;

const [shelf, more, nothing] = [byId("shelf"), byId("more"), byId("nothing-found")];
const words = /** @type {HTMLInputElement} */ (byId("find"));
const filter = /** @type {HTMLSelectElement} */ (byId("filter"));

/** @type {Map<string, {item: HTMLElement, shows: string}>} In the shelf's order. */
let cards = new Map();
/** How many objects the shelf has room for. */
let room = PAGE;
/** @type {string | null} The change of the catalog that the shelf shows; null while it loads. */
let shownChange = null;
let visit = new AbortController();
let loading = new AbortController();
/** @type {ReturnType<typeof setTimeout> | undefined} */
let typing;

const asked = () => ({ q: words.value, tag: filter.value });
const selection = new Selection({
  boxes: () => [...shelf.querySelectorAll("input")],
  everyId: async () => (await listObjects(asked(), Infinity)).objects.map(({ id }) => id),
  refresh: () => Promise.all([attempt(load), refreshSession()]),
});
byId("toolbar").append(selection.element);

export const catalogView = {
  element: byId("catalog-view"),
  show() {
    visit = new AbortController();
    startAfresh();
    followChanges(visit.signal);
  },
  // Old cards would be shown on return, and lose the keyboard's focus when the new ones arrive.
  hide() {
    visit.abort();
    closeEditor();
    cards.clear();
    fill(shelf);
  },
};

/** A tag that nothing has any more leaves the filter. */
export async function loadTags() {
  const tags = Object.keys(await requestJson("v1/tags"));
  const chosen = filter.value;
  if (JSON.stringify(tags) === filter.dataset.tags) return;
  filter.dataset.tags = JSON.stringify(tags);
  const options = () =>
    tags.map((tag) => make("option", { value: tag, selected: tag === chosen }, tag));
  fill(filter, make("option", { value: "" }, "All tags"), options());
  fill(byId("tags"), options());
  filter.hidden = !tags.length;
}

function startAfresh() {
  room = PAGE;
  selection.clear();
  scrollTo(0, 0);
  attempt(load);
}

const currentChange = async () => (await requestJson("v1/change")).change;

async function load() {
  loading.abort();
  loading = new AbortController();
  const signal = AbortSignal.any([loading.signal, visit.signal]);
  shownChange = null;
  try {
    const [change] = await Promise.all([currentChange(), loadTags()]);
    const { objects, next, total } = await listObjects(asked(), room, signal);
    signal.throwIfAborted();
    selection.follow(total, arrange(objects));
    fill(byId("total"), counted(total, "object"));
    more.hidden = next === null;
    nothing.hidden = total > 0 || !words.value.trim();
    shownChange = change;
  } finally {
    if (!signal.aborted) shownChange ??= ""; // it failed, so the next look tries again
  }
}

/** @param {AbortSignal} signal */
async function followChanges(signal) {
  for (await pause(FOLLOW_MS); !signal.aborted; await pause(FOLLOW_MS)) {
    if (document.hidden) continue;
    const look = async () => {
      const change = await currentChange();
      if (shownChange !== null && change !== shownChange) await load();
    };
    await attempt(look, () => {}); // the bar already says when the server is away
  }
}

/**
 * Touches only the cards that differ, so the scroll position and the focus stay.
 * @param {CatalogObject[]} objects
 * @returns {string[]} the ids that have left the shelf
 */
function arrange(objects) {
  const old = cards;
  const focused = shelf.querySelector("button:focus")?.getAttribute("value");
  cards = new Map();
  for (const object of objects) {
    const [shows, known] = [JSON.stringify(object), old.get(object.id)];
    cards.set(object.id, known?.shows === shows ? known : { item: cardOf(object), shows });
  }
  for (const [id, card] of old) if (cards.get(id) !== card) card.item.remove();
  let place = shelf.firstElementChild;
  for (const { item } of cards.values()) {
    if (item === place) place = place.nextElementSibling;
    else shelf.insertBefore(item, place);
  }
  if (focused) focusOn(focused);
  return [...old.keys()].filter((id) => !cards.has(id));
}

/** @param {string} id */
const focusOn = (id) => cards.get(id)?.item.querySelector("button")?.focus({ preventScroll: true });

/** @param {CatalogObject} object */
function cardOf({ id, metadata, views, tags }) {
  const title = titleOf(metadata);
  const card = make(
    "button.card",
    { value: id, onclick: () => edit(id) },
    thumbnail(id, views[0].name, views[0].digest),
    make("span.name", {}, id),
    title && make("span.title", {}, title),
    make("small", {}, [counted(views.length, "photo"), ...tags].join(" · ")),
  );
  return make("li", {}, card, selection.box(id));
}

/** A link cannot carry the key, so the file is fetched first. */
async function download() {
  const blob = await (await request("v1/export")).blob();
  const href = URL.createObjectURL(blob);
  make("a", { href, download: `bestfirst-${new Date().toLocaleDateString("sv")}.zip` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 600_000);
}

editing.addEventListener("saved", async (event) => {
  refreshSession();
  if (visit.signal.aborted) return;
  await attempt(load);
  const id = /** @type {CustomEvent<string>} */ (event).detail;
  cards.get(id)?.item.classList.add("changed");
});
byId("add").onclick = byId("add-first").onclick = () => {
  if (location.hash === "#catalog") return edit();
  addEventListener("hashchange", () => edit(), { once: true });
  location.hash = "#catalog";
};
byId("export").onclick = async () => {
  const button = /** @type {HTMLButtonElement} */ (byId("export"));
  fill(button, "Exporting…").disabled = true;
  await attempt(download);
  fill(button, "Export").disabled = false;
};
more.onclick = () => {
  room += PAGE;
  attempt(load);
};
filter.onchange = startAfresh;
words.oninput = () => {
  selection.clear();
  clearTimeout(typing);
  typing = setTimeout(startAfresh, TYPING_MS);
};
visit.abort();
