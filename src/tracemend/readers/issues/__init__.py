"""Read issues and pull requests from the files that trackers export."""
