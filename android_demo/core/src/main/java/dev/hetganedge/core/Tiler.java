package dev.hetganedge.core;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CancellationException;

/** Runs an engine over an image of any size, holding one tile at a time. */
public final class Tiler {
  private final ModelCard card;
  private final Engine engine;

  public Tiler(ModelCard card, Engine engine) {
    this.card = card;
    this.engine = engine;
  }

  /** Fills {@code target}, another image of the same size. Alpha passes through. */
  public void denoise(Raster source, Raster target, Progress progress) throws IOException {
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
        tile(source, target, row, column, height, width);
      }
    }
    progress.proceed(total, total);
  }

  private void tile(Raster source, Raster target, Span row, Span column, int height, int width)
      throws IOException {
    int realHeight = Math.min(height, source.height() - row.start);
    int realWidth = Math.min(width, source.width() - column.start);
    byte[] rgba = source.read(column.start, row.start, realWidth, realHeight);
    int channels = card.channels;
    byte[] noisy = new byte[height * width * channels];
    byte[] kept = new byte[(row.to - row.from) * (column.to - column.from) * 4];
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
      byte[] denoised = engine.run(noisy);
      for (int y = row.from - row.start, i = 0; y < row.to - row.start; y++) {
        for (int x = column.from - column.start; x < column.to - column.start; x++, i += 4) {
          for (int c = 0; c < channels; c++) {
            kept[i + first + c] = denoised[(y * width + x) * channels + c];
          }
          kept[i + 3] = rgba[(y * realWidth + x) * 4 + 3];
        }
      }
    }
    target.write(column.from, row.from, column.to - column.from, row.to - row.from, kept);
  }
}
