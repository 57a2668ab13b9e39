"""Change impact: what changed in the documents between two revisions, and what that touches."""
