// Shows the view that the address names and the caller may see.

import { catalogView, loadTags } from "./catalog.js";
import { byId, fill } from "./dom.js";
import { importView } from "./import.js";
import { liveView } from "./live.js";
import { reviewView } from "./review.js";
import { searchView } from "./search.js";
import { keepSessionFresh, refreshSession, session } from "./session.js";
import { shareView } from "./share.js";

/** @typedef {{element: HTMLElement, show?: () => unknown, hide?: () => unknown}} View */

/** @type {View} */
const emptyView = { element: byId("empty") };
/** @type {Map<string, View>} */
const FOR_ADMINS = new Map([
  ["#catalog", catalogView],
  ["#import", importView],
  ["#review", reviewView],
  ["#guide", shareView],
]);
/** @type {View | undefined} */
let current;

/** @returns {[string?, View?]} the link to mark, and the view */
function chosen() {
  const { hash } = location;
  if (!session.role || session.isSigningIn) return [];
  if (hash === "#live") return [hash, liveView];
  if (session.role === "admin" && FOR_ADMINS.has(hash)) {
    return [hash === "#import" ? "#catalog" : hash, FOR_ADMINS.get(hash)];
  }
  return ["#search", session.objects === 0 ? emptyView : searchView];
}

function route() {
  const [hash, view] = chosen();
  for (const part of document.querySelectorAll("[data-admin]")) {
    part.toggleAttribute("hidden", session.role !== "admin");
  }
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === hash ? "page" : null;
  }
  const hintsAtAdding = view === catalogView && session.objects === 0;
  if (view !== current) {
    current?.hide?.();
    view?.show?.();
    current = view;
  }
  for (const { element } of [searchView, liveView, emptyView, ...FOR_ADMINS.values()]) {
    element.hidden = element !== (hintsAtAdding ? emptyView : view)?.element;
  }
}

addEventListener("hashchange", route);
session.addEventListener("change", route);
await refreshSession();
keepSessionFresh();
const address = new URL(".", location.href).href.replace(/\/$/, "");
fill(
  byId("add-command"),
  `bestfirst add MY-PHOTOS --catalog ${address}${session.key ? " --key FILE" : ""}`,
);
if (session.role === "admin") await loadTags();
