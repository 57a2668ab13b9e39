"""Evidence about an issue and a commit."""
