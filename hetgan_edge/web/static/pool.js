// The workers that run the model. They stay, so that later photos need no connection.

import { downloadAll } from "./downloads.js";
import { supportsFeature } from "./litert.js";
import { Remote } from "./remote.js";

/** @import { Card } from "./card.js" */
/** @import { Progress } from "./remote.js" */
/** @typedef {Remote<typeof import("./model_worker.js").functions>} Model */
/** @typedef {{card: Card, signal: AbortSignal, progress: Progress}} Job */
/** @typedef {{models: Model[], onGpu: boolean}} Pool */

// More than four would reach a phone's slow cores, and each holds a tile's activations.
const THREADS = Math.min(navigator.hardwareConcurrency || 1, 4);

/** @type {Pool} */
let pool = { models: [], onGpu: false };
let gpuFailed = false;
/** @type {RequestCache} */
let cache = "no-cache";

/**
 * One worker on the GPU, or else as many on the CPU as will start.
 * @param {Job} job
 */
export async function openPool({ card, signal, progress }) {
  if (pool.models.length) return pool;
  progress("Loading the model");
  const build = `litert_wasm${(await supportsFeature("relaxedSimd")) ? "" : "_compat"}_internal`;
  const [file, wasm] = await downloadAll(
    ["model.tflite", `${build}.wasm`],
    { signal, cache },
    (share) => progress("Loading the model", share),
  );
  /** @type {Model[]} */
  const models = [];
  const start = async () => {
    /** @type {Model} */
    const model = new Remote("model_worker.js");
    await model.call("load", { card, file, build, wasm }).catch((error) => {
      model.end(error);
      throw error;
    });
    models.push(model);
  };
  await start().catch((error) => {
    cache = "reload"; // The browser may have kept a bad copy.
    throw new Error(`The model did not start. ${error.message}`);
  });
  const onGpu = !gpuFailed && (await models[0].call("tryGpu", undefined));
  if (!onGpu) await Promise.allSettled(Array.from({ length: THREADS - 1 }, start));
  return (pool = { models, onGpu });
}

/**
 * Ends a worker that has failed. A GPU that has is not tried again.
 * @param {Model} model
 * @param {unknown} error
 */
export function dismiss(model, error) {
  model.end(error);
  gpuFailed ||= pool.onGpu;
  pool = { ...pool, models: pool.models.filter((other) => other !== model) };
}
