// Cutting an image into tiles whose results join into exactly the whole-image result.

/** @import { Card } from "./card.js" */

/**
 * Along one axis: a tile of `size` begins at `start`, and is kept from `from` up to `to`.
 * @typedef {{start: number, size: number, from: number, to: number}} Span
 */

/** @typedef {{data: Uint8ClampedArray, width: number, height: number}} Rgba */
/** @typedef {{row: Span, column: Span, first: number}} Place `first` is its first channel. */
/** @typedef {{pixels: Uint8Array, height: number, width: number, sigma: number}} Tile */

/**
 * @param {number} length
 * @param {number} stride
 */
export const roundUp = (length, stride) => Math.ceil(length / stride) * stride;

/**
 * The tiles that `workers` finish soonest, within `area` pixels each if the model allows that.
 * @param {{width: number, height: number}} image
 * @param {Card} card
 * @param {number} area
 * @param {number} workers
 */
export function plan({ width, height }, card, area, workers) {
  const { stride, halo } = card;
  let [rows, columns] = [planAxis(height, card.height, card), planAxis(width, card.width, card)];
  const most = Math.max(area, (4 * halo + stride) ** 2);
  for (let down = 1, least = Infinity; card.sizes && card.exact && down <= 64; down++) {
    const tall = equalSide(height, down, card);
    for (let across = 1; across <= 256; across++) {
      const wide = equalSide(width, across, card);
      const time = Math.ceil((down * across) / workers) * tall * wide;
      if (tall * wide > most || time >= least) continue;
      [least, rows, columns] = [time, planAxis(height, tall, card), planAxis(width, wide, card)];
    }
  }
  return rows.flatMap((row) => columns.map((column) => ({ row, column })));
}

/**
 * The least side at which `count` tiles cover `length`.
 * @param {number} length
 * @param {number} count
 * @param {Card} card
 */
function equalSide(length, count, { stride, halo }) {
  const padded = roundUp(length, stride);
  return Math.min(roundUp(Math.max((padded - 2 * halo) / count, 1), stride) + 2 * halo, padded);
}

/**
 * @param {number} length
 * @param {number} tile
 * @param {Card} card
 * @returns {Span[]}
 */
function planAxis(length, tile, { stride, halo, sizes }) {
  const padded = Math.max(roundUp(length, stride), sizes ? 0 : tile);
  const size = Math.min(tile, padded);
  const spans = [];
  for (let from = 0; from < length;) {
    const start = Math.min(Math.max(from - halo, 0), padded - size);
    const to = start + size === padded ? length : start + size - halo;
    spans.push({ start, size, from, to });
    from = to;
  }
  return spans;
}

/**
 * @param {number} index
 * @param {number} period
 * @param {number} turn
 */
const fold = (index, period, turn) => Math.min(index % period, turn - (index % period));

/** @typedef {(index: number, length: number) => number} Fill Which pixel stands there, or -1. */

/** @satisfies {Record<string, Fill>} */
const FILLS = {
  symmetric: (index, length) => fold(index, 2 * length, 2 * length - 1),
  reflect: (index, length) => (length > 1 ? fold(index, 2 * length - 2, 2 * length - 2) : 0),
  replicate: (index, length) => Math.min(index, length - 1),
  zeros: (index, length) => (index < length ? index : -1),
};

/**
 * A tile's channels, interleaved, filled in past the image's bottom and right edges.
 * @param {Rgba} image
 * @param {Place} place
 * @param {Card} card
 */
export function cut({ data, width, height }, { row, column, first }, { fill, channels }) {
  const pixels = new Uint8Array(row.size * column.size * channels);
  const source = FILLS[fill];
  const across = Int32Array.from({ length: column.size }, (_, x) =>
    source(column.start + x, width),
  );
  for (let down = 0; down < row.size; down++) {
    const y = source(row.start + down, height);
    for (let x = 0, i = down * column.size * channels; x < column.size; x++, i += channels) {
      if (y < 0 || across[x] < 0) continue;
      const from = (y * width + across[x]) * 4 + first;
      for (let c = 0; c < channels; c++) pixels[i + c] = data[from + c];
    }
  }
  return { pixels, height: row.size, width: column.size };
}

/**
 * The reverse of `cut`, for the model's output, without the halo.
 * @param {Rgba} image
 * @param {Place} place
 * @param {Card} card
 * @param {Uint8ClampedArray} tile
 */
export function paste({ data, width }, { row, column, first }, { scale, outputChannels }, tile) {
  const [left, right] = [column.from * scale, column.to * scale];
  for (let y = row.from * scale; y < row.to * scale; y++) {
    const line = (y - row.start * scale) * column.size * scale;
    let i = (line + left - column.start * scale) * outputChannels;
    for (let x = left, to = (y * width + x) * 4 + first; x < right; x++, to += 4) {
      for (let c = 0; c < outputChannels; c++) data[to + c] = tile[i++];
    }
  }
}

/**
 * A noisy ramp, on which the model is tried and timed.
 * @param {Card} card
 * @param {number} height
 * @param {number} width
 * @returns {Tile}
 */
export function testTile({ channels, sigma }, height, width) {
  const pixels = new Uint8Array(height * width * channels);
  for (let i = 0; i < pixels.length; i++)
    pixels[i] = (190 * i) / pixels.length + 64 * Math.random();
  return { pixels, height, width, sigma: sigma?.most ?? 0 };
}
