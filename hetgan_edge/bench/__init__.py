"""Timing exported files, here or on a device. Nothing here imports torch."""
