"""Evidence about a requirement and a file, or any other two documents."""
