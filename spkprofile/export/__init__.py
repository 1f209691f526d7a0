"""Writing a model and its card."""
