"""Data folders, noise models and generated images."""
