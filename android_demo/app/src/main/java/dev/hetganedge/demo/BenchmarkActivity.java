package dev.hetganedge.demo;

import android.content.Context;
import android.content.Intent;
import android.os.Build;
import android.os.Bundle;
import dev.hetganedge.android.Backend;
import dev.hetganedge.android.Denoiser;
import dev.hetganedge.core.Progress;
import java.io.IOException;
import java.util.StringJoiner;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** Times every model on every back end. */
public final class BenchmarkActivity extends WorkActivity<BenchmarkActivity.Timings> {
  private static final int RUNS = 5;

  static final class Timings extends Work {
    String json;

    Timings(Context context) {
      super(context);
      start(this::measure);
    }

    private Runnable measure(Progress progress) throws IOException, JSONException {
      String device =
          Build.MANUFACTURER + " " + Build.MODEL + " (Android " + Build.VERSION.RELEASE + ")";
      JSONArray rows = new JSONArray();
      StringJoiner lines = new StringJoiner("\n\n").add(device);
      for (String model : Denoiser.models(context)) {
        for (Backend backend : Backend.values()) {
          if (!backend.isAvailable(context)) {
            continue;
          }
          JSONObject row = new JSONObject().put("device", device).put("model", model);
          rows.put(row.put("backend", backend.name()));
          try (Denoiser denoiser = new Denoiser(context, model, backend)) {
            if (denoiser.backend() != backend) {
              throw new IOException(denoiser.fallbackReason());
            }
            double ms = denoiser.msPerMegapixel(RUNS, progress);
            row.put("ms_per_megapixel", ms);
            lines.add(context.getString(R.string.timed, model, backend, ms));
          } catch (IOException e) {
            row.put("problem", e.getMessage());
            lines.add(context.getString(R.string.not_timed, model, backend, e.getMessage()));
          }
        }
      }
      String text = rows.toString(2);
      return () -> {
        json = text;
        status = lines.toString();
      };
    }
  }

  @Override
  protected void onCreate(Bundle saved) {
    super.onCreate(saved);
    setContentView(R.layout.benchmark);
    findViewById(R.id.share).setOnClickListener(view -> share());
    attachWork(() -> new Timings(this));
  }

  @Override
  void show() {
    super.show();
    findViewById(R.id.share).setEnabled(work.json != null);
  }

  private void share() {
    Intent send = new Intent(Intent.ACTION_SEND).setType("text/plain");
    startActivity(Intent.createChooser(send.putExtra(Intent.EXTRA_TEXT, work.json), null));
  }
}
