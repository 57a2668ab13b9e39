"""Words, term matrices and their similarities. Each text is tokenised once."""
