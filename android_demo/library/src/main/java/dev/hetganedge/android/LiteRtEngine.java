package dev.hetganedge.android;

import android.content.Context;
import com.google.ai.edge.litert.CompiledModel;
import com.google.ai.edge.litert.Environment;
import com.google.ai.edge.litert.LiteRtException;
import com.google.ai.edge.litert.TensorBuffer;
import dev.hetganedge.core.Engine;
import dev.hetganedge.core.ModelCard;
import dev.hetganedge.core.Packing;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Runs a {@code .tflite} asset on one processor. */
final class LiteRtEngine implements Engine {
  private final Context context;
  private final String file;
  private final ModelCard card;
  private final Processor processor;
  private final int threads;
  private final List<TensorBuffer> inputs = new ArrayList<>();
  private final List<TensorBuffer> outputs = new ArrayList<>();
  private Environment environment;
  private CompiledModel model;
  private int height;
  private int width;

  LiteRtEngine(Context context, String file, ModelCard card, Processor processor, int threads)
      throws IOException {
    this.context = context;
    this.file = file;
    this.card = card;
    this.processor = processor;
    this.threads = threads;
    load(card.tileHeight, card.tileWidth);
  }

  private void load(int height, int width) throws IOException {
    if (model != null && height == this.height && width == this.width) {
      return;
    }
    close();
    try {
      environment = processor.environment(context);
      model =
          CompiledModel.create(context.getAssets(), file, processor.options(threads), environment);
      if (height != card.tileHeight || width != card.tileWidth) {
        model.resizeInputTensorNonStrict("noisy", new int[] {1, height, width, card.channels});
      }
      inputs.addAll(model.createInputBuffers());
      outputs.addAll(model.createOutputBuffers());
    } catch (LiteRtException e) {
      close();
      throw new IOException(file + ": " + e.getMessage(), e);
    }
    this.height = height;
    this.width = width;
  }

  @Override
  public boolean resize(int height, int width) throws IOException {
    boolean whole = height == card.tileHeight && width == card.tileWidth;
    if (!whole && processor == Processor.CPU && !card.fixedSize) {
      try {
        load(height, width);
        run(new byte[height * width * card.channels]);
        return true;
      } catch (IOException e) {
        // Outside XNNPACK, a transposed convolution cannot change size; the tiler pads instead.
        close();
      }
    }
    load(card.tileHeight, card.tileWidth);
    return whole;
  }

  @Override
  public byte[] run(byte[] pixels) throws IOException {
    return run(pixels, 0);
  }

  @Override
  public byte[] run(byte[] pixels, int sigma) throws IOException {
    byte[] denoised;
    try {
      write(inputs.get(0), pixels);
      if (card.takesSigma) {
        write(inputs.get(1), new byte[] {(byte) sigma});
      }
      model.run(inputs, outputs);
      TensorBuffer output = outputs.get(0);
      denoised =
          card.integer ? Packing.flipSign(output.readInt8()) : Packing.toPixels(output.readFloat());
    } catch (LiteRtException e) {
      throw new IOException(file + ": " + e.getMessage(), e);
    }
    if (denoised.length != card.outputLength(height, width)) {
      throw new IOException(file + ": its output does not match its card");
    }
    return denoised;
  }

  private void write(TensorBuffer input, byte[] pixels) throws LiteRtException {
    if (card.integer) {
      input.writeInt8(Packing.flipSign(pixels));
    } else {
      input.writeFloat(Packing.toFloats(pixels));
    }
  }

  @Override
  public void close() {
    inputs.forEach(TensorBuffer::close);
    outputs.forEach(TensorBuffer::close);
    inputs.clear();
    outputs.clear();
    if (model != null) {
      model.close();
      model = null;
    }
    if (environment != null) {
      environment.close();
      environment = null;
    }
  }
}
