"""Fit and measure the forecast, the causes and the remedies of `explain`."""
