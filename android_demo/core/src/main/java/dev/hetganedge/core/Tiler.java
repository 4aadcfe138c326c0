package dev.hetganedge.core;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CancellationException;

/** Runs an engine over an image of any size, holding one tile at a time. */
public final class Tiler {
  public static final int NO_SIGMA = -1;

  private final ModelCard card;
  private final Engine engine;

  public Tiler(ModelCard card, Engine engine) {
    this.card = card;
    this.engine = engine;
  }

  /** For a model that is not told the noise. */
  public void denoise(Raster source, Raster target, Progress progress) throws IOException {
    denoise(source, target, NO_SIGMA, progress);
  }

  /**
   * Fills {@code target}, another image that is the card's scale times as large. Alpha passes
   * through, unless the model gives it.
   */
  public void denoise(Raster source, Raster target, int sigma, Progress progress)
      throws IOException {
    if (card.takesSigma && (sigma < 0 || sigma > card.largestSigma)) {
      throw new IllegalArgumentException("This model needs a sigma from 0 to " + card.largestSigma);
    }
    if (!card.takesSigma && sigma != NO_SIGMA) {
      throw new IllegalArgumentException("This model takes no sigma");
    }
    int height = Math.min(card.tileHeight, Span.roundUp(source.height(), card.stride));
    int width = Math.min(card.tileWidth, Span.roundUp(source.width(), card.stride));
    if (!engine.resize(height, width)) {
      height = card.tileHeight;
      width = card.tileWidth;
    }
    List<Span> rows = Span.plan(source.height(), height, card);
    List<Span> columns = Span.plan(source.width(), width, card);
    int total = rows.size() * columns.size();
    int done = 0;
    for (Span row : rows) {
      for (Span column : columns) {
        if (!progress.proceed(done++, total)) {
          throw new CancellationException();
        }
        tile(source, target, row, column, height, width, sigma);
      }
    }
    progress.proceed(total, total);
  }

  private void tile(
      Raster source, Raster target, Span row, Span column, int height, int width, int sigma)
      throws IOException {
    int realHeight = Math.min(height, source.height() - row.start);
    int realWidth = Math.min(width, source.width() - column.start);
    byte[] rgba = source.read(column.start, row.start, realWidth, realHeight);
    int channels = card.channels;
    byte[] noisy = new byte[height * width * channels];
    int scale = card.scale;
    int outputs = source.hasAlpha() ? card.outputChannels : Math.min(card.outputChannels, 3);
    int keptHeight = (row.to - row.from) * scale;
    int keptWidth = (column.to - column.from) * scale;
    int top = (row.from - row.start) * scale;
    int left = (column.from - column.start) * scale;
    byte[] kept = new byte[keptHeight * keptWidth * 4];
    // A grey model takes red, green and blue in turn.
    for (int first = 0; first < 3; first += channels) {
      for (int y = 0, i = 0; y < height; y++) {
        int line = card.fill.source(y, realHeight);
        for (int x = 0; x < width; x++, i += channels) {
          int across = card.fill.source(x, realWidth);
          for (int c = 0; c < channels && line >= 0 && across >= 0; c++) {
            noisy[i + c] = rgba[(line * realWidth + across) * 4 + first + c];
          }
        }
      }
      byte[] denoised = engine.run(noisy, sigma);
      for (int y = top, i = 0; y < top + keptHeight; y++) {
        for (int x = left; x < left + keptWidth; x++, i += 4) {
          kept[i + 3] = rgba[(y / scale * realWidth + x / scale) * 4 + 3];
          for (int c = 0; c < outputs; c++) {
            kept[i + first + c] = denoised[(y * width * scale + x) * card.outputChannels + c];
          }
        }
      }
    }
    target.write(column.from * scale, row.from * scale, keptWidth, keptHeight, kept);
  }
}
