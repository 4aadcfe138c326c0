"""Keras models and SavedModels, by way of TensorFlow's converter."""
