"""The models that score a pair of artifacts."""
