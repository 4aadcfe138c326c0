package dev.hetganedge.core;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.function.UnaryOperator;
import org.json.JSONObject;
import org.junit.Test;

/** The core with real runtimes and real files, against what `hetgan-edge denoise` wrote. */
public class TilerTest {
  private static final Path EXPECTED = Path.of(System.getProperty("expected"));

  private static final class Rgba implements Raster {
    final int width;
    final byte[] bytes;

    Rgba(int width, byte[] bytes) {
      this.width = width;
      this.bytes = bytes;
    }

    public int width() {
      return width;
    }

    public int height() {
      return bytes.length / 4 / width;
    }

    public boolean hasAlpha() {
      return false;
    }

    public byte[] read(int left, int top, int columns, int rows) {
      byte[] part = new byte[columns * rows * 4];
      for (int y = 0; y < rows; y++) {
        System.arraycopy(bytes, ((top + y) * width + left) * 4, part, y * columns * 4, columns * 4);
      }
      return part;
    }

    public void write(int left, int top, int columns, int rows, byte[] part) {
      for (int y = 0; y < rows; y++) {
        System.arraycopy(part, y * columns * 4, bytes, ((top + y) * width + left) * 4, columns * 4);
      }
    }
  }

  private static Engine liteRt(byte[] model, ModelCard card) throws IOException {
    DesktopLiteRt runtime = new DesktopLiteRt(model, card);
    return new Engine() {
      public boolean resize(int height, int width) throws IOException {
        runtime.resize(1, height, width, card.channels);
        return true;
      }

      public byte[] run(byte[] pixels) throws IOException {
        return Packing.flipSign(runtime.run(Packing.flipSign(pixels)));
      }

      public byte[] run(byte[] pixels, int sigma) throws IOException {
        byte[] level = Packing.flipSign(new byte[] {(byte) sigma});
        return card.takesSigma
            ? Packing.flipSign(runtime.run(Packing.flipSign(pixels), level))
            : run(pixels);
      }

      public void close() {}
    };
  }

  private static Engine fixedSize(UnaryOperator<byte[]> function) {
    return new Engine() {
      public boolean resize(int height, int width) {
        return false;
      }

      public byte[] run(byte[] pixels) {
        return function.apply(pixels);
      }

      public void close() {}
    };
  }

  private static ModelCard card(String model) throws IOException {
    return new ModelCard(Files.readString(EXPECTED.resolve(model).resolve("model.json")));
  }

  private static void assertSameBytes(String model, String kind) throws IOException {
    ModelCard card = card(model);
    Path folder = EXPECTED.resolve(model);
    byte[] file = Files.readAllBytes(folder.resolve("model." + kind));
    List<Case> cases = Case.of(folder, kind);
    assertTrue(cases.size() >= 5);
    try (Engine engine = kind.equals("onnx") ? new OnnxEngine(file, card, 1) : liteRt(file, card)) {
      for (Case each : cases) {
        Rgba noisy = new Rgba(each.width, each.noisy);
        Rgba denoised = new Rgba(each.width * card.scale, new byte[each.expected.length]);
        new Tiler(card, engine).denoise(noisy, denoised, each.sigma, Progress.NONE);
        if (card.hasStrength()) {
          each.strength.blend(noisy, denoised, denoised);
        }
        assertArrayEquals(each.name, each.expected, denoised.bytes);
      }
    }
  }

  @Test
  public void theBundledModelInLiteRtGivesPythonsBytes() throws IOException {
    assertSameBytes("bundled", "tflite");
  }

  @Test
  public void aStridedModelGivesPythonsBytes() throws IOException {
    assertSameBytes("strided", "tflite");
    assertSameBytes("strided", "onnx");
  }

  @Test
  public void aWideTileGivesPythonsBytes() throws IOException {
    assertSameBytes("wide", "tflite");
    assertSameBytes("wide", "onnx");
  }

  @Test
  public void aGreyModelGivesPythonsBytes() throws IOException {
    assertSameBytes("grey", "tflite");
    assertSameBytes("grey", "onnx");
  }

  @Test
  public void anUpscalerAndModelsOfSigmaAndOfAlphaGivePythonsBytes() throws IOException {
    for (String model : List.of("upscaler", "level", "rgba")) {
      assertSameBytes(model, "tflite");
      assertSameBytes(model, "onnx");
    }
  }

  @Test
  public void sigmaIsNeverGuessedOrIgnored() throws IOException {
    Rgba image = new Rgba(2, new byte[8]);
    Tiler told = new Tiler(card("level"), fixedSize(tile -> tile));
    Tiler blind = new Tiler(card("strided"), fixedSize(tile -> tile));
    assertThrows(IllegalArgumentException.class, () -> told.denoise(image, image, Progress.NONE));
    assertThrows(
        IllegalArgumentException.class, () -> told.denoise(image, image, 51, Progress.NONE));
    assertThrows(
        IllegalArgumentException.class, () -> blind.denoise(image, image, 9, Progress.NONE));
  }

  @Test
  public void eachFillGivesPythonsBytes() throws IOException {
    for (String fill : List.of("reflect", "replicate", "zeros")) {
      assertSameBytes(fill, "onnx");
    }
  }

  @Test
  public void anEngineThatCannotResizeGetsMirrorPadding() throws IOException {
    ModelCard card = card("strided");
    Rgba noisy = new Rgba(2, new byte[] {1, 1, 1, 9, 2, 2, 2, 9});
    Rgba denoised = new Rgba(2, new byte[8]);
    Engine engine =
        fixedSize(
            tile -> {
              assertEquals(card.tileHeight * card.tileWidth * 3, tile.length);
              assertArrayEquals(new byte[] {2, 2, 2, 2, 2, 2, 1}, Arrays.copyOfRange(tile, 3, 10));
              return tile;
            });
    new Tiler(card, engine).denoise(noisy, denoised, Progress.NONE);
    assertArrayEquals(noisy.bytes, denoised.bytes);
  }

  @Test
  public void cancellingStopsBeforeTheNextTile() throws IOException {
    int[] runs = {0};
    Engine counting =
        fixedSize(
            tile -> {
              runs[0]++;
              return tile;
            });
    Tiler tiler = new Tiler(card("strided"), counting);
    Rgba image = new Rgba(500, new byte[500 * 500 * 4]);
    assertThrows(
        CancellationException.class, () -> tiler.denoise(image, image, (done, total) -> done < 2));
    assertEquals(2, runs[0]);
  }

  @Test
  public void aStrengthOutOfRangeIsRefused() {
    for (double strength : new double[] {-0.1, 1.1, Double.NaN}) {
      assertThrows(IllegalArgumentException.class, () -> new Strength(strength, 1));
      assertThrows(IllegalArgumentException.class, () -> new Strength(1, strength));
    }
  }

  @Test
  public void aCardThatCannotBeTiledOrIsNewerIsRefused() throws IOException {
    String good = Files.readString(EXPECTED.resolve("bundled/model.json"));
    assertThrows(
        IOException.class,
        () -> new ModelCard(good.replaceFirst("\"halo\": \\d+", "\"halo\": 999")));
    assertThrows(
        IOException.class, () -> new ModelCard(good.replace("\"format\": 1", "\"format\": 3")));
    for (String key : List.of("signature", "fill")) {
      String other = new JSONObject(good).put(key, "unknown").toString();
      assertThrows(key, IOException.class, () -> new ModelCard(other));
    }
    assertThrows(IOException.class, () -> new ModelCard(good.substring(0, 40)));
  }
}
