package dev.hetganedge.core;

/** What a model expects past an image's bottom and right edges. */
enum Fill {
  /** abc|cba */
  SYMMETRIC,
  /** abc|ba */
  REFLECT,
  /** abc|cc */
  REPLICATE,
  ZEROS;

  /** Which of {@code length} pixels stands at {@code index}, or -1 for black. */
  int source(int index, int length) {
    if (index < length) {
      return index;
    }
    switch (this) {
      case SYMMETRIC:
        return fold(index % (2 * length), 2 * length - 1);
      case REFLECT:
        return length == 1 ? 0 : fold(index % (2 * length - 2), 2 * length - 2);
      case REPLICATE:
        return length - 1;
      default:
        return -1;
    }
  }

  private static int fold(int index, int turn) {
    return Math.min(index, turn - index);
  }
}
