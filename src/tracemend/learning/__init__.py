"""DSSLink: learn from a few known links and many unlabelled pairs, with any model."""
