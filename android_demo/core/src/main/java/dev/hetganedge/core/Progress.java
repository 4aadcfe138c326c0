package dev.hetganedge.core;

/** Hears of each finished step, on the thread that does the work. */
public interface Progress {
  Progress NONE = (done, total) -> true;

  /** Returning false ends the work with a {@link java.util.concurrent.CancellationException}. */
  boolean proceed(int done, int total);
}
