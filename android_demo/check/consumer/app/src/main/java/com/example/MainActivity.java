package com.example;

import android.app.Activity;
import android.graphics.Bitmap;
import android.os.Bundle;
import android.util.Log;
import android.widget.ImageView;
import dev.hetganedge.android.Denoiser;
import dev.hetganedge.core.Progress;
import dev.hetganedge.core.Strength;
import java.io.IOException;

public final class MainActivity extends Activity {
  @Override
  protected void onCreate(Bundle saved) {
    super.onCreate(saved);
    ImageView view = new ImageView(this);
    setContentView(view);
    new Thread(() -> show(view, Bitmap.createBitmap(64, 64, Bitmap.Config.ARGB_8888))).start();
  }

  private void show(ImageView view, Bitmap noisy) {
    try (Denoiser denoiser = new Denoiser(this)) {
      Bitmap clean = denoiser.denoise(noisy, new Strength(0.6, 1), Progress.NONE);
      runOnUiThread(() -> view.setImageBitmap(clean));
    } catch (IOException e) {
      Log.e("example", "Could not denoise", e);
    }
  }
}
