// Who we are to the server, how it is doing, and signing in.

import { Refusal, requestJson } from "./api.js";
import { byId, counted, fill, pause, pickFiles } from "./dom.js";

const REFRESH_MS = { ready: 20_000, waiting: 1000 };

const form = /** @type {HTMLFormElement} */ (byId("sign-in"));
const message = /** @type {HTMLElement} */ (form.querySelector(".error"));
const [tokenInput, pick, skip] = ["token", "pick", "skip"].map(
  (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name)),
);

/** The last `/v1/status`. It sends "change" after each. `role` is null while we are shut out. */
export const session = Object.assign(new EventTarget(), {
  /** @type {"admin" | "search" | "visitor" | null} */
  role: null,
  /** @type {string | null} */
  key: null,
  /** @type {string | null} */
  tag: null,
  /** @type {string[] | null} */
  fields: null,
  /** @type {string[] | null} Null unless visitors may search. */
  public_fields: null,
  /** @type {number | null} */
  objects: null,
  /** @type {string[]} */
  problems: [],
  /** For how many days the server keeps the photos of failed searches. */
  keeps_misses: 0,
  ready: false,
  isSigningIn: false,
});

export async function refreshSession() {
  try {
    Object.assign(session, await requestJson("v1/status"));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.status === 401) shutOut(error);
    else if (error.status !== 429)
      Object.assign(session, { ready: false, problems: [error.message] });
  }
  show();
}

/** @param {Refusal} error */
function shutOut(error) {
  if (sessionStorage.token) fill(message, error.message);
  delete sessionStorage.token;
  Object.assign(session, { role: null, key: null, problems: [], isSigningIn: true });
}

function show() {
  const { role, key, ready, objects, problems, isSigningIn } = session;
  form.hidden = !isSigningIn;
  skip.hidden = role !== "visitor";
  byId("account").hidden = isSigningIn || !(key || role === "visitor");
  fill(byId("account"), key ? `Sign out ${key}` : "Sign in");
  const isUp = ready || objects === 0;
  fill(byId("state"), role && (isUp ? counted(objects ?? 0, "object") : "Not ready"));
  byId("state").classList.toggle("down", !isUp);
  fill(byId("notice"), problems.join(" ")).hidden = !problems.length || objects === 0;
  session.dispatchEvent(new Event("change"));
}

/** Takes a token, or the text of a key file. @param {string} text */
async function signIn(text) {
  const token = text.match(/"token":\s*"(\w+)"/)?.[1] ?? text.trim();
  if (!/^\w+$/.test(token)) return fill(message, "That is neither a token nor a key file.");
  sessionStorage.token = token;
  await refreshSession();
  if (session.key) location.reload();
}

/** @param {boolean} isSigningIn */
function setSigningIn(isSigningIn) {
  session.isSigningIn = isSigningIn;
  show();
  tokenInput.focus();
}

form.onsubmit = (event) => {
  event.preventDefault();
  signIn(tokenInput.value);
};
pick.onclick = () => pickFiles({}, async ([file]) => signIn(await file.slice(0, 4096).text()));
skip.onclick = () => setSigningIn(false);
byId("account").onclick = () => {
  if (!session.key) return setSigningIn(true);
  sessionStorage.clear();
  location.reload();
};

export async function keepSessionFresh() {
  for (;;) {
    await pause(session.role && !session.ready ? REFRESH_MS.waiting : REFRESH_MS.ready);
    if (!document.hidden) await refreshSession();
  }
}
