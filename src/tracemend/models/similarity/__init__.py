"""The unsupervised techniques that TraceXplainer studies, and the usual baselines."""
