"""Passes that restate a graph in the operators that a back end has, with the same integers."""
