// The verdict, its cost and the ranking.

import { asBytes, asText, byId, counted, fill, make } from "./dom.js";
import { thumbnail } from "./thumbnails.js";

const FULL_BAR = 30; // a score that is well past sure, so that a stranger's bars stay short
const SLIDE_MS = 250;
const [verdict, facts, costs, ranking, steps] = ["verdict", "facts", "costs", "ranking", "steps"].map(byId);

export function showMessage(kind, title, text) {
  showVerdict(kind, title, text);
  for (const part of [facts, costs, ranking, steps]) fill(part);
  byId("ranking-title").hidden = true;
}

export function showUpdate(update) {
  if (update.verdict === "match") {
    const ties = update.ties.length ? ` Fits as well: ${update.ties.join(", ")}.` : "";
    const shape = update.shape === "unknown" ? "" : ` Seen to be ${update.shape}.`;
    const text = `Matches the photo ${update.view}.${shape}${ties}`;
    showVerdict("match", update.object, text, update.view);
  } else if (update.verdict === "no_match") {
    const text = update.ranking.length ? "Nothing fits well enough. These came nearest." : "Nothing resembles it.";
    showVerdict("no_match", "Not in the catalog", text);
  } else {
    showVerdict(update.verdict, update.verdict === "searching" ? "Searching…" : "Stopped", update.error);
  }
  fill(facts, Object.entries(update.metadata).map(([name, value]) => pair(name, asText(value))));
  fill(
    costs,
    pair("Query size", asBytes(update.bytes_sent)),
    pair("Features", String(update.features_sent)),
    pair("Search time", `${Math.round(update.elapsed_ms)} ms`),
  );
  showRanking(update);
}

/** A button for each batch, to see the ranking as it stood then. */
export function showSteps(updates) {
  const buttons = updates.map((update) => make("button", {}, String(update.features_sent)));
  const press = (chosen) => buttons.forEach((button, n) => (button.ariaPressed = n === chosen));
  buttons.forEach((button, n) => {
    button.ariaLabel = `After ${counted(updates[n].features_sent, "feature")}`;
    button.onclick = () => (press(n), showRanking(updates[n]));
  });
  press(buttons.length - 1);
  fill(steps, buttons.length > 1 && [make("span", {}, "After"), buttons, make("span", {}, "features")]);
}

const pair = (name, value) => make("div", {}, make("dt", {}, name), make("dd", {}, value));

// A camera repeats its verdict, which a screen reader should not.
function showVerdict(kind, title, text, view) {
  const state = JSON.stringify([kind, title, text]);
  if (verdict.dataset.state === state) return;
  Object.assign(verdict.dataset, { kind, state });
  const label = kind === "match" && make("span.badge.match", {}, "Match");
  const words = make("div", {}, label, make("strong", {}, title), make("p", {}, text));
  fill(verdict, view && thumbnail(title, view), words);
}

function showRanking(update) {
  const before = new Map([...ranking.children].map((row) => [row.dataset.object, [row, row.offsetTop]]));
  const rows = update.ranking.map(({ object }) => before.get(object)?.[0] ?? newRow(object));
  fill(ranking, rows);
  byId("ranking-title").hidden = !rows.length;
  const full = Math.max(FULL_BAR, ...update.ranking.map(({ score }) => score));
  update.ranking.forEach(({ object, score }, n) => {
    const row = rows[n];
    slide(row, (before.get(object)?.[1] ?? row.offsetTop) - row.offsetTop);
    row.classList.toggle("match", object === update.object);
    row.querySelector(".score").textContent = score.toFixed(1);
    row.querySelector(".meter span").style.width = `${(100 * Math.max(score, 0)) / full}%`;
  });
}

function newRow(object) {
  const meter = make("span.meter", {}, make("span"));
  const row = make("li", {}, thumbnail(object), make("span.name", {}, object), make("span.score"), meter);
  row.dataset.object = object;
  return row;
}

function slide(row, distance) {
  if (!distance || matchMedia("(prefers-reduced-motion)").matches) return;
  row.animate({ translate: [`0 ${distance}px`, "0 0"] }, { duration: SLIDE_MS, easing: "ease-out" });
}
