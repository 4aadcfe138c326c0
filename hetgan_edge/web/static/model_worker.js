// One copy of the model, on one thread.

import * as ort from "./ort.js";
import { serve } from "./remote.js";

/** @import { Card } from "./tiling.js" */

/** @type {{card: Card, session: ort.InferenceSession}} */
let model;

export const functions = {
  /** @param {{card: Card, onnx: ArrayBuffer, wasm: ArrayBuffer}} files */
  async load({ card, onnx, wasm }) {
    // The runtime's own threads need headers that most static hosts cannot send.
    Object.assign(ort.env.wasm, { wasmBinary: wasm, numThreads: 1 });
    model = { card, session: await ort.InferenceSession.create(onnx, { logSeverityLevel: 3 }) };
  },

  /** @param {{pixels: Uint8Array, height: number, width: number}} tile */
  async run({ pixels, height, width }) {
    const integer = model.card.onnx_type === "uint8";
    const values = integer ? pixels : new Float32Array(pixels).map((level) => level / 255);
    const noisy = new ort.Tensor(values, [1, height, width, model.card.channels]);
    const { data } = (await model.session.run({ noisy })).denoised;
    if (data.length !== pixels.length)
      throw new Error("The model's output does not match its card.");
    if (data instanceof Uint8Array) return data;
    const floats = /** @type {Float32Array} */ (data);
    if (!floats.every(Number.isFinite)) throw new Error("The model gives NaN or infinite pixels.");
    return new Uint8ClampedArray(floats.map((value) => value * 255));
  },
};

serve(functions);
