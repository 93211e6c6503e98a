// The catalog view: a shelf of objects, a page at a time.

import { inPath, requestJson } from "./api.js";
import { asText, byId, counted, fill, make } from "./dom.js";
import { edit } from "./editor.js";
import { refreshSession } from "./session.js";
import { forgetThumbnails, thumbnail } from "./thumbnails.js";

const PAGE = 60;
const [shelf, filter, more, message] = ["shelf", "filter", "more", "catalog-error"].map(byId);

let next = null;
let loading = new AbortController();

export const catalogView = {
  element: byId("catalog-view"),
  show: () => attempt(reload),
  // Old cards would be shown on return, and lose the keyboard's focus when the new ones arrive.
  hide() {
    loading.abort();
    fill(shelf);
  },
};

async function attempt(job) {
  fill(message);
  await job().catch((error) => error.name === "AbortError" || fill(message, error.message));
}

export async function loadTags() {
  const [tags, chosen] = [Object.keys(await requestJson("v1/tags")), filter.value];
  const options = () => tags.map((tag) => make("option", { value: tag, selected: tag === chosen }, tag));
  fill(filter, make("option", { value: "" }, "All tags"), options());
  fill(byId("tags"), options());
  filter.hidden = !tags.length;
}

function startLoading() {
  loading.abort();
  return (loading = new AbortController()).signal;
}

async function reload() {
  const signal = startLoading();
  await loadTags();
  if (!signal.aborted) await loadPage(null);
}

async function loadPage(after) {
  const signal = startLoading();
  const query = new URLSearchParams({ limit: PAGE, after: after ?? "", tag: filter.value });
  const page = await requestJson(`v1/objects?${query}`, { signal });
  if (after === null) fill(shelf);
  shelf.append(...page.objects.map(cardOf));
  fill(byId("total"), counted(page.total, "object"));
  more.hidden = (next = page.next) === null;
}

function cardOf({ id, metadata, views, tags }) {
  const title = metadata.title ?? metadata.name;
  const about = [counted(views.length, "photo"), ...tags].join(" · ");
  const words = [make("span.name", {}, id), title && make("span.title", {}, asText(title)), make("small", {}, about)];
  const card = make("button.card", { onclick: () => open(id) }, thumbnail(id), words);
  return make("li", {}, Object.assign(card, { value: id }));
}

/** Edits an object, or without an id adds one. */
function open(id) {
  attempt(async () => {
    const changed = await edit(id && (await requestJson(`v1/objects/${inPath(id)}`)));
    if (!changed) return;
    forgetThumbnails();
    await Promise.all([refreshSession(), showChange(id)]);
    fill(message, changed.warnings.join(" "));
  });
}

// An edit leaves the reader where they were on a long shelf.
async function showChange(id) {
  const card = [...shelf.querySelectorAll("button")].find((button) => button.value === id);
  const object = card && (await requestJson(`v1/objects/${inPath(id)}`).catch(() => null));
  if (!object) return reload();
  const fresh = cardOf(object);
  card.parentElement.replaceWith(fresh);
  fresh.firstChild.focus();
  await loadTags();
}

byId("add").onclick = byId("add-first").onclick = () => {
  location.hash = "#catalog";
  open();
};
more.onclick = () => attempt(() => loadPage(next));
filter.onchange = () => attempt(() => loadPage(null));
byId("find").onsubmit = (event) => {
  event.preventDefault();
  open(event.target.elements.object.value);
};
