package dev.hetganedge.core;

import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.HashMap;
import java.util.Map;

/** Runs an {@code .onnx} file. ONNX Runtime is optional: add it to the app to use this class. */
public final class OnnxEngine implements Engine {
  private final OrtEnvironment environment = OrtEnvironment.getEnvironment();
  private final OrtSession session;
  private final ModelCard card;
  private final boolean integer;
  private final long[] shape;

  public OnnxEngine(byte[] model, ModelCard card, int threads) throws IOException {
    this.card = card;
    integer = card.onnxInteger;
    shape = new long[] {1, card.tileHeight, card.tileWidth, card.channels};
    try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
      environment.setTelemetry(false);
      options.setIntraOpNumThreads(threads);
      session = environment.createSession(model, options);
    } catch (OrtException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  @Override
  public boolean resize(int height, int width) {
    if (card.fixedSize) {
      return false;
    }
    shape[1] = height;
    shape[2] = width;
    return true;
  }

  @Override
  public byte[] run(byte[] pixels) throws IOException {
    return run(pixels, 0);
  }

  @Override
  public byte[] run(byte[] pixels, int sigma) throws IOException {
    try (OnnxTensor noisy = tensor(pixels, shape);
        OnnxTensor level = tensor(new byte[] {(byte) sigma}, 1, 1, 1, 1);
        OrtSession.Result result = session.run(inputs(noisy, level))) {
      OnnxTensor denoised = (OnnxTensor) result.get(0);
      return integer
          ? denoised.getByteBuffer().array()
          : Packing.toPixels(denoised.getFloatBuffer().array());
    } catch (OrtException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  private Map<String, OnnxTensor> inputs(OnnxTensor noisy, OnnxTensor sigma) {
    Map<String, OnnxTensor> inputs = new HashMap<>();
    inputs.put("noisy", noisy);
    if (card.takesSigma) {
      inputs.put("sigma", sigma);
    }
    return inputs;
  }

  private OnnxTensor tensor(byte[] pixels, long... shape) throws OrtException {
    return integer
        ? OnnxTensor.createTensor(environment, ByteBuffer.wrap(pixels), shape, OnnxJavaType.UINT8)
        : OnnxTensor.createTensor(environment, FloatBuffer.wrap(Packing.toFloats(pixels)), shape);
  }

  @Override
  public void close() {
    try {
      session.close();
    } catch (OrtException e) {
      throw new IllegalStateException(e);
    }
  }
}
