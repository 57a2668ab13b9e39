"""Links in the formats of research tools, and as git notes."""
