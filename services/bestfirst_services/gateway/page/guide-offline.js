// The guide's service worker. It keeps the guide's files, so that it opens without the network.
// The gateway puts their paths and a digest before this script, so a new release replaces them.

const worker = /** @type {any} */ (self);
/** @type {{paths: string[], digest: string}} */
const { paths, digest } = worker.guideFiles;
const PREFIX = `${worker.registration.scope} `;
const cacheName = PREFIX + digest;

worker.oninstall = (/** @type {any} */ event) =>
  event.waitUntil(caches.open(cacheName).then((cache) => cache.addAll(paths)));

worker.onactivate = (/** @type {any} */ event) => event.waitUntil(dropOtherReleases());

worker.onfetch = (/** @type {any} */ event) => {
  if (!event.request.url.startsWith(worker.registration.scope)) return;
  const kept = caches.match(event.request, { cacheName, ignoreSearch: true, ignoreVary: true });
  event.respondWith(kept.then((response) => response ?? fetch(event.request)));
};

async function dropOtherReleases() {
  for (const name of await caches.keys()) {
    if (name.startsWith(PREFIX) && name !== cacheName) await caches.delete(name);
  }
}
