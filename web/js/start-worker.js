// Starts the worker.

import("./worker.js")
  .then((worker) => worker.default())
  // A rejected promise would not reach the page; an error does.
  .catch(reportError);
