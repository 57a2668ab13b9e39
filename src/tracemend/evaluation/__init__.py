"""Hide known links, and measure how well models find them again."""
