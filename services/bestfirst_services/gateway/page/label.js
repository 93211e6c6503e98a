// The guide's sheet: an object's label, a choice between objects, or a miss.

import { postPhotos, requestJson } from "./api.js";
import { client } from "./client.js";
import { byId, fill, make } from "./dom.js";
import { fieldOf, inWords, nameOf } from "./metadata.js";

/** @import { Found, Update } from "../bestfirst.js" */
/** @import { Children } from "./dom.js" */

const PROSE = ["text", "description"];
const SHOWN_APART = ["title", "audio", "url", ...PROSE];
const PICTURE_RETRY_MS = 3000;

export const sheet = /** @type {HTMLDialogElement} */ (byId("sheet"));
const content = byId("content");

sheet.addEventListener("close", () => sheet.open || fill(content)); // which stops its audio
byId("close").onclick = () => sheet.close();
sheet.onclick = ({ target }) => target === sheet && sheet.close();

/** @param {Update} result A match, or an ambiguous verdict. */
export function showResult(result) {
  if (result.verdict === "match") showLabel(result);
  else showChoice(result.objects);
}

/** The photo leaves the phone only if the visitor sends it.
 * @param {() => Promise<Blob>} photo @param {string | null} tag */
export async function showMiss(photo, tag) {
  const advice = make("p", {}, "Move closer, so that the object fills the picture, and try again.");
  show("Not recognised", advice);
  const status = await requestJson("v1/status").catch(() => null);
  if (!status?.keeps_misses) return;
  const days = status.keeps_misses === 1 ? "a day" : `${status.keeps_misses} days`;
  const note = make(
    "small",
    { role: "status" },
    `It helps them improve the guide. They keep it for up to ${days}.`,
  );
  const button = make("button", {}, "Send this photo to the staff");
  button.onclick = async () => {
    button.disabled = true;
    try {
      await postPhotos("v1/misses", [await photo()], { tag: tag ?? "" });
      button.remove();
      fill(note, "The photo was sent. Thank you.");
    } catch {
      button.disabled = false;
      fill(note, "The photo could not be sent. Try again in a moment.");
    }
  };
  advice.after(button, note);
}

/** @param {Found[]} objects */
function showChoice(objects) {
  const names = objects.map(nameOf);
  const buttons = objects.map((found, n) => {
    const isShared = names.some((name, other) => name === names[n] && other !== n);
    const words = make("span", {}, names[n], isShared && make("small", {}, found.object));
    const back = make("button", { onclick: () => showChoice(objects) }, "Choose another");
    return make(
      "button.choice",
      { onclick: () => showLabel(found, back) },
      pictureOf(found),
      words,
    );
  });
  show("Which one is it?", buttons);
}

/** @param {Found} found @param {HTMLElement} [last] */
function showLabel(found, last) {
  const field = (/** @type {string} */ name) => fieldOf(found.metadata, name);
  const [audio, url] = [webAddress(field("audio")), webAddress(field("url"))];
  const facts = Object.entries(found.metadata)
    .filter(([name, value]) => !SHOWN_APART.includes(name.toLowerCase()) && inWords(value))
    .map(([name, value]) => [make("dt", {}, name), make("dd", {}, inWords(value))]);
  const link = { href: url?.href, target: "_blank", rel: "noopener noreferrer" };
  show(
    nameOf(found),
    pictureOf(found),
    audio && make("audio", { src: audio.href, controls: true, preload: "none" }),
    PROSE.map((name) => field(name) && make("p", { dir: "auto" }, field(name))),
    facts.length > 0 && make("dl", {}, facts),
    url && make("a", link, `More at ${url.hostname}`),
    last,
  );
}

/** @param {string} title @param {Children[]} parts */
function show(title, ...parts) {
  const heading = make("h1", { id: "title", tabIndex: -1, dir: "auto" }, title);
  fill(content, heading, ...parts);
  if (!sheet.open) sheet.showModal();
  heading.focus();
}

/** Null for any other scheme, such as `javascript:`. @param {string} text */
const webAddress = (text) =>
  /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : null;

/** It comes when the link allows. @param {Found} found */
function pictureOf({ object }) {
  const image = make("img", { alt: "", onload: () => URL.revokeObjectURL(image.src) });
  async function load() {
    try {
      image.src = URL.createObjectURL(await client().thumbnail(object ?? ""));
    } catch {
      setTimeout(() => image.isConnected && load(), PICTURE_RETRY_MS);
    }
  }
  load();
  return image;
}
