// Messages at the foot of the window, where they are seen however far the page is scrolled.

import { byId, make } from "./dom.js";
import { refreshSession } from "./session.js";

const NEWS_MS = 8000;
const MOST_SHOWN = 4;

/**
 * News goes by itself. A warning or an error stays until it is dismissed.
 * @param {"news" | "warning" | "error"} kind
 * @param {...(Node | string | false | undefined)} content
 */
export function toast(kind, ...content) {
  const toasts = byId("toasts");
  const dismiss = () => note.remove();
  const close = make("button.remove", { ariaLabel: "Dismiss", onclick: dismiss }, "×");
  const note = make(`li.toast.is-${kind}`, {}, ...content, close);
  for (const old of toasts.children) {
    if (old.matches(".is-news") || old.textContent === note.textContent) old.remove();
  }
  if (kind !== "news" && toasts.children.length >= MOST_SHOWN) toasts.firstElementChild?.remove();
  toasts.append(note);
  if (kind === "news") setTimeout(dismiss, NEWS_MS);
}

/** @param {string[]} warnings */
export function warnOf(warnings) {
  if (!warnings.length) return;
  toast("warning", make("div", {}, ...warnings.map((warning) => make("p", {}, warning))));
}

/**
 * Runs a job, and shows why it failed if it does.
 * @param {() => unknown} job
 * @param {(message: string) => unknown} [show]
 */
export async function attempt(job, show = (message) => toast("error", make("p", {}, message))) {
  try {
    await job();
  } catch (thrown) {
    const error = /** @type {Error & {status?: number}} */ (thrown);
    if (error.status === 401) await refreshSession();
    else if (error.name !== "AbortError") show(error.message);
  }
}
