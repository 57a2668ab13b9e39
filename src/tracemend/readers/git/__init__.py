"""Commits, with their diffs, read through the `git` program."""
