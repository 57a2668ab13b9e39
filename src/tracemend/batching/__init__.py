"""Run `link` over many projects. Start reading at `run.py`."""
