"""Issues and pull requests, downloaded from a live tracker into a snapshot."""
