// The Guide view: the QR code that leads visitors to /guide, and what would keep them out.

import { request } from "./api.js";
import { byId, fill, make } from "./dom.js";
import { session } from "./session.js";

const tagInput = /** @type {HTMLInputElement} */ (byId("guide-tag"));
const link = /** @type {HTMLAnchorElement} */ (byId("guide-address"));

export const shareView = { element: byId("guide-view"), show };

async function show() {
  const address = new URL("guide", location.href);
  const tag = tagInput.value.trim() || session.tag;
  if (tag) address.searchParams.set("tag", tag);
  link.href = link.textContent = address.href;
  fill(byId("guide-advice"), advice());
  const code = await drawn(address.href).catch((error) => make("p.error", {}, error.message));
  if (link.href === address.href) fill(byId("qr-code"), code);
}

/** @param {string} address */
async function drawn(address) {
  const response = await request(`v1/qr-code?${new URLSearchParams({ address })}`);
  return make("img", {
    alt: "The guide's QR code",
    src: URL.createObjectURL(await response.blob()),
  });
}

function advice() {
  const { key, public_fields: fields } = session;
  const isLocal = /^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname);
  const notice = (/** @type {string} */ text) => make("p.notice", {}, text);
  const more = "Name others, such as text, audio and url, with --public-field.";
  return [
    isLocal &&
      notice(
        "This address works only on this computer. For phones, serve with keys and TLS, and open this page at that address.",
      ),
    key &&
      !fields &&
      notice("Visitors are turned away: the server was started without --public-search."),
    fields && make("small", {}, `Visitors see these fields: ${fields.join(", ")}. ${more}`),
  ];
}

tagInput.onchange = show;
