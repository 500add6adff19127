/**
 * Times SBP in the web app's worker. The messages are those of web/src/message.rs.
 * @param {{question: string, options: string[]}[]} questions
 * @returns {Promise<{milliseconds: number, values: number[]}[]>}
 */
export default async function time(questions) {
  const worker = new Worker("./worker_loader.js?device=cpu");
  await reply(worker, (message) => message.Status?.Ready);
  const setting = { method: "sbp", uses_adapter: false, keep_order: false };
  const passes = [];
  for (const { question, options } of questions) {
    const started = performance.now();
    worker.postMessage(JSON.stringify({ question: { question, options }, setting }));
    const outcome = await reply(worker, (message) => message.Answered?.[1]);
    if (!outcome.Ok) throw new Error(outcome.Err);
    passes.push({ milliseconds: performance.now() - started, values: outcome.Ok.scores.scores });
  }
  return passes;
}

/**
 * @typedef {object} Reply
 * @property {{Ready?: unknown, Failed?: string}} [Status]
 * @property {[unknown, {Ok?: {scores: {scores: number[]}}, Err?: string}]} [Answered]
 */

/**
 * Waits for the first message in which `pick` finds something.
 * @template T
 * @param {Worker} worker
 * @param {(message: Reply) => T | undefined} pick
 * @returns {Promise<T>}
 */
function reply(worker, pick) {
  return new Promise((resolve, reject) => {
    worker.onerror = (event) => reject(new Error(event.message ?? "the worker did not start"));
    worker.onmessage = (event) => {
      /** @type {Reply} */
      const message = JSON.parse(event.data);
      const found = pick(message);
      if (found) resolve(found);
      if (message.Status?.Failed) reject(new Error(message.Status.Failed));
    };
  });
}
