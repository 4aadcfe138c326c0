package dev.hetganedge.core;

/** Between unsigned 8-bit pixels and the tensors of the file contract. */
public final class Packing {
  private Packing() {}

  /** Pixels to int8 with zero point -128, and back. */
  public static byte[] flipSign(byte[] values) {
    byte[] flipped = new byte[values.length];
    for (int i = 0; i < values.length; i++) {
      flipped[i] = (byte) (values[i] ^ 0x80);
    }
    return flipped;
  }

  public static float[] toFloats(byte[] pixels) {
    float[] values = new float[pixels.length];
    for (int i = 0; i < pixels.length; i++) {
      values[i] = (pixels[i] & 0xFF) / 255f;
    }
    return values;
  }

  public static byte[] toPixels(float[] values) {
    byte[] pixels = new byte[values.length];
    for (int i = 0; i < values.length; i++) {
      pixels[i] = (byte) (int) Math.rint(Math.max(0f, Math.min(1f, values[i])) * 255f);
    }
    return pixels;
  }
}
