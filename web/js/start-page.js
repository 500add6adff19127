// Starts the page from the two files whose hashed names trunk has put into index.html.

/** @param {string} id */
const address = (id) => /** @type {HTMLLinkElement} */ (document.getElementById(id)).href;

import(address("page-module")).then((page) =>
  page.default({ module_or_path: address("page-wasm") }),
);
