package dev.hetganedge.demo;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;
import static org.robolectric.Shadows.shadowOf;

import android.app.Activity;
import android.content.Intent;
import android.graphics.Bitmap;
import android.graphics.BitmapFactory;
import android.graphics.Canvas;
import android.graphics.ColorSpace;
import android.media.ExifInterface;
import android.net.Uri;
import android.os.Looper;
import android.provider.MediaStore;
import android.view.MotionEvent;
import android.view.View;
import android.widget.SeekBar;
import android.widget.Spinner;
import android.widget.TextView;
import dev.hetganedge.android.Backend;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.Arrays;
import org.json.JSONArray;
import org.junit.Test;
import org.robolectric.Robolectric;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.android.controller.ActivityController;

public class AppTest extends OnAndroid {
  private static final Uri PHOTO = Uri.parse("content://photos/1");

  private ActivityController<? extends Activity> screen;

  private void provide(String name) throws IOException {
    byte[] bytes = Files.readAllBytes(EXPECTED.resolve(name));
    shadowOf(context.getContentResolver())
        .registerInputStreamSupplier(PHOTO, () -> new ByteArrayInputStream(bytes));
  }

  private PhotoWork share(String name) throws Exception {
    provide(name);
    Intent intent = new Intent(Intent.ACTION_SEND).putExtra(Intent.EXTRA_STREAM, PHOTO);
    screen = Robolectric.buildActivity(MainActivity.class, intent).setup();
    await();
    return (PhotoWork) screen.get().onRetainNonConfigurationInstance();
  }

  private <T extends View> T view(int id) {
    return screen.get().findViewById(id);
  }

  private void press(int id) {
    assertTrue(view(id).isEnabled());
    view(id).performClick();
  }

  /** The status line, once the work is done. */
  private String await() throws InterruptedException {
    for (int i = 0; i < 12_000 && view(R.id.progress).getVisibility() == View.VISIBLE; i++) {
      Thread.sleep(20);
      shadowOf(Looper.getMainLooper()).idle();
    }
    return this.<TextView>view(R.id.status).getText().toString();
  }

  private Bitmap render(String name) throws IOException {
    shadowOf(Looper.getMainLooper()).idle();
    View root = screen.get().getWindow().getDecorView();
    Bitmap picture =
        Bitmap.createBitmap(root.getWidth(), root.getHeight(), Bitmap.Config.ARGB_8888);
    root.draw(new Canvas(picture));
    try (OutputStream file = Files.newOutputStream(EXPECTED.resolveSibling(name + ".png"))) {
      picture.compress(Bitmap.CompressFormat.PNG, 100, file);
    }
    return picture;
  }

  private void touch(long time, int action, float x, float y) {
    view(R.id.compare).dispatchTouchEvent(MotionEvent.obtain(time, time, action, x, y, 0));
  }

  private byte[] save(int id) throws InterruptedException {
    ByteArrayOutputStream saved = new ByteArrayOutputStream();
    Uri uri = Uri.withAppendedPath(MediaStore.Images.Media.EXTERNAL_CONTENT_URI, "" + id);
    shadowOf(context.getContentResolver()).registerOutputStream(uri, saved);
    press(R.id.save);
    assertEquals("Saved.", await());
    return saved.toByteArray();
  }

  @Test
  public void pickDenoiseRotateAndSave() throws Exception {
    provide("turned.jpg");
    screen = Robolectric.buildActivity(MainActivity.class).setup();
    await();
    assertEquals(
        Files.readAllLines(EXPECTED.resolve("default.txt")).get(0),
        this.<Spinner>view(R.id.model).getSelectedItem());
    press(R.id.pick);
    Intent picker = shadowOf(screen.get()).getNextStartedActivityForResult().intent;
    shadowOf(screen.get()).receiveResult(picker, Activity.RESULT_OK, new Intent().setData(PHOTO));
    assertEquals("240 × 300 pixels.", await());

    press(R.id.denoise);
    Activity before = screen.get();
    RuntimeEnvironment.setQualifiers("+land");
    screen.configurationChange().visible();
    assertTrue(before.isDestroyed());
    assertTrue(await().startsWith("Denoised in"));
    render("screen-landscape");

    byte[] saved = save(1);
    ExifInterface exif = new ExifInterface(new ByteArrayInputStream(saved));
    assertEquals(6, exif.getAttributeInt(ExifInterface.TAG_ORIENTATION, 0));
    Bitmap decoded = BitmapFactory.decodeByteArray(saved, 0, saved.length);
    assertEquals(300, decoded.getWidth());
    assertEquals(ColorSpace.get(ColorSpace.Named.DISPLAY_P3), decoded.getColorSpace());
  }

  @Test
  public void theSampleIsDenoisedAndTheSliderChangesWhatIsShownAndSaved() throws Exception {
    screen = Robolectric.buildActivity(MainActivity.class).setup();
    assertTrue(await().contains("sample"));
    assertFalse(view(R.id.strength).isEnabled());
    int[] noisy = middleRow(render("screen-start"));
    press(R.id.denoise);
    assertTrue(await().startsWith("Denoised in"));
    assertFalse(Arrays.equals(noisy, middleRow(render("screen-sample"))));
    int full = save(1).length;

    this.<SeekBar>view(R.id.strength).setProgress(0);
    assertArrayEquals(noisy, middleRow(render("screen-no-strength")));
    // Noise does not compress.
    assertTrue(save(2).length > 1.3 * full);
    screen.recreate();
    assertEquals("Strength 0%", this.<TextView>view(R.id.strength_label).getText().toString());
  }

  /** From the right of the line, clear of its handle. */
  private int[] middleRow(Bitmap picture) {
    int[] row = new int[200];
    picture.getPixels(row, 0, row.length, 500, view(R.id.compare).getHeight() / 2, row.length, 1);
    return row;
  }

  @Test
  public void theLineIsDraggedAndADoubleTapZooms() throws Exception {
    share("turned.jpg");
    this.<Spinner>view(R.id.backend).setSelection(Backend.GPU.ordinal());
    press(R.id.denoise);
    assertTrue(await().endsWith("not accelerated"));
    Bitmap start = render("screen-portrait");
    assertEquals(0xFFFFFFFF, start.getPixel(393, 900));
    touch(0, MotionEvent.ACTION_DOWN, 393, 600);
    touch(50, MotionEvent.ACTION_MOVE, 200, 600);
    touch(90, MotionEvent.ACTION_UP, 200, 600);
    Bitmap dragged = render("screen-zoomed");
    assertEquals(0xFFFFFFFF, dragged.getPixel(200, 900));
    for (long time : new long[] {1000, 1150}) {
      touch(time, MotionEvent.ACTION_DOWN, 400, 400);
      touch(time + 20, MotionEvent.ACTION_UP, 400, 400);
    }
    assertFalse(render("screen-zoomed").sameAs(dragged));
  }

  @Test
  public void aFiftyMegapixelPhotoIsDenoisedWholeOrCancelled() throws Exception {
    LiteRtShadows.passThrough = true;
    PhotoWork work = share("large.jpg");
    press(R.id.denoise);
    press(R.id.denoise);
    assertEquals("Cancelled.", await());
    assertNull(work.result);
    press(R.id.denoise);
    assertTrue(await().startsWith("Denoised in"));
    assertEquals(8160, work.result.getWidth());
    assertTrue(work.result.sameAs(work.photo.bitmap));
  }

  @Test
  public void aFileThatIsNoPhotoGetsAMessage() throws Exception {
    assertNull(share("default.txt").photo);
    assertEquals("Failed: This phone cannot decode that file", await());
  }

  @Test
  public void everyOrientationIsDrawnUpright() throws Exception {
    for (int turn = 1; turn <= 8; turn++) {
      provide("corner-" + turn + ".jpg");
      Photo photo = new Photo(context, PHOTO);
      Bitmap upright = Bitmap.createBitmap(photo.width(), photo.height(), Bitmap.Config.ARGB_8888);
      new Canvas(upright).drawBitmap(photo.bitmap, photo.upright(), null);
      assertEquals(48, upright.getWidth());
      assertTrue("orientation " + turn, (upright.getPixel(4, 4) & 0xFF) > 200);
    }
  }

  @Test
  public void theBenchmarkIsSharedAsJson() throws Exception {
    LiteRtShadows.passThrough = true;
    screen = Robolectric.buildActivity(BenchmarkActivity.class).setup();
    assertTrue(await().contains("ms a megapixel"));
    press(R.id.share);
    Intent send =
        shadowOf(screen.get()).getNextStartedActivity().getParcelableExtra(Intent.EXTRA_INTENT);
    JSONArray rows = new JSONArray(send.getStringExtra(Intent.EXTRA_TEXT));
    assertTrue(rows.getJSONObject(0).has("ms_per_megapixel"));
    assertTrue(rows.getJSONObject(1).getString("problem").endsWith("not accelerated"));
  }
}
