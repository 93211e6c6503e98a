// The photos of failed searches, each beside the objects that it came nearest to.

import { request, requestJson } from "./api.js";
import { byId, counted, fill, make } from "./dom.js";
import { listObjects, post, titleOf } from "./objects.js";
import { session } from "./session.js";
import { picture, thumbnail } from "./thumbnails.js";
import { attempt, toast, warnOf } from "./toasts.js";

/**
 * @typedef {{id: string, title: string | null}} Candidate
 * @typedef {{id: string, time: number, verdict: string, candidates: Candidate[]}} Miss
 */

const PAGE = 12;
const CHOICES = 4;

const [list, more] = [byId("misses"), byId("more-misses")];

let total = 0;

/**
 * @param {AbortSignal} signal
 * @param {number} [before] Go on with those before this time.
 */
export async function showMisses(signal, before) {
  const query = `limit=${PAGE}${before ? `&before=${before}` : ""}`;
  /** @type {{misses: Miss[], next: number | null, total: number}} */
  const page = await requestJson(`v1/misses?${query}`, { signal });
  if (!before) fill(list);
  list.append(...page.misses.map(cardOf));
  more.hidden = page.next === null;
  more.onclick = () => attempt(() => showMisses(signal, page.next ?? undefined));
  showTotal(page.total);
}

/** @param {number} count */
function showTotal(count) {
  total = count;
  const days = session.keeps_misses;
  const kept = days
    ? `Each is kept for ${counted(days, "day")}.`
    : "This server keeps no new ones.";
  const none = days
    ? "None is waiting. The photos of failed searches appear here if they were uploaded, or sent from the guide."
    : "This server keeps no photos of searches. Start it with --keep-misses DAYS to see here what was not recognised.";
  const some = `${counted(total, "photo")}. Choose the object that one shows, and the photo becomes a view of it. ${kept}`;
  fill(byId("misses-advice"), total ? some : none);
}

/** @param {Miss} miss */
function cardOf({ id, time, verdict, candidates }) {
  const path = `v1/misses/${id}`;

  /** @param {() => Promise<unknown>} job */
  const settle = async (job) => {
    card.inert = true;
    await attempt(async () => {
      await job();
      card.remove();
      showTotal(total - 1);
    });
    card.inert = false;
  };

  /** @param {Candidate} candidate */
  const choiceOf = ({ id: object, title }) => {
    const add = async () => {
      const { warnings } = await (await post(path, { object })).json();
      toast("news", make("p", {}, `Added the photo to ${title ?? object}.`));
      warnOf(warnings);
    };
    const properties = {
      ariaLabel: `Add it to ${object}`,
      title: object,
      onclick: () => settle(add),
    };
    const name = make("span.name", {}, title ?? object);
    return make(
      "button.card",
      properties,
      thumbnail(object),
      name,
      make("small", {}, "Add it to this"),
    );
  };

  const choices = make("div.candidates", {}, candidates.map(choiceOf));
  const find = make("input", {
    type: "search",
    placeholder: "Find another object",
    ariaLabel: "Find another object",
  });
  let finding = new AbortController();
  find.oninput = () =>
    attempt(async () => {
      finding.abort();
      finding = new AbortController();
      if (!find.value.trim()) return fill(choices, candidates.map(choiceOf));
      const { objects } = await listObjects({ q: find.value }, CHOICES, finding.signal);
      const found = objects.map(({ id, metadata }) =>
        choiceOf({ id, title: titleOf(metadata) || null }),
      );
      return fill(
        choices,
        found.length ? found : make("p.advice", {}, "No object has those words."),
      );
    });

  const when = new Date(1000 * time).toLocaleString("en", {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const about = `${verdict === "ambiguous" ? "Ambiguous" : "Not recognised"} · ${when}`;
  const discard = make(
    "button",
    { onclick: () => settle(() => request(path, { method: "DELETE" })) },
    "Discard",
  );
  const card = make(
    "li.card.miss",
    {},
    make("figure", {}, picture(path, id), make("small", {}, about)),
    make("div", {}, choices, make("div.actions", {}, find, discard)),
  );
  return card;
}
