"""Passes on a float graph. Each keeps the graph's function."""
