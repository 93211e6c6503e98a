// The dialog that adds, edits or removes one object. Nothing changes until Save.

import { inPath, request, upload } from "./api.js";
import { PHOTOS, asText, byId, fill, make, pickFiles } from "./dom.js";
import { framed, thumbnail } from "./thumbnails.js";

const dialog = byId("editor");
const form = dialog.querySelector("form");
const { object: idInput, tags: tagsInput, photos, field, save, cancel, erase } = form.elements;
const message = form.querySelector(".error");

let object, arriving, leaving, outcome;

/** Resolves, once the dialog closes, to `{warnings}` if the catalog changed. */
export function edit(existing) {
  [object, arriving, leaving, outcome] = [existing, new Set(), new Set(), null];
  fill(byId("editor-title"), object?.id ?? "Add an object");
  byId("editor-id").hidden = !(idInput.required = erase.hidden = !object);
  idInput.value = "";
  tagsInput.value = object?.tags.join("\n") ?? "";
  fill(message);
  fill(byId("views"), object?.views.map(({ name }) => viewOf(thumbnail(object.id, name), name, () => leaving.add(name))));
  fill(byId("fields"), Object.entries(object?.metadata ?? { title: "" }).map(rowOf));
  dialog.showModal();
  return new Promise((done) => (dialog.onclose = () => done(outcome)));
}

function remover(label, remove) {
  const onclick = ({ target }) => (target.parentElement.remove(), remove?.(), save.focus());
  return make("button.remove", { type: "button", ariaLabel: `Remove ${label}`, onclick }, "×");
}

const viewOf = (picture, name, remove) => make("li", {}, picture, make("small", {}, name), remover(name, remove));

function rowOf([name, value]) {
  const nameInput = make("input", { value: name, ariaLabel: "Field", placeholder: "Field" });
  const valueInput = make("textarea", { value: asText(value), rows: 1, ariaLabel: name || "Value", placeholder: "Value" });
  return make("div", {}, nameInput, valueInput, remover(name || "field"));
}

/** The fields that differ, with null for those that are gone. The others keep their exact values. */
function changedFields() {
  const before = new Map(Object.entries(object?.metadata ?? {}));
  const changes = new Map([...before.keys()].map((name) => [name, null]));
  for (const row of byId("fields").children) {
    const [name, text] = [row.children[0].value, row.children[1].value];
    if (before.has(name) && asText(before.get(name)) === text) changes.delete(name);
    else if (name && text) changes.set(name, likeBefore(text, before.get(name) ?? ""));
  }
  return Object.fromEntries(changes);
}

// A number stays a number, and text such as 007 stays text.
function likeBefore(text, before) {
  try {
    return typeof before === "string" ? text : JSON.parse(text);
  } catch {
    return text;
  }
}

async function saveAll() {
  const [fields, tags] = [changedFields(), tagsInput.value.split("\n").filter((tag) => tag.trim())];
  if (!object) {
    if (!arriving.size) throw new Error("Add at least one photo of the object.");
    const created = { id: idInput.value, metadata: JSON.stringify(fields), tag: tags, only_new: true };
    outcome = await upload("v1/objects", arriving, created);
    return;
  }
  const id = inPath(object.id);
  await request(`v1/objects/${id}`, { method: "PATCH", body: JSON.stringify({ fields, tags }) });
  outcome = { warnings: [] };
  if (arriving.size) outcome = await upload("v1/objects", arriving, { id: object.id });
  arriving.clear();
  for (const view of leaving) {
    await request(`v1/views/${id}?${new URLSearchParams({ view })}`, { method: "DELETE" });
    leaving.delete(view);
  }
}

async function removeObject() {
  await request(`v1/objects/${inPath(object.id)}`, { method: "DELETE" });
  outcome = { warnings: [] };
}

async function closeAfter(job) {
  fill(message);
  form.inert = true;
  const error = await job().then(() => dialog.close(), (error) => error);
  form.inert = false;
  if (error) (fill(message, error.message), save.focus());
}

function addPhoto(file) {
  arriving.add(file);
  byId("views").append(viewOf(framed(file), file.name, () => arriving.delete(file)));
  idInput.value ||= file.name.replace(/\.[^.]*$/, "");
}

photos.onclick = () => pickFiles(PHOTOS, (files) => files.forEach(addPhoto));
field.onclick = () => byId("fields").appendChild(rowOf(["", ""])).firstChild.focus();
cancel.onclick = () => dialog.close();
erase.onclick = () => confirm(`Remove ${object.id} and its photos for good?`) && closeAfter(removeObject);
dialog.oncancel = (event) => form.inert && event.preventDefault();
form.onsubmit = (event) => {
  event.preventDefault();
  closeAfter(saveAll);
};
