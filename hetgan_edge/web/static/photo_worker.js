// Holds the photo and its result, so that the page's own thread never touches pixels.

import { benchmark, denoise } from "./denoiser.js";
import { fillHidden } from "./hidden.js";
import { decode, encode, enlarged, isGrey, isOpaque, makeGrey, makeOpaque } from "./photo.js";
import { serve } from "./remote.js";
import { blend } from "./strength.js";

/** @import { Progress } from "./remote.js" */
/** @import { Strength } from "./strength.js" */
/** @import { Card } from "./card.js" */

/** @type {ImageData} */
let noisy;
/** @type {ImageData} */
let denoised;
let opaque = true;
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
   * @param {{file: Blob, card: Card}} options
   */
  async open({ file, card }) {
    noisy = denoised = await decode(file, card.scale);
    opaque = isOpaque(noisy);
    if (!opaque && card.channels < 4) fillHidden(noisy);
    return { width: noisy.width, height: noisy.height, opaque };
  },

  /**
   * @param {{card: Card, sigma: number}} options
   * @param {Progress} progress
   */
  async denoise({ card, sigma }, progress) {
    const target = enlarged(noisy, card.scale);
    const timing = await denoise(noisy, target, sigma, startJob(card, progress));
    if (card.restores && isGrey(noisy)) makeGrey(target);
    if (opaque && card.outputChannels === 4) makeOpaque(target);
    denoised = target;
    return timing;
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
