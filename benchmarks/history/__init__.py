"""Issues and commits."""
