// Denoising an image, and timing the model, with tiles shared among the workers.

import { dismiss, openPool } from "./pool.js";
import { cut, paste, plan, testTile } from "./tiling.js";

/** @import { Job } from "./pool.js" */
/** @import { Rgba } from "./tiling.js" */

// In all the workers' tiles together. Each pixel takes up to 200 bytes in our models.
const PIXELS_AT_ONCE = 0.8e6;
const PHOTO = { width: 4000, height: 3000 };
const BENCHMARK_RUNS = 3;

/**
 * A tile that has begun cannot be stopped, but nothing need wait for it.
 * @template Result
 * @param {Promise<Result>} work
 * @param {AbortSignal} signal
 * @returns {Promise<Result>}
 */
function unlessCancelled(work, signal) {
  return new Promise((resolve, reject) => {
    if (signal.aborted) reject(signal.reason);
    signal.addEventListener("abort", () => reject(signal.reason));
    work.then(resolve, reject);
  });
}

/**
 * Fills `target`, which is the card's scale times as large. It goes on without a worker that fails.
 * @param {Rgba} noisy
 * @param {Rgba} target
 * @param {number} sigma For a model that is told the noise.
 * @param {Job} job
 * @returns {Promise<{seconds: number, onGpu: boolean}>} The time is from when the model was loaded.
 */
export async function denoise(noisy, target, sigma, job) {
  const { card, signal, progress } = job;
  const { models, onGpu } = await openPool(job);
  // A grey model takes red, green and blue in turn.
  const firsts = card.channels === 1 ? [0, 1, 2] : [0];
  const queue = plan(noisy, card, PIXELS_AT_ONCE / models.length, models.length).flatMap((place) =>
    firsts.map((first) => ({ ...place, first })),
  );
  const [started, total] = [performance.now(), queue.length];
  let [working, done] = [models, 0];
  /** @type {unknown} */
  let failure;
  signal.throwIfAborted();
  progress("Denoising");
  /** @param {import("./pool.js").Model} model */
  async function work(model) {
    for (let place; !signal.aborted && (place = queue.shift());) {
      try {
        paste(target, place, card, await model.call("run", { ...cut(noisy, place, card), sigma }));
      } catch (error) {
        dismiss(model, (failure = error));
        working = working.filter((other) => other !== model);
        return queue.push(place);
      }
      if (!signal.aborted) progress("Denoising", ++done / total);
    }
  }
  while (queue.length && working.length) {
    await unlessCancelled(Promise.all(working.map(work)), signal);
  }
  if (queue.length && onGpu) return denoise(noisy, target, sigma, job);
  if (queue.length) throw failure;
  return { seconds: (performance.now() - started) / 1000, onGpu };
}

/**
 * How long a 12 MP photo would take, from the time in which every worker runs one of its tiles.
 * @param {Job} job
 */
export async function benchmark(job) {
  const { card, signal, progress } = job;
  const { models, onGpu } = await openPool(job);
  const places = plan(PHOTO, card, PIXELS_AT_ONCE / models.length, models.length);
  const tile = testTile(card, places[0].row.size, places[0].column.size);
  const times = [];
  for (let run = 0; run <= BENCHMARK_RUNS; run++) {
    progress("Timing", run / (BENCHMARK_RUNS + 1));
    const started = performance.now();
    await unlessCancelled(Promise.all(models.map((model) => model.call("run", tile))), signal);
    // The first run warms up.
    if (run > 0) times.push(performance.now() - started);
  }
  const median = times.sort((first, second) => first - second)[BENCHMARK_RUNS >> 1];
  const rounds = Math.ceil((places.length * (card.channels === 1 ? 3 : 1)) / models.length);
  return { seconds: (rounds * median) / 1000, threads: models.length, onGpu };
}
