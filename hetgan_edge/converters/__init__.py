"""Readers into the graph and writers out of it."""
