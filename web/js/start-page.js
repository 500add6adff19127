// Starts the page from the two files that index.html names. This file keeps its address in every
// publication, so that it still runs when a cached index.html names files that are gone.

/** @param {string} id */
const link = (id) => /** @type {HTMLLinkElement} */ (document.getElementById(id));

async function reloadIfOutdated() {
  const response = await fetch(location.pathname, { cache: "no-cache" });
  const current = response.ok ? await response.text() : "";
  const own = link("page-module").getAttribute("href") ?? "";
  if (current.includes("page-module") && !current.includes(own)) location.reload();
}

// Without a network, the page that is here is the one to run.
reloadIfOutdated().catch(() => {});
import(link("page-module").href).then((page) =>
  page.default({ module_or_path: link("page-wasm").href }),
);
