"""Keeping a graph within the range of float16."""
