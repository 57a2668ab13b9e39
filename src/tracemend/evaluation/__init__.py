"""Experiments that hide known links."""
