"""Train the shipped evidence models."""
