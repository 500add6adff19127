/**
 * Times SBP in the web app's worker. The messages are those of web/src/message.rs.
 * @param {{question: string, options: string[]}[]} questions
 * @returns {Promise<{milliseconds: number, values: number[]}[]>}
 */
export default async function time(questions) {
  const site = await (await fetch("./site.json")).json();
  const worker = new Worker("./start-worker.js", { type: "module" });
  await reply(worker, (message) => String(message) === "Listening");
  worker.postMessage(JSON.stringify({ Load: { site, device: "cpu" } }));
  await reply(worker, (message) => message.Status?.Ready);
  const spec = { method: "sbp", template: "list", framing: {}, keep_order: false, seed: 0 };
  const passes = [];
  for (const { question, options } of questions) {
    const started = performance.now();
    worker.postMessage(JSON.stringify({ Work: { spec, questions: [{ question, options }] } }));
    const result = await reply(worker, (message) => message.Done?.[1]);
    if (!result.Ok) throw new Error(result.Err);
    passes.push({
      milliseconds: performance.now() - started,
      values: result.Ok[0][0].scores.scores,
    });
  }
  return passes;
}

/**
 * @typedef {object} Reply
 * @property {{Ready?: unknown, Failed?: string}} [Status]
 * @property {{cause: string}} [Broken]
 * @property {[unknown, {Ok?: [{scores: {scores: number[]}}[], unknown], Err?: string}]} [Done]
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
      const failure = message.Status?.Failed ?? message.Broken?.cause;
      if (failure) reject(new Error(failure));
    };
  });
}
