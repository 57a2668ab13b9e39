"""Load the public data sets."""
