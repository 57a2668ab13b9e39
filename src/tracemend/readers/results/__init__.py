"""Read the reports that test runners write."""
