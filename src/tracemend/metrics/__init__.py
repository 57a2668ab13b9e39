"""Metrics of a ranking, their confidence intervals, and splits for cross-validation."""
