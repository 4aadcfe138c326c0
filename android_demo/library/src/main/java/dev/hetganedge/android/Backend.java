package dev.hetganedge.android;

public enum Backend {
  /** LiteRT with XNNPACK. */
  CPU,
  /** LiteRT on the GPU, if it takes the whole model and agrees with the CPU on a test tile. */
  GPU,
  /** ONNX Runtime on the CPU. The app must include it, and the model's {@code .onnx} file. */
  ONNX,
  /** LiteRT on the NPU, on the same terms as the GPU. The app must include the chip's plug-in. */
  NPU;

  /** Whether the app includes this back end's runtime. */
  public boolean isIncluded() {
    try {
      if (this == ONNX) {
        Class.forName("ai.onnxruntime.OrtEnvironment", false, Backend.class.getClassLoader());
      }
      return true;
    } catch (ClassNotFoundException e) {
      return false;
    }
  }
}
