// Fully transparent pixels, which a model must not spread into their neighbours.

const FAR = 2 ** 29;

/**
 * @param {number} place
 * @param {number} edge
 * @param {number} length
 */
const mirrored = (place, edge, length) =>
  Math.max(0, Math.min(2 * edge - place - Math.sign(edge - place), length - 1));

/**
 * Mirrors the visible pixels across their nearest edge, as `hetgan-edge denoise` does.
 * @param {import("./tiling.js").Rgba} image
 */
export function fillHidden({ data, width, height }) {
  /** @type {(x: number, y: number) => boolean} */
  const visible = (x, y) => data[(y * width + x) * 4 + 3] > 0;
  // For each column, the nearest visible rows above and below the present one.
  const [above, below] = [new Int32Array(width).fill(-FAR), new Int32Array(width).fill(-1)];
  const [rows, left] = [new Int32Array(width), new Int32Array(width)];
  for (let y = 0; y < height; y++) {
    /** @type {(x: number, column: number) => number} */
    const steps = (x, column) => Math.abs(x - column) + Math.abs(rows[column] - y);
    for (let x = 0, best = 0; x < width; x++) {
      while (below[x] < y || (below[x] < height && !visible(x, below[x]))) below[x]++;
      if (below[x] === height) below[x] = FAR;
      if (below[x] === y) above[x] = y;
      rows[x] = y - above[x] <= below[x] - y ? above[x] : below[x];
      left[x] = best = steps(x, x) <= steps(x, best) ? x : best;
    }
    for (let x = width - 1, best = x; x >= 0; x--) {
      if (steps(x, x) <= steps(x, best)) best = x;
      let column = steps(x, left[x]) <= steps(x, best) ? left[x] : best;
      let row = rows[column];
      if (visible(x, y) || row < 0 || row >= height) continue;
      const far = [mirrored(x, column, width), mirrored(y, row, height)];
      if (visible(far[0], far[1])) [column, row] = far;
      const from = (row * width + column) * 4;
      data.copyWithin((y * width + x) * 4, from, from + 3);
    }
  }
}
