"""The steps from a float model to judged files, which `convert` and `validate` take."""
