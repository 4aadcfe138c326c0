package dev.hetganedge.demo;

import android.app.Activity;
import android.view.View;
import android.widget.ProgressBar;
import android.widget.TextView;
import java.util.function.Supplier;

/** A screen with a status line and a progress bar, whose {@link Work} survives a rotation. */
abstract class WorkActivity<W extends Work> extends Activity {
  W work;

  /** Takes over the work of the activity that this one replaces, or else begins with fresh work. */
  @SuppressWarnings("unchecked")
  final void attachWork(Supplier<W> fresh) {
    W retained = (W) getLastNonConfigurationInstance();
    work = retained == null ? fresh.get() : retained;
    work.listener = this::show;
    show();
  }

  void show() {
    this.<TextView>findViewById(R.id.status).setText(work.status);
    ProgressBar bar = findViewById(R.id.progress);
    bar.setVisibility(work.busy ? View.VISIBLE : View.INVISIBLE);
    bar.setProgress(work.percent);
  }

  @Override
  public Object onRetainNonConfigurationInstance() {
    return work;
  }

  @Override
  protected void onDestroy() {
    work.detach(isChangingConfigurations());
    super.onDestroy();
  }
}
