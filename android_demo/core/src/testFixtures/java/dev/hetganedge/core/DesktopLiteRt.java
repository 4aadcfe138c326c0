package dev.hetganedge.core;

import com.sun.jna.Memory;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.PointerByReference;
import java.io.IOException;
import java.util.Arrays;

/** An int8 model in the real LiteRT of the Python wheel, through its C API. */
public final class DesktopLiteRt {
  private static final NativeLibrary LIBRARY =
      NativeLibrary.getInstance(System.getProperty("litert"));
  private static final int CPU = 1;
  private static final int HOST_MEMORY = 1;
  private static final int INT8 = 9;
  private static final int READ_WRITE = 2;

  private final Pointer environment;
  private final Pointer compiled;
  // LiteRT reads the weights from here for as long as the model lives.
  private final Memory file;
  private final ModelCard card;
  private int[] shape;

  public DesktopLiteRt(byte[] model, ModelCard card) throws IOException {
    this.card = card;
    shape = new int[] {1, card.tileHeight, card.tileWidth, card.channels};
    file = new Memory(model.length);
    file.write(0, model, 0, model.length);
    environment = create("LiteRtCreateEnvironment", 0, null);
    Pointer loaded = create("LiteRtCreateModelFromBuffer", environment, file, file.size());
    Pointer options = create("LiteRtCreateOptions");
    call("LiteRtSetOptionsHardwareAccelerators", options, CPU);
    compiled = create("LiteRtCreateCompiledModel", environment, loaded, options);
  }

  public void resize(int... shape) throws IOException {
    call(
        "LiteRtCompiledModelResizeInputTensorNonStrict",
        compiled,
        0L,
        0L,
        shape,
        (long) shape.length);
    this.shape = shape;
  }

  /** The image and then, for a model that takes it, sigma. */
  public byte[] run(byte[]... signed) throws IOException {
    int[][] shapes = {shape, {1, 1, 1, 1}};
    Pointer[] inputs = new Pointer[signed.length];
    for (int i = 0; i < inputs.length; i++) {
      inputs[i] = buffer(shapes[i]);
      lock(inputs[i]).write(0, signed[i], 0, signed[i].length);
      call("LiteRtUnlockTensorBuffer", inputs[i]);
    }
    Pointer made = buffer(1, shape[1] * card.scale, shape[2] * card.scale, card.outputChannels);
    call("LiteRtRunCompiledModel", compiled, 0L, (long) inputs.length, inputs, 1L, new Pointer[] {made});
    byte[] output = lock(made).getByteArray(0, card.outputLength(shape[1], shape[2]));
    call("LiteRtUnlockTensorBuffer", made);
    return output;
  }

  private Pointer buffer(int... sizes) throws IOException {
    // LiteRtRankedTensorType: the element type, the rank, eight sizes and eight strides.
    int[] type = new int[18];
    type[0] = INT8;
    type[1] = sizes.length;
    System.arraycopy(sizes, 0, type, 2, sizes.length);
    long bytes = (long) sizes[1] * sizes[2] * sizes[3] + 64;
    return create("LiteRtCreateManagedTensorBuffer", environment, HOST_MEMORY, type, bytes);
  }

  private static Pointer lock(Pointer buffer) throws IOException {
    PointerByReference address = new PointerByReference();
    call("LiteRtLockTensorBuffer", buffer, address, READ_WRITE);
    return address.getValue();
  }

  private static Pointer create(String function, Object... arguments) throws IOException {
    PointerByReference result = new PointerByReference();
    Object[] all = Arrays.copyOf(arguments, arguments.length + 1);
    all[arguments.length] = result;
    call(function, all);
    return result.getValue();
  }

  private static void call(String function, Object... arguments) throws IOException {
    int status = LIBRARY.getFunction(function).invokeInt(arguments);
    if (status != 0) {
      throw new IOException(function + " gave status " + status);
    }
  }
}
