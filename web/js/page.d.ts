/** Written by wasm-bindgen. */
export default function start(): Promise<unknown>;
