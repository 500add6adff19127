// The service worker. The page keeps the copy that this answers from: see src/page/offline.rs.

const scope = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

// A path with such a name always has the same content.
const CONTENT_NAME = /\/[0-9a-f]{16}[./]/;
// How long the host may take to answer, where the copy could answer in its place.
const PATIENCE_MILLISECONDS = 3000;
// After a failure the copy answers at once for this long, so that a visit waits only once.
const RESPITE_MILLISECONDS = 10000;
let failedAt = -Infinity;

scope.addEventListener("install", () => scope.skipWaiting());
scope.addEventListener("activate", (event) => event.waitUntil(scope.clients.claim()));

scope.addEventListener("fetch", (event) => {
  const { request } = event;
  // Weights have a cache of their own.
  if (request.url.startsWith(scope.registration.scope) && request.cache !== "no-store") {
    event.respondWith(answer(request));
  }
});

/** @param {Request} request */
async function answer(request) {
  const address = new URL(request.url);
  const path = address.pathname.replace(/\/index\.html$/, "/");
  const within = path.slice(new URL(scope.registration.scope).pathname.length - 1);
  const kept = await caches.match(path, { ignoreVary: true }).catch(() => undefined);
  if (!kept) return fetch(request);
  if (CONTENT_NAME.test(within) || Date.now() - failedAt < RESPITE_MILLISECONDS) return kept;

  /** @type {Promise<undefined>} */
  const timeout = new Promise((resolve) => setTimeout(resolve, PATIENCE_MILLISECONDS));
  const fresh = await Promise.race([whole(request), timeout]).catch(() => undefined);
  if (fresh) return fresh;
  failedAt = Date.now();
  return kept;
}

/**
 * The host's current answer, once all of it has arrived, or nothing if the host is in trouble.
 * @param {Request} request
 */
async function whole({ url, redirect }) {
  const response = await fetch(url, { cache: "no-cache", redirect });
  if (response.status >= 500 || response.status === 429) return undefined;
  await response.clone().arrayBuffer();
  return response;
}
