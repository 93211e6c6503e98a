// The Review view: what people searched for, what was missed, and which objects are at risk.

import { requestJson } from "./api.js";
import { showAudit } from "./audit.js";
import { byId, counted, fill, make } from "./dom.js";
import { closeEditor, edit } from "./editor.js";
import { showMisses } from "./misses.js";
import { thumbnail } from "./thumbnails.js";
import { attempt } from "./toasts.js";

/**
 * @typedef {{day: string, verdicts: Record<string, number>}} Day
 * @typedef {{id: string, title: string | null, count: number}} Found
 */

const VERDICTS = {
  match: "Recognised",
  ambiguous: "Ambiguous",
  no_match: "Not recognised",
  failed: "Failed",
};

const period = /** @type {HTMLSelectElement} */ (byId("period"));

let visit = new AbortController();
/** The day whose searches are shown, or none for the whole period. */
let chosenDay = "";

export const reviewView = {
  element: byId("review-view"),
  show() {
    const { signal } = (visit = new AbortController());
    for (const show of [showSearches, showMisses, showAudit]) attempt(() => show(signal));
  },
  hide() {
    visit.abort();
    closeEditor();
  },
};

/** @param {AbortSignal} signal */
async function showSearches(signal) {
  const query = new URLSearchParams({ days: period.value, ...(chosenDay && { day: chosenDay }) });
  /** @type {{days: Day[], objects: Found[]}} */
  const { days, objects } = await requestJson(`v1/review/searches?${query}`, { signal });
  const counting = days.filter(({ day }) => !chosenDay || day === chosenDay);
  const tiles = Object.entries(VERDICTS).map(([verdict, word]) => {
    const count = sum(counting.map(({ verdicts }) => verdicts[verdict] ?? 0));
    return make(
      `div.is-${verdict}`,
      {},
      make("dt", {}, word),
      make("dd", {}, count.toLocaleString("en")),
    );
  });
  fill(byId("verdicts"), tiles);
  const most = Math.max(1, ...days.map(totalOf));
  const hadFocus = byId("days").contains(document.activeElement);
  fill(
    byId("days"),
    days.map((day) => barOf(day, most)),
  );
  if (hadFocus)
    /** @type {HTMLElement | null} */ (byId("days").querySelector("[aria-pressed=true]"))?.focus();
  const scale = [asDate(days[0].day), `At most ${most.toLocaleString("en")} a day`, "Today"];
  fill(
    byId("days-scale"),
    scale.map((text) => make("small", {}, text)),
  );
  fill(byId("found-title"), chosenDay ? `Most found on ${asDate(chosenDay)}` : "Most found");
  fill(
    byId("found"),
    objects.length ? objects.map(rowOf) : make("li.advice", {}, "Nothing was found then."),
  );
}

/** @param {number[]} counts */
const sum = (counts) => counts.reduce((total, count) => total + count, 0);

/** @param {Day} day */
const totalOf = ({ verdicts }) => sum(Object.values(verdicts));

/** @param {string} day */
const asDate = (day) =>
  new Date(`${day}T12:00`).toLocaleDateString("en", { day: "numeric", month: "short" });

/** @type {(day: Day, most: number) => HTMLElement} */
function barOf({ day, verdicts }, most) {
  const present = Object.entries(VERDICTS).filter(([verdict]) => verdicts[verdict]);
  const parts = present.map(([verdict]) => {
    const part = make(`span.is-${verdict}`);
    part.style.height = `${(100 * verdicts[verdict]) / most}%`;
    return part;
  });
  const counts = present.map(([verdict, word]) => `${verdicts[verdict]} ${word.toLowerCase()}`);
  const title = `${asDate(day)}: ${counts.join(", ") || "no searches"}`;
  const onclick = () => {
    chosenDay = chosenDay === day ? "" : day;
    attempt(() => showSearches(visit.signal));
  };
  const ariaPressed = `${day === chosenDay}`;
  return make(
    "button",
    { title, ariaLabel: title, ariaPressed, onclick, disabled: !parts.length },
    parts,
  );
}

/** @param {Found} found */
function rowOf({ id, title, count }) {
  const name = make("button.link.name", { onclick: () => edit(id) }, title ?? id);
  return make("li", {}, thumbnail(id), name, make("small", {}, counted(count, "time")));
}

period.onchange = () => {
  chosenDay = "";
  attempt(() => showSearches(visit.signal));
};
