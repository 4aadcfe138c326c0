package dev.hetganedge.android;

import android.content.Context;
import android.content.res.AssetManager;
import android.graphics.Bitmap;
import android.system.ErrnoException;
import android.system.Os;
import dev.hetganedge.core.Engine;
import dev.hetganedge.core.ModelCard;
import dev.hetganedge.core.OnnxEngine;
import dev.hetganedge.core.Progress;
import dev.hetganedge.core.Strength;
import dev.hetganedge.core.TestTile;
import dev.hetganedge.core.Tiler;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;

/** Bitmap in, bitmap out. Open, use and close it on one thread, which is not the main one. */
public final class Denoiser implements Closeable {
  /** The model that the library holds. */
  public static final String DEFAULT_MODEL = "edge-photo.int8";

  /** More than this would reach a phone's slow cores, which the others then wait for. */
  private static final int MOST_THREADS = 4;

  private final ModelCard card;
  private Engine engine;
  private Backend backend;
  private String fallbackReason;
  private int sigma = Tiler.NO_SIGMA;

  /** The models in the app's assets, such as {@code edge-photo.int8}. */
  public static List<String> models(Context context) throws IOException {
    List<String> files = Arrays.asList(context.getAssets().list(""));
    List<String> names = new ArrayList<>();
    for (String file : files) {
      String name = file.replaceFirst("\\.json$", "");
      if (!name.equals(file)
          && (files.contains(name + ".tflite") || files.contains(name + ".onnx"))) {
        names.add(name);
      }
    }
    return names;
  }

  /** The card of one of those, without loading the model. */
  public static ModelCard card(Context context, String model) throws IOException {
    byte[] json = read(context.getAssets(), model + ".json");
    return new ModelCard(new String(json, StandardCharsets.UTF_8));
  }

  /** The default model, on the CPU. */
  public Denoiser(Context context) throws IOException {
    this(context, DEFAULT_MODEL, Backend.CPU);
  }

  /** Loads the assets {@code model.json} and {@code model.tflite} or {@code model.onnx}. */
  public Denoiser(Context context, String model, Backend wanted) throws IOException {
    AssetManager assets = context.getAssets();
    card = card(context, model);
    int threads = Math.min(Runtime.getRuntime().availableProcessors(), MOST_THREADS);
    if (wanted == Backend.ONNX) {
      engine = openOnnx(read(assets, model + ".onnx"), threads);
      backend = Backend.ONNX;
      return;
    }
    Context application = context.getApplicationContext();
    engine = new LiteRtEngine(application, model + ".tflite", card, Processor.CPU, threads);
    backend = Backend.CPU;
    StringJoiner refusals = new StringJoiner("; ");
    // MediaTek's and Samsung's plug-ins lack an operator that the usual file may have.
    boolean forNpu =
        wanted == Backend.NPU && Arrays.asList(assets.list("")).contains(model + ".npu.tflite");
    String file = model + (forNpu ? ".npu.tflite" : ".tflite");
    for (Processor processor : Processor.accelerating(wanted, card)) {
      try {
        adopt(new LiteRtEngine(application, file, card, processor, threads));
        backend = wanted;
        return;
      } catch (IOException e) {
        refusals.add(processor + ": " + e.getMessage());
      }
    }
    fallbackReason = backend == wanted ? null : refusals.toString();
  }

  /** Replaces the CPU's engine, if {@code accelerated} agrees with it. */
  private void adopt(Engine accelerated) throws IOException {
    try {
      new TestTile(card).requireAgreement(engine, accelerated);
    } catch (IOException e) {
      accelerated.close();
      throw e;
    }
    engine.close();
    engine = accelerated;
  }

  /** The back end in use, which is the CPU if the GPU or NPU was asked for and failed. */
  public Backend backend() {
    return backend;
  }

  /** Why the back end that was asked for is not in use, or null if it is. */
  public String fallbackReason() {
    return fallbackReason;
  }

  /** What the model takes and gives. */
  public ModelCard card() {
    return card;
  }

  /** For a model that {@link ModelCard#takesSigma}: the noise of later photos, in levels of 255. */
  public void setSigma(int sigma) {
    this.sigma = sigma;
  }

  /** A new ARGB_8888 bitmap with the same colour space and alpha, enlarged by the card's scale. */
  public Bitmap denoise(Bitmap noisy) throws IOException {
    return denoise(noisy, Progress.NONE);
  }

  public Bitmap denoise(Bitmap noisy, Progress progress) throws IOException {
    return denoise(noisy, Strength.FULL, progress);
  }

  public Bitmap denoise(Bitmap noisy, Strength strength, Progress progress) throws IOException {
    if (!strength.isFull() && !card.hasStrength()) {
      throw new IllegalArgumentException("This model has no strength to set");
    }
    BitmapRaster source = BitmapRaster.of(noisy);
    BitmapRaster target = source.blankCopy(card.scale);
    new Tiler(card, engine).denoise(source, target, sigma, progress);
    if (!strength.isFull()) {
      strength.blend(source, target, target);
    }
    target.bitmap.setDensity(noisy.getDensity());
    return target.bitmap;
  }

  /** A new bitmap at another strength, from a result at full strength. It runs no model. */
  public static Bitmap blend(Bitmap noisy, Bitmap denoised, Strength strength) {
    BitmapRaster source = BitmapRaster.of(noisy);
    BitmapRaster target = source.blankCopy(1);
    strength.blend(source, BitmapRaster.of(denoised), target);
    target.bitmap.setDensity(noisy.getDensity());
    return target.bitmap;
  }

  /** Times one tile {@code runs} times. Halos are not counted, as in {@code hetgan-edge bench}. */
  public double msPerMegapixel(int runs, Progress progress) throws IOException {
    return new TestTile(card).msPerMegapixel(engine, runs, progress);
  }

  @Override
  public void close() {
    engine.close();
  }

  private Engine openOnnx(byte[] model, int threads) throws IOException {
    if (!Backend.ONNX.isIncluded()) {
      throw new IOException("Add com.microsoft.onnxruntime:onnxruntime-android to the app");
    }
    try {
      Os.setenv("ORT_DISABLE_TELEMETRY", "1", true);
    } catch (ErrnoException e) {
      throw new IOException(e);
    }
    return new OnnxEngine(model, card, threads);
  }

  private static byte[] read(AssetManager assets, String name) throws IOException {
    try (InputStream input = assets.open(name)) {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      byte[] chunk = new byte[1 << 16];
      for (int count; (count = input.read(chunk)) != -1; ) {
        bytes.write(chunk, 0, count);
      }
      return bytes.toByteArray();
    }
  }
}
