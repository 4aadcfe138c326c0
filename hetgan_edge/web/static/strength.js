// The blend of `hetgan-edge denoise --strength --chroma-strength`, in the same integers.

/** @typedef {{luma: number, chroma: number}} Strength Each is from 0 to 1. */

/**
 * @param {ImageData} noisy
 * @param {ImageData} denoised
 * @param {Strength} strength
 */
export function blend(noisy, denoised, strength) {
  // No whole percentage falls on a tie, where this would round unlike Python.
  const luma = Math.round(128 * strength.luma);
  const chroma = Math.round(128 * strength.chroma);
  if (luma === 128 && chroma === 128) return denoised;
  const [before, after, blended] = [noisy.data, denoised.data, noisy.data.slice()];
  for (let i = 0; i < before.length; i += 4) {
    const red = after[i] - before[i];
    const green = after[i + 1] - before[i + 1];
    const blue = after[i + 2] - before[i + 2];
    const shared = (luma - chroma) * ((77 * red + 150 * green + 29 * blue + 128) >> 8) + 64;
    blended[i] += (chroma * red + shared) >> 7;
    blended[i + 1] += (chroma * green + shared) >> 7;
    blended[i + 2] += (chroma * blue + shared) >> 7;
  }
  return new ImageData(blended, noisy.width, noisy.height, { colorSpace: noisy.colorSpace });
}
