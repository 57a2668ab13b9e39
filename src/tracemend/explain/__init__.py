"""Information measures, and a diagnosis."""
