// The page's one search client.

import { Client } from "../bestfirst.js";
import { visitor } from "./api.js";

// The page's policy lets no script's address through unchecked, and a worker is such a script.
/** @type {any} */ (globalThis).trustedTypes?.createPolicy("default", {
  createScriptURL: (/** @type {string} */ url) =>
    new URL(url, location.href).origin === location.origin ? url : null,
});

/** @type {Client | undefined} */
let current;
/** @type {string | undefined} */
let token;

/** It connects on first use, and again when the key has changed. */
export function client() {
  if (!current || token !== sessionStorage.token) {
    current?.close();
    token = sessionStorage.token;
    current = new Client(new URL(".", location.href), { token, visitor });
  }
  return current;
}
