"""The main job: from two sides to ranked links."""
