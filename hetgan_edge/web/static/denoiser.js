// Denoising an image, and timing the model, with tiles shared among a few workers.

import { Remote } from "./remote.js";
import { cut, paste, planAxis, roundUp } from "./tiling.js";

/** @import { Progress } from "./remote.js" */
/** @import { Card, Rgba } from "./tiling.js" */
/** @typedef {Remote<typeof import("./model_worker.js").functions>} Model */
/** @typedef {{card: Card, signal: AbortSignal, progress: Progress}} Job */

// More than four would reach a phone's slow cores, and each holds a tile's activations.
const THREADS = Math.min(navigator.hardwareConcurrency || 1, 4);
const BENCHMARK_SIDE = 512;
const BENCHMARK_RUNS = 3;

/** @type {ArrayBuffer[] | undefined} */
let downloads;

/**
 * A file from the page's folder. It is revalidated, so that a new card never meets an old model.
 * @param {string} name
 * @param {AbortSignal} [signal]
 */
export async function download(name, signal) {
  const response = await fetch(new URL(name, import.meta.url), { cache: "no-cache", signal });
  if (!response.ok) throw new Error(`The server gave error ${response.status} for ${name}.`);
  return response;
}

/**
 * The workers last only as long as `work`, since WebAssembly never gives memory back.
 * @template Result
 * @param {number} count
 * @param {Job} job
 * @param {(models: Model[]) => Promise<Result>} work
 */
async function withModels(count, { card, signal, progress }, work) {
  progress("Loading the model");
  downloads ??= await Promise.all(
    ["model.onnx", "ort.wasm"].map(async (name) => (await download(name, signal)).arrayBuffer()),
  );
  signal.throwIfAborted();
  const [onnx, wasm] = downloads;
  /** @type {Model[]} */
  const models = Array.from({ length: count }, () => new Remote("model_worker.js"));
  const end = () => models.forEach((model) => model.end(signal.reason ?? new Error("Ended")));
  signal.addEventListener("abort", end);
  try {
    await Promise.all(models.map((model) => model.call("load", { card, onnx, wasm })));
    return await work(models);
  } finally {
    end();
  }
}

/**
 * Fills the colour channels of `target`, which is of the same size.
 * @param {Rgba} noisy
 * @param {Rgba} target
 * @param {Job} job
 * @returns {Promise<number>} The seconds that it took, once the model was loaded.
 */
export function denoise(noisy, target, job) {
  // A grey model takes red, green and blue in turn.
  const passes = job.card.channels === 3 ? [[0, 1, 2]] : [[0], [1], [2]];
  const tiles = planAxis(noisy.height, job.card).flatMap((row) =>
    planAxis(noisy.width, job.card).flatMap((column) =>
      passes.map((channels) => ({ row, column, channels })),
    ),
  );
  return withModels(Math.min(THREADS, tiles.length), job, async (models) => {
    const [started, queue] = [performance.now(), tiles.values()];
    let done = 0;
    job.progress("Denoising");
    await Promise.all(
      models.map(async (model) => {
        for (const { row, column, channels } of queue) {
          const pixels = cut(noisy, row, column, channels, job.card);
          const tile = await model.call("run", { pixels, height: row.size, width: column.size });
          paste(target, row, column, channels, tile);
          job.progress("Denoising", ++done / tiles.length);
        }
      }),
    );
    return (performance.now() - started) / 1000;
  });
}

/**
 * Every thread runs a tile of noise at once. Halos are not counted, as in `hetgan-edge bench`.
 * @param {Job} job
 */
export function benchmark(job) {
  const side = Math.min(job.card.tile, roundUp(BENCHMARK_SIDE, job.card.stride));
  const pixels = new Uint8Array(side * side * job.card.channels).map(() => Math.random() * 256);
  return withModels(THREADS, job, async (models) => {
    const times = [];
    for (let run = 0; run <= BENCHMARK_RUNS; run++) {
      job.progress("Timing", run / (BENCHMARK_RUNS + 1));
      const started = performance.now();
      await Promise.all(
        models.map((model) => model.call("run", { pixels, height: side, width: side })),
      );
      // The first run warms up.
      if (run > 0) times.push(performance.now() - started);
    }
    const median = times.sort((first, second) => first - second)[BENCHMARK_RUNS >> 1];
    return { msPerMegapixel: median / ((THREADS * side * side) / 1e6), threads: THREADS, side };
  });
}
