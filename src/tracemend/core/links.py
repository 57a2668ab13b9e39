"""Links that somebody wrote down."""

import polars as pl

DECLARED = pl.Schema(
    {
        "source": pl.String(),
        "target": pl.String(),
        "relation": pl.String(),  # fixes, mentions or reverts; a table of links may not say
        "origin": pl.String(),  # where it is written
        "inherited": pl.Boolean(),  # written in the merge that brought the target in
    }
)
