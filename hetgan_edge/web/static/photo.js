// Between a file and upright 8-bit pixels, with the browser's own decoders and encoders.

import { isSrgb, takeOrientation } from "./tags.js";

// The page holds about twenty bytes for each pixel.
const MOST_MEGAPIXELS = 65;
const JPEG_QUALITY = 0.95;

/**
 * The file's own numbers if it is sRGB or Display P3, as on the command line. A canvas can name
 * no other space, so any other is converted to Display P3.
 * @param {Blob} file
 * @param {number} scale How many times the model will enlarge it.
 */
export async function decode(file, scale) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const [orientation, srgb] = [takeOrientation(bytes), await isSrgb(bytes).catch(() => true)];
  const source = orientation > 1 ? new Blob([bytes]) : file;
  const colorSpaceConversion = srgb ? "none" : "default";
  const bitmap = await createImageBitmap(source, { colorSpaceConversion }).catch(() => {
    throw new Error("This browser cannot read that file as an image. Try a JPEG or a PNG.");
  });
  try {
    const { width, height } = bitmap;
    if (width * height * scale ** 2 > MOST_MEGAPIXELS * 1e6) {
      const verb = scale > 1 ? "would be enlarged to" : "is";
      throw new Error(`At ${width} × ${height} it ${verb} over ${MOST_MEGAPIXELS} megapixels.`);
    }
    return upright(bitmap, orientation, srgb ? "srgb" : "display-p3");
  } finally {
    bitmap.close();
  }
}

/**
 * @param {ImageBitmap} bitmap
 * @param {number} orientation As in EXIF.
 * @param {PredefinedColorSpace} colorSpace
 */
function upright(bitmap, orientation, colorSpace) {
  const turned = orientation > 4;
  const [width, height] = turned ? [bitmap.height, bitmap.width] : [bitmap.width, bitmap.height];
  const across = [2, 3, 6, 7].includes(orientation) ? -1 : 1;
  const down = [3, 4, 7, 8].includes(orientation) ? -1 : 1;
  const context = blankCanvas(width, height, colorSpace);
  context.setTransform(across, 0, 0, down, across < 0 ? width : 0, down < 0 ? height : 0);
  if (turned) context.transform(0, 1, 1, 0, 0, 0);
  context.drawImage(bitmap, 0, 0);
  const image = context.getImageData(0, 0, width, height);
  context.canvas.width = 0; // Its memory goes now, not when it is collected.
  return image;
}

/**
 * A copy with each pixel repeated, for a model to paint over. So alpha passes through.
 * @param {ImageData} image
 * @param {number} scale
 */
export function enlarged({ data, width, height, colorSpace }, scale) {
  // Firefox takes the settings only after an array.
  const pixels = new Uint8ClampedArray(data.length * scale ** 2);
  const result = new ImageData(pixels, width * scale, height * scale, { colorSpace });
  const [from, to] = [new Uint32Array(data.buffer), new Uint32Array(result.data.buffer)];
  for (let y = 0, i = 0; y < result.height; y++) {
    const line = Math.floor(y / scale) * width;
    for (let x = 0; x < result.width; x++) to[i++] = from[line + Math.floor(x / scale)];
  }
  return result;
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
export async function encode(image, type) {
  const context = blankCanvas(image.width, image.height, image.colorSpace);
  context.putImageData(image, 0, 0);
  const file = await context.canvas.convertToBlob({ type, quality: JPEG_QUALITY });
  context.canvas.width = 0;
  return file;
}

/** @param {ImageData} image */
export function isOpaque({ data }) {
  for (let i = 3; i < data.length; i += 4) if (data[i] < 255) return false;
  return true;
}

/** @param {ImageData} image */
export function makeOpaque({ data }) {
  for (let i = 3; i < data.length; i += 4) data[i] = 255;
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
