"""Running `.tflite` files in LiteRT."""
