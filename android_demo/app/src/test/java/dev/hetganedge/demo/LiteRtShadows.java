package dev.hetganedge.demo;

import android.content.res.AssetManager;
import com.google.ai.edge.litert.Accelerator;
import com.google.ai.edge.litert.CompiledModel;
import com.google.ai.edge.litert.JniHandle;
import com.google.ai.edge.litert.LiteRtException;
import com.google.ai.edge.litert.Status;
import com.google.ai.edge.litert.TensorBuffer;
import dev.hetganedge.core.DesktopLiteRt;
import dev.hetganedge.core.ModelCard;
import java.io.IOException;
import java.util.List;
import org.robolectric.annotation.Implementation;
import org.robolectric.annotation.Implements;
import org.robolectric.shadow.api.Shadow;

/** Stands in for LiteRT's JNI layer, which is built only for Android, with desktop LiteRT. */
public final class LiteRtShadows {
  enum Gpu {
    MISSING,
    WRONG,
    RIGHT
  }

  static volatile Gpu gpu;

  /** Skips the model, for tests of what surrounds it on large photos. */
  static volatile boolean passThrough;

  @Implements(value = CompiledModel.class, isInAndroidSdk = false)
  public static class Model extends Handle {
    private DesktopLiteRt runtime;
    private boolean wrong;

    @Implementation
    protected static void __staticInitializer__() {}

    @Implementation
    protected static CompiledModel create(
        AssetManager assets, String file, CompiledModel.Options options)
        throws IOException, LiteRtException {
      boolean onGpu = options.getAccelerators().contains(Accelerator.GPU);
      if (onGpu && gpu == Gpu.MISSING) {
        throw new LiteRtException(Status.values()[1], "no OpenCL");
      }
      ModelCard card =
          new ModelCard(new String(assets.open(file.replace(".tflite", ".json")).readAllBytes()));
      CompiledModel model = Shadow.newInstanceOf(CompiledModel.class);
      Model shadow = Shadow.extract(model);
      shadow.runtime =
          new DesktopLiteRt(
              assets.open(file).readAllBytes(), 1, card.tile, card.tile, card.channels);
      shadow.wrong = onGpu && gpu == Gpu.WRONG;
      return model;
    }

    @Implementation
    protected void resizeInputTensorNonStrict(String name, int[] shape) throws IOException {
      runtime.resize(shape);
    }

    @Implementation
    protected List<TensorBuffer> createInputBuffers() {
      return List.of(new TensorBuffer(0));
    }

    @Implementation
    protected List<TensorBuffer> createOutputBuffers() {
      return List.of(new TensorBuffer(0));
    }

    @Implementation
    protected void run(List<TensorBuffer> inputs, List<TensorBuffer> outputs) throws IOException {
      byte[] input = Shadow.<Buffer>extract(inputs.get(0)).bytes;
      Shadow.<Buffer>extract(outputs.get(0)).bytes =
          wrong || passThrough ? input : runtime.run(input);
    }
  }

  @Implements(value = JniHandle.class, isInAndroidSdk = false)
  public static class Handle {
    @Implementation
    protected void close() {}
  }

  @Implements(value = TensorBuffer.class, isInAndroidSdk = false)
  public static class Buffer extends Handle {
    private byte[] bytes;

    @Implementation
    protected static void __staticInitializer__() {}

    @Implementation
    protected void writeInt8(byte[] values) {
      bytes = values;
    }

    @Implementation
    protected byte[] readInt8() {
      return bytes;
    }
  }
}
