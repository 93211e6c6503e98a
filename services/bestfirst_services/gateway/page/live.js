// The live view: the newest queries, in a column for each source.

import { client } from "./client.js";
import { asBytes, byId, counted, fill, make } from "./dom.js";
import { refreshSession, session } from "./session.js";
import { thumbnail } from "./thumbnails.js";

/** @import { Update } from "../bestfirst.js" */

const MOST_SOURCES = 24;
const MOST_QUERIES = 8; // of one source
const LOOK_BACK_MS = 120_000;
const DRAW_MS = 100;
const WORDS = {
  match: "Match",
  ambiguous: "Ambiguous",
  no_match: "No match",
  searching: "Searching",
  cancelled: "Cancelled",
  failed: "Failed",
};

/** @type {Map<string | null, Map<string, Update>>} Each query's newest update, oldest first. */
const sources = new Map();
/** @type {WeakMap<Update, HTMLElement>} */
const rows = new WeakMap();
let following = new AbortController();
let isDrawDue = false;

export const liveView = {
  element: byId("live-view"),
  show() {
    byId("live-scope").textContent =
      session.role === "admin" ? "Everyone's, by source" : "Your own, by source";
    following = new AbortController();
    follow(following.signal);
  },
  hide() {
    following.abort();
    sources.clear();
    draw();
  },
};

/** Over a WebSocket, since event streams would use up a browser's six connections to a host.
 * @param {AbortSignal} signal */
async function follow(signal) {
  try {
    for await (const update of client().watch({ age: LOOK_BACK_MS, signal })) note(update);
  } catch (error) {
    if (signal.aborted) return;
    fill(byId("live-scope"), /** @type {Error} */ (error).message);
    await refreshSession();
  }
}

/** @param {Update} update */
function note(update) {
  const queries = sources.get(update.source) ?? new Map();
  sources.delete(update.source);
  keep(sources, update.source, queries, MOST_SOURCES);
  keep(queries, update.query_id, update, MOST_QUERIES);
  if (!isDrawDue) setTimeout(draw, DRAW_MS);
  isDrawDue = true;
}

/** @type {<K, V>(table: Map<K, V>, key: K, value: V, most: number) => void} */
function keep(table, key, value, most) {
  table.set(key, value);
  if (table.size > most) table.delete([...table.keys()][0]);
}

function draw() {
  isDrawDue = false;
  const byName = [...sources].sort(([one], [other]) => (one ?? "").localeCompare(other ?? ""));
  const columns = byName.map(([name, queries]) => {
    const list = make("ol", {}, [...queries.values()].reverse().map(rowOf));
    return make("section.card", {}, make("h2", {}, name ?? "No source"), list);
  });
  fill(byId("sources"), columns);
  byId("live-hint").hidden = columns.length > 0;
}

/** @param {Update} update */
function rowOf(update) {
  if (!rows.has(update)) {
    const leader = update.verdict === "searching" ? update.ranking[0]?.object : update.object;
    const nothing = update.tag ? `Not under “${update.tag}”` : "Not in the catalog";
    const otherwise = update.ties.join(" or ") || (update.verdict === "no_match" ? nothing : "…");
    const name = leader ?? update.error ?? otherwise;
    const time = new Date(1000 * update.time).toLocaleTimeString([], { hourCycle: "h23" });
    const cost = [time, asBytes(update.bytes_sent), counted(update.features_sent, "feature")].join(
      " · ",
    );
    const badge = make(`span.badge.${update.verdict}`, {}, WORDS[update.verdict]);
    const picture = leader ? thumbnail(leader) : make("span.thumbnail");
    rows.set(
      update,
      make("li", {}, picture, make("span.name", {}, name), badge, make("small", {}, cost)),
    );
  }
  return rows.get(update);
}
