"""Coverage, orphans and matrices, from declared and accepted links. Start at `checks.py`."""
