package dev.hetganedge.core;

import java.io.Closeable;
import java.io.IOException;

/** A loaded model. It starts at its card's tile. Use it from the thread that made it. */
public interface Engine extends Closeable {
  /** Asks for tiles of this size. If the answer is false, they are of the card's size. */
  boolean resize(int height, int width) throws IOException;

  /** Denoises one tile of unsigned 8-bit pixels, row by row, with channels interleaved. */
  byte[] run(byte[] pixels) throws IOException;

  /** The same, with the noise's sigma in levels, which only some models take. */
  default byte[] run(byte[] pixels, int sigma) throws IOException {
    return run(pixels);
  }

  @Override
  void close();
}
