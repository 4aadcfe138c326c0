"""Running `.onnx` files in ONNX Runtime."""
