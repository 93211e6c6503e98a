// The live view: the newest queries, in a column for each source.

import { follow } from "./api.js";
import { asBytes, byId, counted, fill, make } from "./dom.js";
import { session } from "./session.js";
import { thumbnail } from "./thumbnails.js";

const MOST_SOURCES = 24;
const MOST_QUERIES = 8; // of one source
const LOOK_BACK_MS = 120_000;
const DRAW_MS = 100;
const WORDS = { match: "Match", no_match: "No match", searching: "Searching", cancelled: "Cancelled", failed: "Failed" };

const sources = new Map(); // name -> Map(query id -> its newest update), oldest first
const rows = new WeakMap();
let following, drawing;

export const liveView = {
  element: byId("live-view"),
  show() {
    byId("live-scope").textContent = session.role === "admin" ? "Everyone's, by source" : "Your own, by source";
    following = new AbortController();
    const lastId = `${session.serverTime - LOOK_BACK_MS}-0`; // the feed's ids are times
    follow("v1/events", { signal: following.signal, lastId }, note);
  },
  hide() {
    following.abort();
    sources.clear();
    draw();
  },
};

function note(update) {
  const queries = sources.get(update.source) ?? new Map();
  sources.delete(update.source);
  keep(sources, update.source, queries, MOST_SOURCES);
  keep(queries, update.query_id, update, MOST_QUERIES);
  drawing ??= setTimeout(draw, DRAW_MS);
}

function keep(table, key, value, most) {
  table.set(key, value);
  if (table.size > most) table.delete(table.keys().next().value);
}

function draw() {
  drawing = null;
  const byName = [...sources].sort(([one], [other]) => (one ?? "").localeCompare(other ?? ""));
  const columns = byName.map(([name, queries]) => {
    const list = make("ol", {}, [...queries.values()].reverse().map(rowOf));
    return make("section.card", {}, make("h2", {}, name ?? "No source"), list);
  });
  fill(byId("sources"), columns);
  byId("live-hint").hidden = columns.length > 0;
}

function rowOf(update) {
  if (!rows.has(update)) {
    const leader = update.verdict === "searching" ? update.ranking[0]?.object : update.object;
    const name = leader ?? update.error ?? (update.verdict === "no_match" ? "Not in the catalog" : "…");
    const time = new Date(1000 * update.time).toLocaleTimeString([], { hourCycle: "h23" });
    const cost = [time, asBytes(update.bytes_sent), counted(update.features_sent, "feature")].join(" · ");
    const badge = make(`span.badge.${update.verdict}`, {}, WORDS[update.verdict]);
    const picture = leader ? thumbnail(leader) : make("span.thumbnail");
    rows.set(update, make("li", {}, picture, make("span.name", {}, name), badge, make("small", {}, cost)));
  }
  return rows.get(update);
}
