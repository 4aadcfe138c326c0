package dev.hetganedge.demo;

import android.content.Context;
import android.graphics.Bitmap;
import android.net.Uri;
import dev.hetganedge.android.Backend;
import dev.hetganedge.android.Denoiser;
import dev.hetganedge.core.ModelCard;
import dev.hetganedge.core.Strength;
import java.io.IOException;

/** Opening, denoising and saving one photo. */
final class PhotoWork extends Work {
  /** What a model that takes a noise level is told. */
  private static final int SIGMA = 25;

  Photo photo;

  /** At full strength. */
  Bitmap result;

  int strengthPercent = 100;

  /** Whether the result can be blended with the photo, as an upscaler's cannot. */
  boolean blends = true;

  PhotoWork(Context context) {
    super(context);
  }

  void openSample() {
    Uri uri = Uri.parse("android.resource://" + context.getPackageName() + "/" + R.raw.sample);
    start(
        progress -> {
          Photo opened = new Photo(context, uri);
          return () -> {
            photo = opened;
            status = context.getString(R.string.sample);
          };
        });
  }

  void open(Uri uri) {
    photo = null;
    result = null;
    start(
        progress -> {
          // Another app must not be able to name one of this app's own files.
          if (!"content".equals(uri.getScheme())) {
            throw new IOException("Only content:// addresses are opened");
          }
          Photo opened = new Photo(context, uri);
          return () -> {
            photo = opened;
            int text = photo.reduced ? R.string.reduced : R.string.opened;
            status = context.getString(text, photo.width(), photo.height());
          };
        });
  }

  void denoise(String model, Backend backend) {
    Bitmap noisy = photo.bitmap;
    result = null;
    start(
        progress -> {
          try (Denoiser denoiser = new Denoiser(context, model, backend)) {
            ModelCard card = denoiser.card();
            if (card.takesSigma) {
              denoiser.setSigma(Math.min(card.largestSigma, SIGMA));
            }
            long started = System.nanoTime();
            Bitmap denoised = denoiser.denoise(noisy, progress);
            double seconds = (System.nanoTime() - started) / 1e9;
            String reason = denoiser.fallbackReason();
            String text =
                context.getString(R.string.denoised, seconds, denoiser.backend())
                    + (reason == null
                        ? ""
                        : "\n" + context.getString(R.string.fell_back, backend, reason));
            return () -> {
              result = denoised;
              blends = card.hasStrength();
              status = text;
            };
          }
        });
  }

  Saving saving() {
    return new Saving(context, photo, result, new Strength(blends ? strengthPercent / 100.0 : 1));
  }

  float strength() {
    return blends ? strengthPercent / 100f : 1;
  }

  /** To {@code document}, or to the gallery if that is null. */
  void save(Uri document) {
    Saving saving = saving();
    start(
        progress -> {
          if (document == null) {
            saving.toGallery();
          } else {
            saving.to(document);
          }
          return () -> status = context.getString(R.string.saved);
        });
  }
}
