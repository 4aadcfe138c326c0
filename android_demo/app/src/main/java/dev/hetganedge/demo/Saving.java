package dev.hetganedge.demo;

import android.annotation.TargetApi;
import android.content.ContentResolver;
import android.content.ContentValues;
import android.content.Context;
import android.graphics.Bitmap;
import android.media.ExifInterface;
import android.net.Uri;
import android.os.Environment;
import android.provider.MediaStore;
import dev.hetganedge.android.Denoiser;
import dev.hetganedge.core.Strength;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** Writes a result as JPEG, or as PNG if it has alpha. Neither needs a storage permission. */
final class Saving {
  private static final int QUALITY = 95;
  private static final String[] KEPT_TAGS = {
    ExifInterface.TAG_ORIENTATION,
    ExifInterface.TAG_DATETIME_ORIGINAL,
    ExifInterface.TAG_MAKE,
    ExifInterface.TAG_MODEL
  };

  private final Context context;
  private final Photo photo;
  private final Bitmap result;
  private final Strength strength;

  Saving(Context context, Photo photo, Bitmap result, Strength strength) {
    this.context = context;
    this.photo = photo;
    this.result = result;
    this.strength = strength;
  }

  String type() {
    return result.hasAlpha() ? "image/png" : "image/jpeg";
  }

  String name() {
    return "denoised-" + System.currentTimeMillis() + (result.hasAlpha() ? ".png" : ".jpg");
  }

  @TargetApi(29)
  void toGallery() throws IOException {
    ContentResolver resolver = context.getContentResolver();
    ContentValues values = new ContentValues();
    values.put(MediaStore.MediaColumns.DISPLAY_NAME, name());
    values.put(MediaStore.MediaColumns.MIME_TYPE, type());
    values.put(MediaStore.MediaColumns.RELATIVE_PATH, Environment.DIRECTORY_PICTURES);
    values.put(MediaStore.MediaColumns.IS_PENDING, 1);
    Uri uri = resolver.insert(MediaStore.Images.Media.EXTERNAL_CONTENT_URI, values);
    if (uri == null) {
      throw new IOException("The gallery refused a new photo");
    }
    try {
      to(uri);
    } catch (IOException e) {
      resolver.delete(uri, null, null);
      throw e;
    }
    values.clear();
    values.put(MediaStore.MediaColumns.IS_PENDING, 0);
    resolver.update(uri, values, null, null);
  }

  /** By way of a file, which is all that {@link ExifInterface} can write to. */
  void to(Uri uri) throws IOException {
    File file = File.createTempFile("denoised", null, context.getCacheDir());
    try {
      encode(file);
      try (InputStream input = new FileInputStream(file);
          OutputStream output = context.getContentResolver().openOutputStream(uri)) {
        byte[] chunk = new byte[1 << 16];
        for (int count; (count = input.read(chunk)) != -1; ) {
          output.write(chunk, 0, count);
        }
      }
    } finally {
      file.delete();
    }
  }

  private void encode(File file) throws IOException {
    boolean png = result.hasAlpha();
    Bitmap blended = strength.isFull() ? result : Denoiser.blend(photo.bitmap, result, strength);
    // Viewers ignore a PNG's orientation tag, so its pixels are turned.
    Bitmap pixels =
        png && photo.orientation != 1
            ? Bitmap.createBitmap(
                blended, 0, 0, result.getWidth(), result.getHeight(), photo.upright(), false)
            : blended;
    try (OutputStream output = new FileOutputStream(file)) {
      if (!pixels.compress(
          png ? Bitmap.CompressFormat.PNG : Bitmap.CompressFormat.JPEG, QUALITY, output)) {
        throw new IOException("The photo could not be encoded");
      }
    }
    if (!png) {
      ExifInterface exif = new ExifInterface(file.getPath());
      for (String tag : KEPT_TAGS) {
        if (photo.exif.getAttribute(tag) != null) {
          exif.setAttribute(tag, photo.exif.getAttribute(tag));
        }
      }
      exif.saveAttributes();
    }
  }
}
