"""Find the links that people declared, and hide them from the models."""
