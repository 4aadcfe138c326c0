package dev.hetganedge.demo;

import android.content.Context;
import android.os.Handler;
import android.os.Looper;
import dev.hetganedge.core.Progress;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A screen's state and its background thread. It outlives the activity across a rotation. */
class Work {
  /** Runs in the background, and returns what is then to be done on the main thread. */
  interface Job {
    Runnable run(Progress progress) throws Exception;
  }

  final Context context;
  String status;
  boolean busy;
  int percent;

  /** The current activity's way to redraw itself. */
  Runnable listener = () -> {};

  private final ExecutorService thread = Executors.newSingleThreadExecutor();
  private final Handler main = new Handler(Looper.getMainLooper());
  private volatile boolean cancelled;

  Work(Context context) {
    this.context = context.getApplicationContext();
  }

  void start(Job job) {
    busy = true;
    cancelled = false;
    percent = 0;
    status = context.getString(R.string.working);
    listener.run();
    thread.execute(
        () -> {
          Runnable outcome = attempt(job);
          update(
              () -> {
                busy = false;
                outcome.run();
              });
        });
  }

  private Runnable attempt(Job job) {
    try {
      return job.run(
          (done, total) -> {
            update(() -> percent = 100 * done / total);
            return !cancelled;
          });
    } catch (CancellationException e) {
      return () -> status = context.getString(R.string.cancelled);
    } catch (Exception | OutOfMemoryError | LinkageError e) {
      return () -> status = context.getString(R.string.failed, e.getMessage());
    }
  }

  private void update(Runnable change) {
    main.post(
        () -> {
          change.run();
          listener.run();
        });
  }

  void cancel() {
    cancelled = true;
  }

  /** Lets go of the activity and, unless another will take its place, ends the work. */
  void detach(boolean returning) {
    listener = () -> {};
    if (!returning) {
      cancel();
      thread.shutdown();
    }
  }
}
