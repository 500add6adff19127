// The service worker. The page keeps the copy that this answers from: see src/page/offline.rs.

const scope = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

scope.addEventListener("install", () => scope.skipWaiting());
scope.addEventListener("activate", (event) => event.waitUntil(scope.clients.claim()));

scope.addEventListener("fetch", (event) => {
  const { request } = event;
  // Weights have a cache of their own.
  if (request.url.startsWith(scope.registration.scope) && request.cache !== "no-store") {
    const kept = async () =>
      (await caches.match(request, { ignoreSearch: true })) ?? Response.error();
    event.respondWith(fetch(request).catch(kept));
  }
});
