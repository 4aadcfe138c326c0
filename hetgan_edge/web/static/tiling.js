// Cutting an image into tiles whose results join into exactly the whole-image result.

/**
 * @typedef {object} Card The keys of model.json that the page uses.
 * @property {string} name
 * @property {string} precision
 * @property {1 | 3} channels
 * @property {"uint8" | "float32"} onnx_type
 * @property {number} tile
 * @property {number} stride
 * @property {number} halo
 * @property {keyof typeof FILLS} [fill]
 */

/**
 * Along one axis: a tile of `size` begins at `start`, and is kept from `from` up to `to`.
 * @typedef {{start: number, size: number, from: number, to: number}} Span
 */

/** @typedef {{data: Uint8ClampedArray, width: number, height: number}} Rgba */

/**
 * @param {number} length
 * @param {number} stride
 */
export const roundUp = (length, stride) => Math.ceil(length / stride) * stride;

/**
 * The smallest equal tiles that are no more numerous than tiles of the card's size.
 * @param {number} length
 * @param {Card} card
 * @returns {Span[]}
 */
export function planAxis(length, { tile, stride, halo }) {
  const padded = roundUp(length, stride);
  if (padded <= tile) return [{ start: 0, size: padded, from: 0, to: length }];
  const count = Math.ceil((padded - 2 * halo) / (tile - 2 * halo));
  const size = roundUp((padded - 2 * halo) / count, stride) + 2 * halo;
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
 * Some of a tile's channels, interleaved, filled in past the image's bottom and right edges.
 * @param {Rgba} image
 * @param {Span} row
 * @param {Span} column
 * @param {number[]} channels
 * @param {Card} card
 */
export function cut({ data, width, height }, row, column, channels, { fill = "symmetric" }) {
  const tile = new Uint8Array(row.size * column.size * channels.length);
  const source = FILLS[fill];
  const across = Int32Array.from({ length: column.size }, (_, x) =>
    source(column.start + x, width),
  );
  for (let down = 0, i = 0; down < row.size; down++) {
    const y = source(row.start + down, height);
    for (const x of across) {
      for (const channel of channels)
        tile[i++] = x < 0 || y < 0 ? 0 : data[(y * width + x) * 4 + channel];
    }
  }
  return tile;
}

/**
 * The reverse of `cut`, without the halo.
 * @param {Rgba} image
 * @param {Span} row
 * @param {Span} column
 * @param {number[]} channels
 * @param {Uint8Array | Uint8ClampedArray} tile
 */
export function paste({ data, width }, row, column, channels, tile) {
  for (let y = row.from; y < row.to; y++) {
    let i = ((y - row.start) * column.size + column.from - column.start) * channels.length;
    for (let x = column.from; x < column.to; x++) {
      for (const channel of channels) data[(y * width + x) * 4 + channel] = tile[i++];
    }
  }
}
