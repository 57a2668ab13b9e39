"""TraceXplainer's experiments, and the speed of the measures."""
