import start from "./worker.js";

// A rejected promise would not reach the page; an error does.
start().catch(reportError);
