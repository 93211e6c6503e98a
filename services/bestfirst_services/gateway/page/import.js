// The import view: upload a folder, see what it would change, and watch it load.
// The server does the checking and the loading, so both go on when this tab is closed.

import { request, requestJson } from "./api.js";
import { byId, counted, fill, make, PHOTOS, pause, pickFiles } from "./dom.js";
import { post } from "./objects.js";
import { Outcomes, summaryOf } from "./outcomes.js";
import { filesIn, send, withPaths } from "./sending.js";
import { refreshSession, session } from "./session.js";
import { attempt } from "./toasts.js";

/**
 * @typedef {import("./sending.js").Chosen} Chosen
 * @typedef {object} ImportProgress
 * @property {string} id
 * @property {string} name
 * @property {"receiving" | "ready" | "running" | "finished" | "stopped"} state
 * @property {number} files
 * @property {number} missing
 * @property {string[]} sheets
 * @property {number} run
 * @property {Record<string, string | boolean | null>} options
 * @property {number} done
 * @property {number} total
 * @property {Record<string, number>} objects
 * @property {number} cleared
 * @property {number} moved
 * @property {number} passed_over
 * @property {string | null} error
 * @typedef {import("./outcomes.js").Row} Row
 * @typedef {ImportProgress & {rows: Row[], leftovers: import("./outcomes.js").Leftover[]}} Report
 */

const FOLLOW_MS = 800;
const SHEETS = { accept: ".xlsx,.xlsm,.ods,.csv,.tsv" };

const [start, panel, status] = [byId("import-start"), byId("import-panel"), byId("import-status")];
const bar = /** @type {HTMLProgressElement} */ (byId("import-progress"));
const form = /** @type {HTMLFormElement} */ (byId("import-options"));
const inputs = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name]")]);

/** @type {string | null} The import that is shown. */
let shown = null;
/** Ends the upload or the following. */
let work = new AbortController();
let isUploading = false;

export const importView = {
  element: byId("import-view"),
  show() {
    if (panel.hidden) attempt(listImports);
  },
};

/** @param {Chosen[] | Promise<Chosen[]>} arriving */
export function importFiles(arriving) {
  location.hash = "#import";
  if (!isUploading) begin(async (signal) => upload(await arriving, signal));
}

/** @param {(signal: AbortSignal) => Promise<unknown>} job */
function begin(job) {
  work.abort();
  const { signal } = (work = new AbortController());
  fill(byId("import-error"));
  [start.hidden, panel.hidden] = [true, false];
  attempt(
    () => job(signal),
    (message) => {
      fill(byId("import-error"), message);
      bar.hidden = true;
      offer({ Close: listImports, "Cancel the import": shown && discard });
    },
  );
}

async function listImports() {
  work.abort();
  shown = null;
  [start.hidden, panel.hidden] = [false, true];
  /** @type {ImportProgress[]} */
  const imports = await requestJson("v1/imports");
  const rows = imports.map((one) => {
    const text = make(
      "div",
      {},
      make("span.name", {}, one.name),
      make("small", {}, sentenceOn(one)),
    );
    const onclick = () => begin((signal) => follow(one.id, signal));
    return make("li", {}, text, make("button", { onclick, ariaLabel: `Open ${one.name}` }, "Open"));
  });
  fill(byId("imports"), rows).hidden = !rows.length;
}

/** @type {(chosen: Chosen[], signal: AbortSignal) => Promise<void>} */
async function upload(chosen, signal) {
  shown = null;
  form.hidden = true;
  for (const part of [byId("import-name"), byId("import-outcomes"), status]) fill(part);
  if (!chosen.length) throw new Error("That folder is empty.");
  const files = chosen.map(({ path, file }) => ({
    path,
    size: file.size,
    modified: file.lastModified,
  }));
  const created = await (await post("v1/imports", { files })).json();
  const wanted = new Set(created.wanted);
  const left = chosen.filter(({ path }) => wanted.has(path));
  shown = created.id;
  fill(byId("import-name"), created.name);
  offer({ "Cancel the import": discard });
  Object.assign(bar, {
    hidden: false,
    value: 0,
    max: left.reduce((sum, { file }) => sum + file.size, 1),
  });
  let sent = chosen.length - left.length;
  const say = () =>
    fill(
      status,
      `Uploaded ${sent.toLocaleString("en")} of ${counted(chosen.length, "file")}. Keep this tab open until all are there.`,
    );
  say();
  isUploading = true;
  try {
    await send(created.id, left, signal, (count, bytes) => {
      bar.value += bytes;
      sent += count;
      say();
    });
  } finally {
    isUploading = false;
  }
  if (created.state !== "running") {
    await post(`v1/imports/${created.id}/runs`, { ...created.options, dry_run: true });
  }
  await follow(created.id, signal);
}

/**
 * Checks or loads the files with the options as they stand.
 * @param {boolean} dry_run
 * @param {File} [sheet] to upload first, and to use
 */
function run(dry_run, sheet) {
  const id = `${shown}`;
  const options = Object.fromEntries(
    inputs.map(({ name, type, checked, value }) => [
      name,
      type === "checkbox" ? checked : value.trim() || null,
    ]),
  );
  options.sheet = sheet?.name ?? options.sheet ?? "";
  offer({});
  begin(async (signal) => {
    if (sheet) await send(id, [{ path: sheet.name, file: sheet }], signal);
    await post(`v1/imports/${id}/runs`, { ...options, dry_run });
    await follow(id, signal);
  });
}

/** @type {(id: string, signal: AbortSignal) => Promise<void>} */
async function follow(id, signal) {
  shown = id;
  let known = { run: -1, outcomes: new Outcomes(id, true) };
  for (;;) {
    const after = `run=${known.run}&after=${known.outcomes.count}`;
    /** @type {Report | null} */
    const report = await requestJson(`v1/imports/${id}?${after}`, { signal }).catch(unlessAway);
    signal.throwIfAborted();
    if (report) {
      if (report.run !== known.run) {
        known = { run: report.run, outcomes: new Outcomes(id, report.options.dry_run !== false) };
        fill(byId("import-outcomes"), known.outcomes.element);
        showOptions(report);
      }
      known.outcomes.add(report.rows);
      if (report.state !== "running" && report.rows.length) continue; // there may be more rows
      showProgress(report);
      if (report.state !== "running") {
        known.outcomes.finish(report.leftovers);
        return refreshSession();
      }
    }
    await pause(FOLLOW_MS);
  }
}

/** @param {{status?: number}} error */
function unlessAway(error) {
  if (error.status === 0 || (error.status ?? 0) >= 502) return null;
  throw error;
}

/** @param {ImportProgress} progress */
function showOptions({ sheets, options }) {
  const choices = sheets.map((path) => make("option", { value: path }, path));
  fill(byId("import-sheet"), make("option", { value: "" }, "None"), choices);
  byId("import-tag").hidden = Boolean(session.tag);
  for (const input of inputs) {
    if (input.type === "text" && input === document.activeElement) continue; // being typed in
    if (input.type === "checkbox") input.checked = Boolean(options[input.name]);
    else input.value = `${options[input.name] ?? ""}`;
  }
}

/** @param {ImportProgress} progress */
function showProgress(progress) {
  const { state, options, objects, moved, error } = progress;
  const [isRunning, isDry] = [state === "running", options.dry_run !== false];
  const hasWork = isDry
    ? state === "finished" && (objects.added || objects.updated || moved)
    : state === "stopped";
  fill(byId("import-name"), progress.name);
  fill(status, sentenceOn(progress));
  fill(byId("import-error"), error);
  Object.assign(bar, { hidden: !isRunning, value: progress.done, max: progress.total || 1 });
  form.hidden = state === "receiving" || (isRunning && !isDry);
  if (error?.includes(" --")) byId("import-more").setAttribute("open", "");
  if (isRunning && !isDry) return offer({ Stop: () => post(`v1/imports/${shown}/stop`, {}) });
  if (state === "receiving")
    return offer({ "Choose the folder again": chooseFolder, "Cancel the import": discard });
  offer({
    [isDry ? "Import" : "Carry on"]: hasWork && (() => run(false)),
    Check: state === "ready" && (() => run(true)),
    "See the catalog":
      !isDry && state === "finished" && (() => discard().then(() => location.assign("#catalog"))),
    [isDry ? "Cancel the import" : "Close"]: discard,
  });
}

/** @param {ImportProgress} progress */
function sentenceOn({
  state,
  options,
  files,
  missing,
  done,
  total,
  objects,
  cleared,
  moved,
  passed_over,
}) {
  const isDry = options.dry_run !== false;
  const count = `${done.toLocaleString("en")} of ${total.toLocaleString("en")}`;
  if (state === "receiving")
    return `${missing.toLocaleString("en")} of ${counted(files, "file")} not uploaded yet. Drop the same files again to carry on.`;
  if (state === "ready") return `${counted(files, "file")} uploaded.`;
  if (state === "running")
    return `${isDry ? "Checking" : "Loading"}: ${count}. You can close this tab, and it carries on.`;
  const summary = summaryOf(objects, isDry);
  return [
    state === "stopped" ? total && `Stopped after ${count}.` : !summary && "Found no photo to add.",
    summary && `${summary}.`,
    cleared && `Empty cells ${isDry ? "would clear" : "cleared"} ${counted(cleared, "value")}.`,
    moved && `${counted(moved, "photo")} ${isDry ? "would move" : "moved"} to another object.`,
    passed_over && `${counted(passed_over, "other file")} passed over.`,
    isDry && "Nothing has changed yet.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {Record<string, (() => unknown) | false | 0 | "" | null>} actions the first of several stands out */
function offer(actions) {
  const offered = Object.entries(actions).flatMap(([text, act]) => (act ? [{ text, act }] : []));
  const place = byId("import-actions");
  if (place.textContent === offered.map(({ text }) => text).join("")) return; // keeps the focus
  const buttons = offered.map(({ text, act }, at) =>
    make(
      at || offered.length === 1 ? "button" : "button.primary",
      { onclick: () => attempt(act) },
      text,
    ),
  );
  fill(place, buttons);
}

async function discard() {
  work.abort();
  await request(`v1/imports/${shown}`, { method: "DELETE" });
  await listImports();
}

const chooseFolder = () =>
  pickFiles({ webkitdirectory: true }, (files) => importFiles(withPaths(files)));

/** Where the search view is not shown, a drop is an import. @param {DragEvent} event */
function takesDrops(event) {
  const isOver = [importView.element, byId("catalog-view"), byId("empty")].some(
    ({ hidden }) => !hidden,
  );
  const isEditing = byId("editor").hasAttribute("open");
  return (
    isOver && !isEditing && session.role === "admin" && event.dataTransfer?.types.includes("Files")
  );
}

byId("import-folder").onclick = chooseFolder;
byId("import").onclick = byId("import-first").onclick = () => location.assign("#import");
byId("import-files").onclick = () =>
  pickFiles({ ...PHOTOS, accept: `${PHOTOS.accept},${SHEETS.accept}` }, (files) =>
    importFiles(withPaths(files)),
  );
byId("import-choose-sheet").onclick = () => pickFiles(SHEETS, ([sheet]) => run(true, sheet));
form.onchange = () => run(true);
form.oninput = () => offer({ Check: () => run(true), "Cancel the import": discard });
form.onsubmit = (event) => event.preventDefault();
document.addEventListener("dragover", (event) => {
  if (!takesDrops(event)) return;
  event.preventDefault();
  start.classList.add("receiving");
});
document.addEventListener("dragleave", () => start.classList.remove("receiving"));
document.addEventListener("drop", (event) => {
  start.classList.remove("receiving");
  if (!event.dataTransfer || !takesDrops(event)) return;
  event.preventDefault();
  const [first, second] = event.dataTransfer.files;
  const isSheet =
    !second && SHEETS.accept.split(",").some((end) => first?.name.toLowerCase().endsWith(end));
  if (isSheet && !importView.element.hidden && !panel.hidden && !form.hidden) run(true, first);
  else importFiles(filesIn(event.dataTransfer));
});
addEventListener("beforeunload", (event) => isUploading && event.preventDefault());
