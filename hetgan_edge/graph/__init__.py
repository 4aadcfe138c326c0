"""The graph in the middle, its PyTorch executor and its float passes."""
