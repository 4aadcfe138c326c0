package dev.hetganedge.android;

import android.content.Context;
import android.os.Build;
import java.io.File;

public enum Backend {
  /** LiteRT with XNNPACK. */
  CPU,
  /** LiteRT on the GPU, if it takes the whole model and agrees with the CPU on a test tile. */
  GPU,
  /** ONNX Runtime on the CPU. The app must include it, and the model's {@code .onnx} file. */
  ONNX,
  /** LiteRT on the NPU, on the same terms as the GPU. The app must include the chip's plug-in. */
  NPU;

  /** Whether it is worth offering: an NPU also needs Android 12, and a plug-in in the app. */
  public boolean isAvailable(Context context) {
    if (this != NPU) {
      return isIncluded();
    }
    String folder = context.getApplicationInfo().nativeLibraryDir;
    String[] plugIns =
        folder == null ? null : new File(folder).list((in, name) -> name.startsWith("libLiteRtDispatch"));
    return Build.VERSION.SDK_INT >= 31 && plugIns != null && plugIns.length > 0;
  }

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
