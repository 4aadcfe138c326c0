"""The tracer of ONNX models, which every other reader ends in."""
