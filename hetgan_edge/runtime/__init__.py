"""Running exported files. Nothing here imports torch."""
