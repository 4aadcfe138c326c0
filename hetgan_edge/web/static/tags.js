// What a browser will not say of a file, or gets wrong: its colour space, and a WebP's orientation.

// A profile's red, in XYZ.
const SRGB_RED = [0.436, 0.2225, 0.0139];
// A profile and its like come before the pixels, but a thumbnail may come first.
const SEARCHED_BYTES = 1 << 20;
const ORIENTATION = 274;

/** @param {Uint8Array} bytes */
const asText = (bytes) => new TextDecoder("latin1").decode(bytes);

/**
 * True if it is untagged, grey, or has sRGB's primaries.
 * @param {Uint8Array<ArrayBuffer>} file
 */
export async function isSrgb(file) {
  let bytes = file.subarray(0, SEARCHED_BYTES);
  let text = asText(bytes);
  const view = () => new DataView(bytes.buffer, bytes.byteOffset);
  if (text.startsWith("PNG", 1)) {
    const header = text.slice(0, Math.max(text.indexOf("IDAT"), 0) || undefined);
    const [points, chunk] = [header.indexOf("cICP"), header.indexOf("iCCP")];
    if (points >= 0 || chunk < 0) return points < 0 || bytes[points + 4] === 1;
    const packed = bytes.subarray(
      text.indexOf("\0", chunk) + 2,
      chunk + 4 + view().getUint32(chunk - 4),
    );
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
    bytes = new Uint8Array(await new Response(stream).arrayBuffer().catch(() => []));
    text = asText(bytes);
  }
  const start = text.search(/RGB (XYZ |Lab )[^]{12}acsp/) - 16;
  if (start < 0) {
    const points = text.indexOf("colrnclx");
    return points < 0 || view().getUint16(points + 8) <= 2;
  }
  const entry = text.indexOf("rXYZ", start);
  const red = entry < 0 ? Infinity : start + view().getUint32(entry + 4) + 8;
  if (red + 12 > bytes.length) return false;
  return SRGB_RED.every(
    (value, i) => Math.abs(view().getInt32(red + 4 * i) / 65536 - value) < 0.01,
  );
}

/**
 * A WebP's EXIF orientation, or 1. It is also set to 1 in `file`, since some browsers follow it.
 * @param {Uint8Array} file
 */
export function takeOrientation(file) {
  const view = new DataView(file.buffer);
  if (asText(file.subarray(8, 12)) !== "WEBP") return 1;
  for (let at = 12, size; at + 8 < file.length; at += 8 + size + (size & 1)) {
    size = view.getUint32(at + 4, true);
    if (asText(file.subarray(at, at + 4)) !== "EXIF") continue;
    const tiff = at + 8 + asText(file.subarray(at + 8, at + 20)).search(/II\*|MM\0/);
    const [little, end] = [file[tiff] === 0x49, Math.min(at + 8 + size, file.length) - 12];
    const first = tiff < end ? tiff + view.getUint32(tiff + 4, little) + 2 : Infinity;
    for (let i = first; i <= end && i < first + 12 * view.getUint16(first - 2, little); i += 12) {
      if (view.getUint16(i, little) !== ORIENTATION) continue;
      const orientation = view.getUint16(i + 8, little);
      view.setUint16(i + 8, 1, little);
      return orientation >= 1 && orientation <= 8 ? orientation : 1;
    }
  }
  return 1;
}
