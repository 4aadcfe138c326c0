"""Writing `.onnx` files."""
