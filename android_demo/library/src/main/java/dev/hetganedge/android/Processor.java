package dev.hetganedge.android;

import android.content.Context;
import com.google.ai.edge.litert.Accelerator;
import com.google.ai.edge.litert.BuiltinNpuAcceleratorProvider;
import com.google.ai.edge.litert.CompiledModel.CpuOptions;
import com.google.ai.edge.litert.CompiledModel.GpuOptions;
import com.google.ai.edge.litert.CompiledModel.Options;
import com.google.ai.edge.litert.Environment;
import com.google.ai.edge.litert.LiteRtException;
import dev.hetganedge.core.ModelCard;

/** One way for LiteRT to run a model. Any but the CPU takes the whole model or refuses it. */
enum Processor {
  CPU,
  OPENCL,
  OPENGL,
  NPU;

  /** The ways to try for {@code backend}, in order, before the CPU. */
  static Processor[] accelerating(Backend backend, ModelCard card) {
    if (backend == Backend.GPU) {
      // LiteRT's OpenGL delegate converts int8 inputs and outputs, and its OpenCL one does not.
      return card.integer ? new Processor[] {OPENGL, OPENCL} : new Processor[] {OPENCL, OPENGL};
    }
    return backend == Backend.NPU ? new Processor[] {NPU} : new Processor[0];
  }

  Environment environment(Context context) throws LiteRtException {
    return this == NPU
        ? Environment.create(context, new BuiltinNpuAcceleratorProvider(context))
        : Environment.create();
  }

  Options options(int threads) {
    if (this == NPU) {
      // LiteRT adds the CPU to a lone NPU, and would then hide that the NPU refused the model.
      return new Options(Accelerator.NPU, Accelerator.NONE);
    }
    Options options = new Options(this == CPU ? Accelerator.CPU : Accelerator.GPU);
    if (this == CPU) {
      options.setCpuOptions(new CpuOptions(threads, null, null));
    } else {
      GpuOptions.Backend api =
          this == OPENGL ? GpuOptions.Backend.OPENGL : GpuOptions.Backend.OPENCL;
      options.setGpuOptions(
          new GpuOptions(
              null, null, null, null, null, null, null, null, null, null, null, null, api, null,
              null));
    }
    return options;
  }
}
