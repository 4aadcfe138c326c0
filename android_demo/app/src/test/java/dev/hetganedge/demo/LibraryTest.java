package dev.hetganedge.demo;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import android.graphics.Bitmap;
import android.graphics.ColorSpace;
import dev.hetganedge.android.Backend;
import dev.hetganedge.android.Denoiser;
import dev.hetganedge.core.Case;
import dev.hetganedge.core.Progress;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import org.junit.Test;

public class LibraryTest extends OnAndroid {
  private static byte[] bytes(Bitmap bitmap) {
    ByteBuffer buffer = ByteBuffer.allocate(bitmap.getByteCount());
    bitmap.copyPixelsToBuffer(buffer);
    return buffer.array();
  }

  /** With the quickest model, as each accelerator costs two whole tiles. */
  private Denoiser open(Backend backend, String... phone) throws IOException {
    LiteRtShadows.phone = Set.of(phone);
    return new Denoiser(context, "edge-tiny-25.int8", backend);
  }

  @Test
  public void itGivesPythonsBytesAtEachStrengthInTheBitmapsOwnColourSpace() throws IOException {
    ColorSpace p3 = ColorSpace.get(ColorSpace.Named.DISPLAY_P3);
    List<Case> cases = Case.of(EXPECTED.resolve("bundled"), "tflite");
    cases.removeIf(each -> each.width != 37);
    assertTrue(cases.size() >= 4);
    try (Denoiser denoiser = new Denoiser(context)) {
      for (Case each : cases) {
        Bitmap noisy =
            Bitmap.createBitmap(each.width, each.height, Bitmap.Config.ARGB_8888, false, p3);
        noisy.copyPixelsFromBuffer(ByteBuffer.wrap(each.noisy));
        noisy.setDensity(72);
        Bitmap denoised = denoiser.denoise(noisy, each.strength, Progress.NONE);
        assertArrayEquals(each.name, each.expected, bytes(denoised));
        assertEquals(p3, denoised.getColorSpace());
        Bitmap blended = Denoiser.blend(noisy, denoiser.denoise(noisy), each.strength);
        assertArrayEquals(each.name, each.expected, bytes(blended));
      }
    }
  }

  @Test
  public void alphaPassesThroughPremultipliedOrNot() throws IOException {
    LiteRtShadows.passThrough = true;
    int[] colours = {0x80C86432, 0x00000000, 0xFF102030, 0x10FFFFFF};
    Bitmap premultiplied = Bitmap.createBitmap(colours, 2, 2, Bitmap.Config.ARGB_8888);
    Bitmap straight = Bitmap.createBitmap(2, 2, Bitmap.Config.ARGB_8888);
    straight.setPremultiplied(false);
    straight.setPixels(colours, 0, 2, 0, 0, 2, 2);
    try (Denoiser denoiser = open(Backend.CPU)) {
      assertArrayEquals(bytes(premultiplied), bytes(denoiser.denoise(premultiplied)));
      assertArrayEquals(bytes(premultiplied), bytes(denoiser.denoise(straight)));
    }
  }

  @Test
  public void theGpuIsUsedOnlyIfItAgreesWithTheCpu() throws IOException {
    try (Denoiser denoiser = open(Backend.GPU, "OPENCL")) {
      assertEquals(Backend.CPU, denoiser.backend());
      assertTrue(denoiser.fallbackReason().endsWith("levels off"));
    }
    try (Denoiser denoiser = open(Backend.GPU, "OPENCL", "OPENGL")) {
      assertEquals(Backend.GPU, denoiser.backend());
      assertNull(denoiser.fallbackReason());
    }
  }

  @Test
  public void theCpuNeverPassesForAnNpu() throws IOException {
    try (Denoiser denoiser = open(Backend.NPU)) {
      assertEquals(Backend.CPU, denoiser.backend());
      assertTrue(denoiser.fallbackReason().startsWith("NPU: "));
    }
    assertFalse(Backend.NPU.isAvailable(context));
  }

  @Test
  public void anNpuIsGivenTheFileWithoutDepthToSpace() throws IOException {
    LiteRtShadows.phone = Set.of("CPU", "NPU");
    try (Denoiser denoiser = new Denoiser(context, Denoiser.DEFAULT_MODEL, Backend.NPU)) {
      assertEquals(Backend.NPU, denoiser.backend());
    }
  }
}
