"""A photo through a model: batches, names, alpha, tone and strength."""
