"""Float TFLite models, restated as ONNX."""
