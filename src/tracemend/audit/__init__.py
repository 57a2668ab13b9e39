"""Coverage, orphans and matrices, from declared and accepted links. Start at `report.py`."""
