"""The report of `explain`: one HTML file that needs nothing else."""
