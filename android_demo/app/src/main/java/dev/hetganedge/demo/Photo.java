package dev.hetganedge.demo;

import android.app.ActivityManager;
import android.content.Context;
import android.graphics.Bitmap;
import android.graphics.BitmapFactory;
import android.graphics.Matrix;
import android.graphics.RectF;
import android.media.ExifInterface;
import android.net.Uri;
import android.os.Build;
import java.io.IOException;
import java.io.InputStream;

/** A photo's pixels as stored. It is turned only when drawn, which spares a copy of it. */
final class Photo {
  /** By EXIF orientation: the clockwise turn, after which 2, 4, 5 and 7 are mirrored. */
  private static final int[] DEGREES = {0, 0, 0, 180, 180, 90, 90, 270, 270};

  final Bitmap bitmap;
  final ExifInterface exif;
  final int orientation;

  /** Whether it was decoded at less than its full size. */
  final boolean reduced;

  Photo(Context context, Uri uri) throws IOException {
    BitmapFactory.Options options = new BitmapFactory.Options();
    options.inJustDecodeBounds = true;
    decode(context, uri, options);
    // The photo, its result and the blend that is saved, at four bytes a pixel each.
    long bytes = 12L * options.outWidth * options.outHeight;
    long budget = memoryBudget(context);
    int step = 1;
    while (bytes / step / step > budget) {
      step *= 2;
    }
    options.inSampleSize = step;
    options.inJustDecodeBounds = false;
    bitmap = decode(context, uri, options);
    if (bitmap == null) {
      throw new IOException("This phone cannot decode that file");
    }
    reduced = step > 1;
    try (InputStream input = context.getContentResolver().openInputStream(uri)) {
      exif = new ExifInterface(input);
    }
    int turn = exif.getAttributeInt(ExifInterface.TAG_ORIENTATION, 1);
    orientation = turn >= 1 && turn <= 8 ? turn : 1;
  }

  /** From stored pixels to the upright picture, whose corner is the origin. */
  Matrix upright() {
    Matrix matrix = new Matrix();
    matrix.setRotate(DEGREES[orientation]);
    if (orientation == 2 || orientation == 4 || orientation == 5 || orientation == 7) {
      matrix.postScale(-1, 1);
    }
    RectF bounds = new RectF(0, 0, bitmap.getWidth(), bitmap.getHeight());
    matrix.mapRect(bounds);
    matrix.postTranslate(-bounds.left, -bounds.top);
    return matrix;
  }

  int width() {
    return orientation > 4 ? bitmap.getHeight() : bitmap.getWidth();
  }

  int height() {
    return orientation > 4 ? bitmap.getWidth() : bitmap.getHeight();
  }

  private static Bitmap decode(Context context, Uri uri, BitmapFactory.Options options)
      throws IOException {
    try (InputStream input = context.getContentResolver().openInputStream(uri)) {
      return BitmapFactory.decodeStream(input, null, options);
    }
  }

  /** Before Android 8, bitmaps count against the Java heap. */
  private static long memoryBudget(Context context) {
    ActivityManager.MemoryInfo memory = new ActivityManager.MemoryInfo();
    context.getSystemService(ActivityManager.class).getMemoryInfo(memory);
    long heap = Runtime.getRuntime().maxMemory() * 4 / 5;
    return Build.VERSION.SDK_INT < 26 ? heap : Math.max(memory.totalMem / 4, heap);
  }
}
