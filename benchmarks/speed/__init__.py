"""Time each feature against a baseline: a simple alternative, or unavoidable work. For Linux."""
