package dev.hetganedge.core;

/** An image whose rectangles are read and written as RGBA bytes, not premultiplied. */
public interface Raster {
  int width();

  int height();

  /** If not, every pixel is opaque, and stays so. */
  default boolean hasAlpha() {
    return true;
  }

  byte[] read(int left, int top, int width, int height);

  void write(int left, int top, int width, int height, byte[] rgba);
}
