"""What a model is for: one file for each task, and the trial that finds a model's."""
