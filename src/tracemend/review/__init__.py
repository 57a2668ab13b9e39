"""The local page on which a person decides on suggestions."""
