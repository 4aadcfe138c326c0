// One copy of the model, on one thread or on the GPU.

import * as litert from "./litert.js";
import { provide } from "./loader.js";
import { serve } from "./remote.js";
import { roundUp, testTile } from "./tiling.js";

/** @import { Card } from "./card.js" */
/** @import { Tile } from "./tiling.js" */
/** @typedef {"wasm" | "webgpu"} Accelerator */

// In levels, as a root mean square. A GPU runs an int8 model in floating point, so never 0.
const LARGEST_DIFFERENCE = 2;
const TEST_SIDE = 128;

/** @type {{card: Card, file: ArrayBuffer}} */
let model;
/** @type {{key: string, compiled: litert.CompiledModel} | undefined} */
let last;
/** @type {Accelerator} */
let accelerator = "wasm";
// Kept between tiles, since a worker's garbage is collected late.
let values = new Float32Array();

/** @param {Tile} tile */
function resized({ height, width }) {
  const { card, file } = model;
  const numbers = new Int32Array(file.slice(0), 0, file.byteLength >> 2);
  for (const [index, taller, wider] of card.sizes ?? []) {
    numbers[index] +=
      (taller * (height - card.height) + wider * (width - card.width)) / card.stride;
  }
  return new Uint8Array(numbers.buffer);
}

/**
 * @param {Tile} tile
 * @param {Accelerator} wanted
 */
async function compiledFor(tile, wanted) {
  const key = [tile.height, tile.width, wanted].join();
  if (last?.key !== key) {
    last?.compiled.delete();
    last = undefined;
    last = { key, compiled: await litert.loadAndCompile(resized(tile), { accelerator: wanted }) };
  }
  if (last.compiled.options.accelerator !== wanted) throw new Error("It takes only some layers.");
  return last.compiled;
}

/**
 * @param {Tile} tile
 * @param {Accelerator} wanted
 */
async function runOn(tile, wanted) {
  const { card } = model;
  const { pixels, height, width, sigma } = tile;
  const compiled = await compiledFor(tile, wanted);
  if (values.length !== pixels.length) values = new Float32Array(pixels.length);
  for (let i = 0; i < pixels.length; i++) values[i] = pixels[i] / 255;
  const tensors = [new litert.Tensor(values, [1, height, width, card.channels])];
  if (card.sigma) tensors.push(new litert.Tensor(Float32Array.of(sigma / 255), [1, 1, 1, 1]));
  try {
    const named = compiled.getInputDetails().map(({ name }) => tensors[Number(name === "sigma")]);
    const outputs = await compiled.run(named);
    tensors.push(...outputs);
    const floats = await outputs[0].data();
    if (floats.length !== height * width * card.scale ** 2 * card.outputChannels) {
      throw new Error("The model's output does not match its card.");
    }
    const result = new Uint8ClampedArray(floats.length);
    let sum = 0;
    for (let i = 0; i < floats.length; i++) sum += result[i] = Math.fround(floats[i] * 255);
    if (!Number.isFinite(sum)) throw new Error("The model gives NaN or infinite pixels.");
    return result;
  } finally {
    for (const tensor of tensors) if (!tensor.deleted) tensor.delete();
  }
}

export const functions = {
  /** @param {{card: Card, file: ArrayBuffer, build: string, wasm: ArrayBuffer}} files */
  async load({ card, file, build, wasm }) {
    provide(wasm);
    await litert.loadLiteRt(new URL(`${build}.js`, import.meta.url).href);
    model = { card, file };
    // So that a damaged file fails now, and is downloaded again.
    await compiledFor(smallTile(), "wasm");
  },

  /** Moves to the GPU, if that takes the whole model and agrees with the CPU on a test tile. */
  async tryGpu() {
    if (!litert.getWebGpuDevice()) return false;
    const tile = smallTile();
    const expected = await runOn(tile, "wasm");
    const actual = await runOn(tile, "webgpu").catch(() => undefined);
    const squares = actual?.reduce((sum, level, i) => sum + (level - expected[i]) ** 2, 0);
    const agrees = Math.sqrt((squares ?? Infinity) / expected.length) <= LARGEST_DIFFERENCE;
    if (agrees) accelerator = "webgpu";
    return agrees;
  },

  /** @param {Tile} tile */
  run: (tile) => runOn(tile, accelerator),
};

function smallTile() {
  const { card } = model;
  const side = roundUp(TEST_SIDE, card.stride);
  return card.sizes ? testTile(card, side, side) : testTile(card, card.height, card.width);
}

serve(functions);
