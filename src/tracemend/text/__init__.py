"""Turn texts into terms, term matrices and embeddings. Each text is tokenised once."""
