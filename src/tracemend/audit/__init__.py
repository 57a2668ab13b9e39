"""Coverage, and the trace matrix."""
