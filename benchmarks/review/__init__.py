"""How much work the review page saves."""
