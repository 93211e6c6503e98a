// The verdict, its cost and the ranking.

import { asBytes, byId, counted, fill, make } from "./dom.js";
import { inWords, nameOf } from "./metadata.js";
import { thumbnail } from "./thumbnails.js";

/** @import { Found, Update } from "../bestfirst.js" */
/** @typedef {{object?: string | null, label: string, choose: () => void}} Choice */

const FULL_BAR = 30; // a score that is well past sure, so that a stranger's bars stay short
const SLIDE_MS = 250;
/** @type {Record<string, string>} */
const BADGES = { match: "Match", ambiguous: "Your choice" };
const [verdict, caption, choices] = ["verdict", "caption", "choices"].map(byId);
const [facts, costs, ranking, steps] = ["facts", "costs", "ranking", "steps"].map(byId);

/** @type {Map<string, HTMLElement>} The ranking's rows, by object. */
let rows = new Map();

/** @param {string} kind @param {string} title @param {string | null} [text]
 * @param {Choice[]} offered What the user can do about it. */
export function showMessage(kind, title, text, offered = []) {
  showVerdict(kind, title, text);
  showChoices(offered);
  showRanking({ ranking: [], object: null });
  for (const part of [facts, costs, steps]) fill(part);
}

/** @param {Update} update @param {(found: Found) => void} mark Draws an object on the photo. */
export function showUpdate(update, mark) {
  const { verdict: kind, objects, tag } = update;
  const choiceOf = (/** @type {Found} */ found) => ({
    object: found.object,
    label: [...new Set([nameOf(found), found.object])].join(" · "),
    choose() {
      showVerdict("ambiguous", found.object ?? "", aboutMatch(found), found.view);
      showFacts(found);
      mark(found);
    },
  });
  showChoices(kind === "ambiguous" ? objects.map(choiceOf) : []);
  if (kind === "match") {
    const copies = update.ties.length ? ` Fits as well: ${update.ties.join(", ")}.` : "";
    const sure = update.confidence ? `${asPercent(update.confidence)} sure. ` : "";
    const text = `${sure}${aboutMatch(update)}${copies}`;
    showVerdict(kind, update.object ?? "", text, update.view);
  } else if (kind === "ambiguous") {
    showVerdict(kind, `One of these ${objects.length}`, "Nothing in view tells them apart.");
  } else if (kind === "no_match") {
    const text = update.ranking.length
      ? "Nothing fits well enough. These came nearest."
      : "Nothing resembles it.";
    showVerdict(kind, tag ? `Not under the tag “${tag}”` : "Not in the catalog", text);
  } else {
    showVerdict(kind, kind === "searching" ? "Searching…" : "Stopped", update.error);
  }
  showFacts(update);
  showRanking(update);
  mark(kind === "ambiguous" ? objects[0] : update);
}

/** @param {Update} update @param {number} bytes All that left this device.
 * @param {string} how They left. */
export function showCosts(update, bytes, how) {
  const figures = [
    pair("Sent", asBytes(bytes)),
    pair("Features", String(update.features_sent)),
    pair("Search time", `${Math.round(update.elapsed_ms)} ms`),
  ];
  fill(costs, make("dl", {}, figures), make("small", {}, how));
}

/** A button for each batch, to see the ranking as it stood then. @param {Update[]} updates */
export function showSteps(updates) {
  // A patch of pixels is answered too, and adds no features.
  const byCount = new Map(updates.map((update) => [update.features_sent, update]));
  const buttons = [...byCount].map(([count, update], n) => {
    const button = make("button", { ariaPressed: n === byCount.size - 1 }, String(count));
    button.ariaLabel = `After ${counted(count, "feature")}`;
    button.onclick = () => {
      press(button);
      showRanking(update);
    };
    return button;
  });
  fill(steps, buttons.length > 1 && ["After ", buttons, " features"]);
}

/** Never 100%, which no search can promise. @param {number} share */
const asPercent = (share) => (share > 0.99 ? "Over 99%" : `${Math.floor(100 * share)}%`);

/** @param {Found} found */
function aboutMatch({ view, shape, mirrored }) {
  const seen = shape === "unknown" ? "" : ` Seen to be ${shape}.`;
  return `Matches the photo ${view}${mirrored ? ", mirrored" : ""}.${seen}`;
}

/** @param {string} name @param {string} value */
const pair = (name, value) => make("div", {}, make("dt", {}, name), make("dd", {}, value));

/** @param {Found} found */
function showFacts({ metadata }) {
  const pairs = Object.entries(metadata).map(([name, value]) => pair(name, inWords(value)));
  fill(facts, pairs);
}

/** @param {Choice[]} offered */
function showChoices(offered) {
  const buttons = offered.map(({ object, label, choose }) => {
    const button = make("button", {}, object && thumbnail(object), label);
    button.onclick = () => {
      press(button);
      choose();
    };
    return button;
  });
  fill(choices, buttons);
}

/** @param {HTMLElement} button */
function press(button) {
  for (const one of button.parentElement?.children ?? []) one.ariaPressed = String(one === button);
}

/** A camera repeats its verdict, which a screen reader should not.
 * @param {string} kind @param {string} title @param {string | null} [text]
 * @param {string | null} [view] The photo of the object that `title` names. */
function showVerdict(kind, title, text, view) {
  const state = JSON.stringify([kind, title, text]);
  if (verdict.dataset.state === state) return;
  Object.assign(verdict.dataset, { kind, state });
  const badge = view && make(`span.badge.${kind}`, {}, BADGES[kind]);
  const words = make("div", {}, badge, make("strong", {}, title), make("p", {}, text));
  fill(verdict, view && thumbnail(title, view), words);
  fill(caption, kind !== "idle" && title);
}

/** @param {Pick<Update, "ranking" | "object">} update */
function showRanking(update) {
  const tops = new Map([...rows.values()].map((row) => [row, row.offsetTop]));
  const full = Math.max(FULL_BAR, ...update.ranking.map(({ score }) => score));
  rows = new Map(update.ranking.map(({ object }) => [object, rows.get(object) ?? newRow(object)]));
  fill(ranking, [...rows.values()]);
  byId("ranking-title").hidden = !rows.size;
  for (const [n, row] of [...rows.values()].entries()) {
    const { object, score } = update.ranking[n];
    slide(row, (tops.get(row) ?? row.offsetTop) - row.offsetTop);
    row.classList.toggle("match", object === update.object);
    row.style.setProperty("--share", `${(100 * Math.max(score, 0)) / full}%`);
    row.children[2].textContent = score.toFixed(1);
  }
}

/** @param {string} object */
function newRow(object) {
  const [name, meter] = [make("span.name", {}, object), make("span.meter", {}, make("span"))];
  return make("li", {}, thumbnail(object), name, make("span.score"), meter);
}

/** @param {HTMLElement} row @param {number} distance */
function slide(row, distance) {
  if (!distance || matchMedia("(prefers-reduced-motion)").matches) return;
  const translate = [`0 ${distance}px`, "0 0"];
  row.animate({ translate }, { duration: SLIDE_MS, easing: "ease-out" });
}
