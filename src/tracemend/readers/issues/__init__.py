"""Issues and pull requests, as trackers export them."""
