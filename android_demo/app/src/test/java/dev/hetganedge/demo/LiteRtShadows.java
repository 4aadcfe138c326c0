package dev.hetganedge.demo;

import android.content.Context;
import android.content.res.AssetManager;
import com.google.ai.edge.litert.Accelerator;
import com.google.ai.edge.litert.CompiledModel;
import com.google.ai.edge.litert.CompiledModel.GpuOptions;
import com.google.ai.edge.litert.Environment;
import com.google.ai.edge.litert.JniHandle;
import com.google.ai.edge.litert.LiteRtException;
import com.google.ai.edge.litert.NpuAcceleratorProvider;
import com.google.ai.edge.litert.Status;
import com.google.ai.edge.litert.TensorBuffer;
import dev.hetganedge.core.DesktopLiteRt;
import dev.hetganedge.core.ModelCard;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import org.robolectric.annotation.Implementation;
import org.robolectric.annotation.Implements;
import org.robolectric.shadow.api.Shadow;

/** Stands in for LiteRT's JNI layer, which is built only for Android, with desktop LiteRT. */
public final class LiteRtShadows {
  /** What the phone has, of "OPENCL", "OPENGL" and "NPU". */
  static volatile Set<String> phone;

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
        AssetManager assets, String file, CompiledModel.Options options, Environment environment)
        throws IOException, LiteRtException {
      Set<Accelerator> asked = options.getAccelerators();
      String processor = "CPU";
      if (asked.contains(Accelerator.GPU)) {
        boolean openGl = options.getGpuOptions().getBackend() == GpuOptions.Backend.OPENGL;
        processor = openGl ? "OPENGL" : "OPENCL";
      } else if (asked.contains(Accelerator.NPU)) {
        processor = "NPU";
      }
      // As in LiteRT, it is an error only if the CPU may not take what is left.
      if (!phone.contains(processor) && !asked.contains(Accelerator.CPU)) {
        throw new LiteRtException(Status.values()[1], "Some ops are not accelerated");
      }
      // As MediaTek's and Samsung's plug-ins, which lack depth-to-space.
      if (processor.equals("NPU") && file.startsWith("edge") && !file.endsWith(".npu.tflite")) {
        throw new LiteRtException(Status.values()[1], "Some ops are not accelerated");
      }
      String json = file.replaceFirst("(\\.npu)?\\.tflite$", ".json");
      ModelCard card = new ModelCard(new String(assets.open(json).readAllBytes()));
      CompiledModel model = Shadow.newInstanceOf(CompiledModel.class);
      Model shadow = Shadow.extract(model);
      shadow.runtime = new DesktopLiteRt(assets.open(file).readAllBytes(), card);
      // LiteRT's OpenCL delegate neither reads nor writes int8 inputs and outputs.
      shadow.wrong = processor.equals("OPENCL") && card.integer;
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

  @Implements(value = Environment.class, isInAndroidSdk = false)
  public static class Runtime extends Handle {
    @Implementation
    protected static void __staticInitializer__() {}

    @Implementation
    protected static Environment create() {
      return Shadow.newInstanceOf(Environment.class);
    }

    @Implementation
    protected static Environment create(Context context, NpuAcceleratorProvider libraries) {
      return create();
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
