"""The local page on which a person decides. Start reading at `session.py`."""
