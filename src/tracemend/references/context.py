"""What a commit's request says about it, as words for the model to read."""

import polars as pl

from tracemend.core.artifacts import Artifacts


def with_requests(targets: Artifacts, requests: pl.DataFrame) -> Artifacts:
    """Messages followed by their request's title and branch. They still have to be masked."""
    if requests.is_empty():
        return targets
    theirs = targets.table.select(target="id").join(
        requests, "target", "left", maintain_order="left"
    )
    message = pl.concat_str("title", "body", separator="\n")
    # Merges and squashes have these words already. A bare number in a branch may be the issue's.
    title, branch = (
        pl.when(~message.str.contains(words, literal=True)).then(words)
        for words in (pl.lit(theirs["title"]), pl.lit(theirs["branch"]))
    )
    branch = branch.str.replace_all(r"[A-Za-z]*-?\d+", " ")
    return targets.with_columns(
        body=pl.concat_str("body", title, branch, separator="\n", ignore_nulls=True)
    )
