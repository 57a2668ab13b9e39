"""The formats that `export` writes. Start at `registry.py`."""
