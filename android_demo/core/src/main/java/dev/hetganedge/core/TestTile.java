package dev.hetganedge.core;

import java.io.IOException;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CancellationException;

/** A noisy ramp, on which engines are compared and timed. */
public final class TestTile {
  /** In levels, as a root mean square. GPUs run int8 models in floating point, so never 0. */
  private static final double LARGEST_DIFFERENCE = 2;

  private static final int SIGMA = 25;

  private final ModelCard card;
  private final byte[] pixels;

  public TestTile(ModelCard card) {
    this.card = card;
    pixels = new byte[card.tileHeight * card.tileWidth * card.channels];
    Random random = new Random(0);
    for (int i = 0; i < pixels.length; i++) {
      double level = 255.0 * i / pixels.length + SIGMA * random.nextGaussian();
      pixels[i] = (byte) Math.max(0, Math.min(255, Math.round(level)));
    }
  }

  /** Throws unless the two engines give the same picture. */
  public void requireAgreement(Engine trusted, Engine other) throws IOException {
    byte[] expected = run(trusted);
    byte[] actual = run(other);
    double sum = 0;
    for (int i = 0; i < expected.length; i++) {
      int difference = (expected[i] & 0xFF) - (actual[i] & 0xFF);
      sum += difference * difference;
    }
    double levels = Math.sqrt(sum / expected.length);
    if (levels > LARGEST_DIFFERENCE) {
      throw new IOException("its test tile is " + Math.round(levels) + " levels off");
    }
  }

  /** The median time of {@code runs} tiles after a warm-up, in ms for each megapixel of tile. */
  public double msPerMegapixel(Engine engine, int runs, Progress progress) throws IOException {
    run(engine);
    long[] nanos = new long[runs];
    for (int i = 0; i < runs; i++) {
      if (!progress.proceed(i, runs)) {
        throw new CancellationException();
      }
      long started = System.nanoTime();
      run(engine);
      nanos[i] = System.nanoTime() - started;
    }
    Arrays.sort(nanos);
    return (double) nanos[runs / 2] / (card.tileHeight * card.tileWidth);
  }

  private byte[] run(Engine engine) throws IOException {
    engine.resize(card.tileHeight, card.tileWidth);
    return engine.run(pixels, Math.min(card.largestSigma, SIGMA));
  }
}
