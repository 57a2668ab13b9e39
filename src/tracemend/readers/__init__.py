"""Repositories and files in, artifacts out. One module a format."""
