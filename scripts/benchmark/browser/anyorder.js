// How long the workers get to answer, since their number is not known.
const METER_MILLISECONDS = 3000;

/**
 * Times jobs in the web app's worker. The messages are those of web/src/message.rs.
 * @param {object} plan
 * @param {{device: string, fast: boolean, cores: number}} plan.load
 * @param {{method: string, template: string}} plan.prompt
 * @param {{question: string, options: string[]}[][]} plan.jobs
 * @param {boolean} plan.metered Whether the site has meter.js.
 */
export default async function time({ load, prompt, jobs, metered }) {
  const site = await (await fetch("./site.json")).json();
  /** @type {{url: string}[]} */
  const files = site.offline;
  const start = files.find(({ url }) => url.endsWith("/start-worker.js"))?.url;
  const worker = new Worker(`./${start}`, { type: "module", name: location.href });
  await reply(worker, (message) => String(message) === "Listening");
  worker.postMessage(JSON.stringify({ Load: { site, ...load } }));
  await reply(worker, (message) => message.Status?.Ready);
  const spec = { ...prompt, framing: {}, keep_order: false, seed: 0 };
  const passes = [];
  for (const job of jobs) {
    const questions = job.map(({ question, options }) => ({ question, options }));
    const started = performance.now();
    worker.postMessage(JSON.stringify({ Work: { spec, questions } }));
    const result = await reply(worker, (message) => message.Done?.[1]);
    if (!result.Ok) throw new Error(result.Err);
    passes.push({
      milliseconds: performance.now() - started,
      values: result.Ok[0].flatMap((outcome) => outcome.scores.scores),
    });
  }
  return { passes, workers: metered ? await readMeters() : [] };
}

/** @returns {Promise<{wasm: number, gpu: number}[]>} */
function readMeters() {
  /** @type {{wasm: number, gpu: number}[]} */
  const workers = [];
  const channel = new BroadcastChannel("meter");
  channel.onmessage = ({ data }) => workers.push(data);
  channel.postMessage("measure");
  return new Promise((resolve) => setTimeout(resolve, METER_MILLISECONDS, workers));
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
