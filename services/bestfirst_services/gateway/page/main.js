// Shows the view that the address names and the caller may see.

import { catalogView, loadTags } from "./catalog.js";
import { byId, fill } from "./dom.js";
import { liveView } from "./live.js";
import { searchView } from "./search.js";
import { keepSessionFresh, refreshSession, session } from "./session.js";
import { shareView } from "./share.js";

const emptyView = { element: byId("empty") };
let current = null;

function chosen() {
  const isAdmin = session.role === "admin";
  if (!session.role || session.isSigningIn) return [null, null];
  if (location.hash === "#live") return ["#live", liveView];
  if (location.hash === "#catalog" && isAdmin) return ["#catalog", catalogView];
  if (location.hash === "#guide" && isAdmin) return ["#guide", shareView];
  return ["#search", session.objects === 0 ? emptyView : searchView];
}

function route() {
  const [hash, view] = chosen();
  byId("guide-link").hidden = session.role !== "admin";
  byId("catalog-link").hidden = byId("add-first").hidden = session.role !== "admin";
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === hash ? "page" : null;
  const hintsAtAdding = view === catalogView && session.objects === 0;
  if (view !== current) {
    current?.hide?.();
    view?.show?.();
    current = view;
  }
  for (const { element } of [searchView, liveView, shareView, catalogView, emptyView]) {
    element.hidden = element !== (hintsAtAdding ? emptyView : view)?.element;
  }
}

addEventListener("hashchange", route);
session.addEventListener("change", route);
await refreshSession();
keepSessionFresh();
const address = new URL(".", location).href.replace(/\/$/, "");
fill(
  byId("add-command"),
  `bestfirst add MY-PHOTOS --catalog ${address}${session.key ? " --key FILE" : ""}`,
);
if (session.role === "admin") await loadTags();
