"""Find which requirements a test run verifies. Start at `results.py`."""
