"""Defaults that the command line shows without importing anything heavy."""

DEFAULT_MODEL = "edge-photo"
RAW_MODEL = "edge-raw"
