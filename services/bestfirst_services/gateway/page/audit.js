// The objects that are hard to recognise, duplicates or easily confused.

import { requestJson } from "./api.js";
import { byId, counted, fill, make, pause } from "./dom.js";
import { edit } from "./editor.js";
import { LongList } from "./long-list.js";
import { post } from "./objects.js";
import { thumbnail } from "./thumbnails.js";
import { attempt } from "./toasts.js";

/**
 * @typedef {{id: string, title: string | null}} Named
 * @typedef {{kind: keyof typeof KINDS, objects: Named[]}} Finding
 * @typedef {object} Report
 * @property {number | null} time
 * @property {Finding[]} findings
 * @property {{done: number, total: number} | null} running
 * @property {string | null} error
 */

const FOLLOW_MS = 700;
const KINDS = {
  hard: ["Hard to recognise", "Add photos that are closer, sharper or show more of their detail."],
  duplicate: ["Duplicates", "These have the same photo. Keep one of them, or correct the photo."],
  confusable: [
    "Easily confused",
    "If they are one object, keep one. Otherwise add photos of what tells them apart.",
  ],
};

const start = /** @type {HTMLButtonElement} */ (byId("audit-start"));
const bar = /** @type {HTMLProgressElement} */ (byId("audit-progress"));

/** @param {AbortSignal} signal */
export async function showAudit(signal) {
  start.onclick = () =>
    attempt(async () => {
      await post("v1/review/audit", {});
      await showAudit(signal);
    });
  for (;;) {
    /** @type {Report} */
    const { time, findings, running, error } = await requestJson("v1/review/audit", { signal });
    fill(start, time ? "Check again" : "Check the catalog").disabled = Boolean(running);
    Object.assign(bar, { hidden: !running, value: running?.done ?? 0, max: running?.total || 1 });
    fill(byId("audit-error"), error);
    if (!running) return showFindings(time, findings);
    const count = `${running.done.toLocaleString("en")} of ${counted(running.total, "object")}`;
    fill(byId("audit-advice"), `Checked ${count}. You can close this tab, and it carries on.`);
    fill(byId("findings"));
    await pause(FOLLOW_MS);
  }
}

/** @type {(time: number | null, findings: Finding[]) => void} */
function showFindings(time, findings) {
  const when =
    time && new Date(1000 * time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  const result = `Checked on ${when}${findings.length ? "." : ": every object was recognised, and told from the others."}`;
  const offer =
    "Search the catalog with its own photos, altered as a visitor's would be, to find the objects that may be missed or mistaken.";
  fill(byId("audit-advice"), time ? result : offer);
  const lists = Object.entries(KINDS).map(([kind, [title, advice]]) => {
    const list = new LongList(title, true, advice);
    list.add(findings.filter((one) => one.kind === kind).map((one) => () => rowOf(one)));
    return list.element;
  });
  fill(byId("findings"), lists);
}

/** @param {Finding} finding */
function rowOf({ objects }) {
  const cards = objects.map(({ id, title }) => {
    const text = make(
      "span",
      {},
      make("span.name", {}, id),
      title && make("small.name", {}, title),
    );
    return make("button.link.object", { onclick: () => edit(id) }, thumbnail(id), text);
  });
  return make("li.group", {}, cards);
}
