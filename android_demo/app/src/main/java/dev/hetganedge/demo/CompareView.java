package dev.hetganedge.demo;

import android.content.Context;
import android.graphics.Bitmap;
import android.graphics.Canvas;
import android.graphics.Color;
import android.graphics.Matrix;
import android.graphics.Paint;
import android.graphics.PorterDuff;
import android.graphics.PorterDuffXfermode;
import android.util.AttributeSet;
import android.view.GestureDetector;
import android.view.MotionEvent;
import android.view.ScaleGestureDetector;
import android.view.View;

/** Before on the left and after on the right of a line that can be dragged, with zoom and pan. */
public final class CompareView extends View {
  /** In screen pixels for each pixel of the photo. */
  private static final float GREATEST_SCALE = 8;

  private final float dp = getResources().getDisplayMetrics().density;
  private final Paint pixels = new Paint();
  private final Paint marks = new Paint(Paint.ANTI_ALIAS_FLAG);
  private final GestureDetector drags = new GestureDetector(getContext(), new Drags());
  private final ScaleGestureDetector pinches =
      new ScaleGestureDetector(getContext(), new Pinches());
  private Photo photo;
  private Bitmap result;
  private float strength;
  private float split = 0.5f;
  private boolean holdingLine;
  private float scale;
  private float left;
  private float top;

  public CompareView(Context context, AttributeSet attributes) {
    super(context, attributes);
    // The GPU refuses a bitmap of over 100 MB; software reads only the pixels that are on screen.
    setLayerType(LAYER_TYPE_SOFTWARE, null);
    pixels.setXfermode(new PorterDuffXfermode(PorterDuff.Mode.ADD));
    marks.setColor(Color.WHITE);
    marks.setStrokeWidth(2 * dp);
    marks.setTextSize(14 * dp);
    marks.setShadowLayer(2 * dp, 0, 0, Color.BLACK);
  }

  void show(Photo photo, Bitmap result, float strength) {
    if (photo != this.photo || result != this.result || strength != this.strength) {
      scale = photo == this.photo ? scale : 0;
      this.photo = photo;
      this.result = result;
      this.strength = strength;
      invalidate();
    }
  }

  private float fittingScale() {
    return Math.min((float) getWidth() / photo.width(), (float) getHeight() / photo.height());
  }

  private void zoom(float wanted, float x, float y) {
    float next = Math.max(fittingScale(), Math.min(wanted, GREATEST_SCALE));
    left = x - (x - left) * next / scale;
    top = y - (y - top) * next / scale;
    scale = next;
  }

  /** Centred if it fits, and otherwise with no gap at either end. */
  private static float place(float offset, float size, int room) {
    return size <= room ? (room - size) / 2 : Math.max(room - size, Math.min(offset, 0));
  }

  @Override
  protected void onDraw(Canvas canvas) {
    if (photo == null) {
      return;
    }
    scale = Math.max(scale, fittingScale());
    left = place(left, photo.width() * scale, getWidth());
    top = place(top, photo.height() * scale, getHeight());
    Matrix matrix = photo.upright();
    matrix.postScale(scale, scale);
    matrix.postTranslate(left, top);
    // Smoothing an enlargement would hide the noise.
    pixels.setFilterBitmap(scale < 1);
    float line = result == null ? getWidth() : split * getWidth();
    drawPart(canvas, 0, matrix, 0, line);
    if (result != null) {
      drawPart(canvas, strength, matrix, line, getWidth());
      canvas.drawLine(line, 0, line, getHeight(), marks);
      canvas.drawCircle(line, getHeight() / 2f, 12 * dp, marks);
      marks.setTextAlign(Paint.Align.RIGHT);
      canvas.drawText(getContext().getString(R.string.before), line - 8 * dp, 24 * dp, marks);
      marks.setTextAlign(Paint.Align.LEFT);
      canvas.drawText(getContext().getString(R.string.after), line + 8 * dp, 24 * dp, marks);
    }
  }

  /** Only the pixels on screen are blended, so the slider is quick on a photo of any size. */
  private void drawPart(Canvas canvas, float share, Matrix matrix, float from, float to) {
    canvas.saveLayer(from, 0, to, getHeight(), null);
    canvas.clipRect(from, 0, to, getHeight());
    int alpha = Math.round(255 * share);
    pixels.setAlpha(255 - alpha);
    canvas.drawBitmap(photo.bitmap, matrix, pixels);
    if (alpha > 0) {
      pixels.setAlpha(alpha);
      Matrix shrunk = new Matrix(matrix);
      float factor = (float) photo.bitmap.getWidth() / result.getWidth();
      shrunk.preScale(factor, factor);
      canvas.drawBitmap(result, shrunk, pixels);
    }
    canvas.restore();
  }

  @Override
  public boolean onTouchEvent(MotionEvent event) {
    if (photo == null || scale == 0) {
      return false;
    }
    pinches.onTouchEvent(event);
    drags.onTouchEvent(event);
    invalidate();
    return true;
  }

  private final class Drags extends GestureDetector.SimpleOnGestureListener {
    @Override
    public boolean onDown(MotionEvent event) {
      holdingLine = result != null && Math.abs(event.getX() - split * getWidth()) < 32 * dp;
      return true;
    }

    @Override
    public boolean onScroll(MotionEvent first, MotionEvent now, float across, float down) {
      if (holdingLine && now.getPointerCount() == 1) {
        split = Math.max(0.03f, Math.min(now.getX() / getWidth(), 0.97f));
      } else {
        left -= across;
        top -= down;
      }
      return true;
    }

    @Override
    public boolean onDoubleTap(MotionEvent event) {
      zoom(scale > fittingScale() ? 0 : Math.max(2, 2 * scale), event.getX(), event.getY());
      return true;
    }
  }

  private final class Pinches extends ScaleGestureDetector.SimpleOnScaleGestureListener {
    @Override
    public boolean onScale(ScaleGestureDetector pinch) {
      zoom(scale * pinch.getScaleFactor(), pinch.getFocusX(), pinch.getFocusY());
      return true;
    }
  }
}
