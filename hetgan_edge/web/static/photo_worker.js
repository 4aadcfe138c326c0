// Holds the photo and its result, so that the page's own thread never touches pixels.

import { benchmark, denoise } from "./denoiser.js";
import { decode, encode, isGrey, isOpaque, makeGrey } from "./photo.js";
import { serve } from "./remote.js";
import { blend } from "./strength.js";

/** @import { Progress } from "./remote.js" */
/** @import { Strength } from "./strength.js" */
/** @import { Card } from "./tiling.js" */

/** @type {ImageData} */
let noisy;
/** @type {ImageData} */
let denoised;
let running = new AbortController();

/**
 * @param {Card} card
 * @param {Progress} progress
 */
function startJob(card, progress) {
  running = new AbortController();
  return { card, progress, signal: running.signal };
}

export const functions = {
  /**
   * A file that cannot be opened leaves the last photo in place.
   * @param {Blob} file
   */
  async open(file) {
    noisy = denoised = await decode(file);
    return { width: noisy.width, height: noisy.height, opaque: isOpaque(noisy) };
  },

  /**
   * @param {Card} card
   * @param {Progress} progress
   */
  async denoise(card, progress) {
    const { data, width, height, colorSpace } = noisy;
    const target = new ImageData(data.slice(), width, height, { colorSpace });
    const seconds = await denoise(noisy, target, startJob(card, progress));
    if (isGrey(noisy)) makeGrey(target);
    denoised = target;
    return seconds;
  },

  /**
   * @param {Card} card
   * @param {Progress} progress
   */
  benchmark: (card, progress) => benchmark(startJob(card, progress)),

  cancel: () => running.abort(),

  /** @param {Strength} strength */
  picture: (strength) => createImageBitmap(blend(noisy, denoised, strength)),

  /** @param {{strength: Strength, type: string}} options */
  save: ({ strength, type }) => encode(blend(noisy, denoised, strength), type),
};

serve(functions);
