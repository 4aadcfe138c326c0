package dev.hetganedge.core;

import java.util.ArrayList;
import java.util.List;

/**
 * Along one axis: a tile begins at {@code start}, and its result is kept from {@code from} up to
 * {@code to}.
 *
 * <p>Tiles begin at multiples of the stride, overlap by the halo and lie inside the image, so they
 * join into exactly the result of one whole-image run.
 */
final class Span {
  final int start;
  final int from;
  final int to;

  private Span(int start, int from, int to) {
    this.start = start;
    this.from = from;
    this.to = to;
  }

  static int roundUp(int length, int stride) {
    return (length + stride - 1) / stride * stride;
  }

  static List<Span> plan(int length, int tile, ModelCard card) {
    int padded = Math.max(roundUp(length, card.stride), tile);
    List<Span> spans = new ArrayList<>();
    for (int done = 0; done < length; ) {
      int start = Math.min(Math.max(done - card.halo, 0), padded - tile);
      int to = start + tile == padded ? length : start + tile - card.halo;
      spans.add(new Span(start, done, to));
      done = to;
    }
    return spans;
  }
}
