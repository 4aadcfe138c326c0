package dev.hetganedge.core;

/** How much of a model's change is applied, from 0, the input, to 1, the model's output. */
public final class Strength {
  public static final Strength FULL = new Strength(1);

  private static final int WHOLE = 128;
  private static final int STRIP_ROWS = 64;

  private final int luma;
  private final int chroma;

  public Strength(double strength) {
    this(strength, strength);
  }

  /** As {@code --strength} and {@code --chroma-strength} of {@code hetgan-edge denoise}. */
  public Strength(double luma, double chroma) {
    this.luma = steps(luma);
    this.chroma = steps(chroma);
  }

  private static int steps(double strength) {
    if (!(strength >= 0 && strength <= 1)) {
      throw new IllegalArgumentException("A strength must be from 0 to 1, not " + strength);
    }
    return (int) Math.rint(WHOLE * strength);
  }

  public boolean isFull() {
    return luma == WHOLE && chroma == WHOLE;
  }

  /** Fills {@code target}, which may be either of the others. */
  public void blend(Raster noisy, Raster denoised, Raster target) {
    int width = noisy.width();
    if (denoised.width() != width || denoised.height() != noisy.height()) {
      throw new IllegalArgumentException("The noisy and denoised images differ in size");
    }
    for (int top = 0; top < noisy.height(); top += STRIP_ROWS) {
      int rows = Math.min(STRIP_ROWS, noisy.height() - top);
      byte[] pixels = noisy.read(0, top, width, rows);
      moveTowards(pixels, denoised.read(0, top, width, rows));
      target.write(0, top, width, rows, pixels);
    }
  }

  /** The integer formula of docs/photos.md. */
  private void moveTowards(byte[] pixels, byte[] denoised) {
    int[] change = new int[3];
    for (int i = 0; i < pixels.length; i += 4) {
      for (int c = 0; c < 3; c++) {
        change[c] = (denoised[i + c] & 0xFF) - (pixels[i + c] & 0xFF);
      }
      int brightness = (77 * change[0] + 150 * change[1] + 29 * change[2] + 128) >> 8;
      for (int c = 0; c < 3; c++) {
        int step = (chroma * change[c] + (luma - chroma) * brightness + 64) >> 7;
        pixels[i + c] = (byte) Math.max(0, Math.min((pixels[i + c] & 0xFF) + step, 255));
      }
    }
  }
}
