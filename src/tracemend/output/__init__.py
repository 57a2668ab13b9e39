"""Results as files and as text for a person."""
