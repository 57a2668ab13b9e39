"""Download issues and pull requests from a live tracker into a snapshot file."""
