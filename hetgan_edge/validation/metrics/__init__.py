"""Full-reference metrics, one a file. Each takes float arrays in levels of 255, reference first.

They need only NumPy, which keeps a board's install small.
"""
