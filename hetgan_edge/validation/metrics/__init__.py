"""Full-reference metrics, one a file. Each takes float arrays in levels of 255, reference first."""
