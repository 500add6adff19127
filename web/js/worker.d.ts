// The type of the module that wasm-bindgen writes beside start-worker.js.
export default function start(): Promise<unknown>;
