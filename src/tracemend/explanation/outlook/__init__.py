"""Signs that a source can be traced. They come from the artifacts, not from a model's scores."""
