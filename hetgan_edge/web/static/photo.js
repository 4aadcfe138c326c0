// Between a file and upright 8-bit pixels, with the browser's own decoders and encoders.

// The page holds about twenty bytes for each pixel.
const MOST_MEGAPIXELS = 65;
const JPEG_QUALITY = 0.95;
const SAMPLE_SIDE = 64;

/**
 * The file's own numbers if it is sRGB or Display P3, as on the command line. A canvas can name
 * no other space, so any other is converted to Display P3.
 * @param {Blob} file
 */
export async function decode(file) {
  const stored = await createImageBitmap(file, { colorSpaceConversion: "none" }).catch(() => {
    throw new Error("This browser cannot read that file as an image. Try a JPEG or a PNG.");
  });
  const { width, height } = stored;
  let managed;
  try {
    if (width * height > MOST_MEGAPIXELS * 1e6) {
      throw new Error(`At ${width} × ${height} it is over ${MOST_MEGAPIXELS} megapixels.`);
    }
    managed = await createImageBitmap(file);
    const colorSpace = ownSpace(stored, managed);
    if (!colorSpace) return read(managed, "display-p3", width, height);
    return new ImageData(read(stored, "srgb", width, height).data, width, height, { colorSpace });
  } finally {
    stored.close();
    managed?.close();
  }
}

/**
 * The space in which the colour-managed picture has the stored numbers. Browsers do not say.
 * @param {ImageBitmap} stored
 * @param {ImageBitmap} managed
 */
function ownSpace(stored, managed) {
  const numbers = read(stored, "srgb", SAMPLE_SIDE, SAMPLE_SIDE).data;
  const [closest] = /** @type {const} */ (["srgb", "display-p3"])
    .map((space) => {
      const { data } = read(managed, space, SAMPLE_SIDE, SAMPLE_SIDE);
      const sum = data.reduce((total, level, i) => total + Math.abs(level - numbers[i]), 0);
      return { space, levels: sum / data.length };
    })
    .sort((first, second) => first.levels - second.levels);
  return closest.levels < 0.5 ? closest.space : undefined;
}

/**
 * @param {ImageBitmap} bitmap
 * @param {PredefinedColorSpace} colorSpace
 * @param {number} width
 * @param {number} height
 */
function read(bitmap, colorSpace, width, height) {
  const context = blankCanvas(width, height, colorSpace);
  context.imageSmoothingEnabled = false;
  context.drawImage(bitmap, 0, 0, width, height);
  return context.getImageData(0, 0, width, height);
}

/**
 * @param {number} width
 * @param {number} height
 * @param {PredefinedColorSpace} colorSpace
 */
function blankCanvas(width, height, colorSpace) {
  const canvas = new OffscreenCanvas(width, height);
  const context = canvas.getContext("2d", { colorSpace, willReadFrequently: true });
  // Past its size limit, a browser may give a canvas that ignores all drawing.
  context?.fillRect(0, 0, 1, 1);
  if (!context?.getImageData(0, 0, 1, 1).data[3]) {
    throw new Error(`At ${width} × ${height} it is too large for this browser.`);
  }
  context.clearRect(0, 0, 1, 1);
  return context;
}

/**
 * @param {ImageData} image
 * @param {string} type
 */
export function encode(image, type) {
  const context = blankCanvas(image.width, image.height, image.colorSpace);
  context.putImageData(image, 0, 0);
  return context.canvas.convertToBlob({ type, quality: JPEG_QUALITY });
}

/** @param {ImageData} image */
export function isOpaque({ data }) {
  for (let i = 3; i < data.length; i += 4) if (data[i] < 255) return false;
  return true;
}

/** @param {ImageData} image */
export function isGrey({ data }) {
  for (let i = 0; i < data.length; i += 4) {
    if (data[i] !== data[i + 1] || data[i] !== data[i + 2]) return false;
  }
  return true;
}

/** @param {ImageData} image */
export function makeGrey({ data }) {
  for (let i = 0; i < data.length; i += 4) {
    data[i] = data[i + 1] = data[i + 2] = (data[i] + data[i + 1] + data[i + 2]) / 3;
  }
}
