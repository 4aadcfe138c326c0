"""Quantization, as functions from graph to graph."""
