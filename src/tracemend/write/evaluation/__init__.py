"""The result of `evaluate`, for the terminal and as a page."""
