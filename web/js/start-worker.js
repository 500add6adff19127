// Starts the worker. trunk does not hash a worker's file names, so the page adds the build's hash as
// a query, and that is handed on to both files.

import(`./worker.js${location.search}`)
  .then((worker) => worker.default({ module_or_path: `worker_bg.wasm${location.search}` }))
  // A rejected promise would not reach the page; an error does.
  .catch(reportError);
