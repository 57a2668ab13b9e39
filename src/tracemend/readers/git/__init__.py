"""Read commits and their diffs through the `git` program."""
