"""The local page on which a person decides. Start at `session.py`."""
