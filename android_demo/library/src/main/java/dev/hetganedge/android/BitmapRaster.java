package dev.hetganedge.android;

import android.graphics.Bitmap;
import android.graphics.Canvas;
import android.graphics.Paint;
import android.graphics.PorterDuff;
import android.graphics.PorterDuffXfermode;
import android.os.Build;
import dev.hetganedge.core.Raster;
import java.nio.ByteBuffer;

/**
 * A bitmap's own bytes. {@code getPixels} would convert them to sRGB, and so clip a Display P3
 * photo's colours.
 */
final class BitmapRaster implements Raster {
  final Bitmap bitmap;
  private final Paint replace = new Paint();

  private BitmapRaster(Bitmap bitmap) {
    this.bitmap = bitmap;
    replace.setXfermode(new PorterDuffXfermode(PorterDuff.Mode.SRC));
  }

  /** Of {@code source} itself if it is premultiplied ARGB_8888, as decoders make it by default. */
  static BitmapRaster of(Bitmap source) {
    Bitmap bitmap = source;
    if (bitmap.getConfig() != Bitmap.Config.ARGB_8888) {
      bitmap = bitmap.copy(Bitmap.Config.ARGB_8888, false);
    }
    if (bitmap.hasAlpha() && !bitmap.isPremultiplied()) {
      int width = bitmap.getWidth();
      Bitmap drawable = Bitmap.createBitmap(width, bitmap.getHeight(), Bitmap.Config.ARGB_8888);
      int[] row = new int[width];
      for (int y = 0; y < bitmap.getHeight(); y++) {
        bitmap.getPixels(row, 0, width, 0, y, width, 1);
        drawable.setPixels(row, 0, width, 0, y, width, 1);
      }
      bitmap = drawable;
    }
    return new BitmapRaster(bitmap);
  }

  BitmapRaster blankCopy(int scale) {
    return new BitmapRaster(blank(width() * scale, height() * scale));
  }

  private Bitmap blank(int width, int height) {
    Bitmap.Config config = Bitmap.Config.ARGB_8888;
    if (Build.VERSION.SDK_INT >= 26 && bitmap.getColorSpace() != null) {
      return Bitmap.createBitmap(width, height, config, bitmap.hasAlpha(), bitmap.getColorSpace());
    }
    Bitmap blank = Bitmap.createBitmap(width, height, config);
    blank.setHasAlpha(bitmap.hasAlpha());
    return blank;
  }

  private void draw(Bitmap from, Bitmap onto, int left, int top) {
    Canvas canvas = new Canvas(onto);
    canvas.setDensity(Bitmap.DENSITY_NONE);
    canvas.drawBitmap(from, left, top, replace);
  }

  @Override
  public int width() {
    return bitmap.getWidth();
  }

  @Override
  public int height() {
    return bitmap.getHeight();
  }

  @Override
  public boolean hasAlpha() {
    return bitmap.hasAlpha();
  }

  @Override
  public byte[] read(int left, int top, int width, int height) {
    Bitmap part = blank(width, height);
    draw(bitmap, part, -left, -top);
    byte[] rgba = new byte[width * height * 4];
    part.copyPixelsToBuffer(ByteBuffer.wrap(rgba));
    part.recycle();
    for (int i = 0; i < rgba.length; i += 4) {
      int alpha = rgba[i + 3] & 0xFF;
      for (int c = i; c < i + 3 && alpha > 0 && alpha < 255; c++) {
        rgba[c] = (byte) Math.min(255, ((rgba[c] & 0xFF) * 255 + alpha / 2) / alpha);
      }
    }
    return rgba;
  }

  @Override
  public void write(int left, int top, int width, int height, byte[] rgba) {
    for (int i = 0; i < rgba.length; i += 4) {
      int alpha = rgba[i + 3] & 0xFF;
      for (int c = i; c < i + 3 && alpha < 255; c++) {
        rgba[c] = (byte) (((rgba[c] & 0xFF) * alpha + 127) / 255);
      }
    }
    Bitmap part = blank(width, height);
    part.copyPixelsFromBuffer(ByteBuffer.wrap(rgba));
    draw(part, bitmap, left, top);
    part.recycle();
  }
}
