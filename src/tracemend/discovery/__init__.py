"""What `init` finds in a project, and the config that it writes. Start reading at `plan.py`."""
