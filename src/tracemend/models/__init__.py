"""A pair in, a score and a descriptor out."""
