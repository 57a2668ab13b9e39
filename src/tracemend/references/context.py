"""Comments and requests as more words for a model to read. They still have to be masked."""

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids

_LONGEST_BODY, _LONGEST_COMMENTS = 7_000, 3_000  # characters; together what a model reads
_NAMES_A_CHANGE = r"(?-u:\b[0-9a-f]{7,64}\b|/(?:pull|merge_requests)/\d)"


def in_context(
    sources: Artifacts, targets: Artifacts, requests: pl.DataFrame
) -> tuple[Artifacts, Artifacts]:
    return _with_comments(sources), _with_requests(targets, requests)


def _with_comments(sources: Artifacts) -> Artifacts:
    """Bots answer a declared link by copying its message into a comment, which would give the
    link away. Such a comment names the change or the issue's own id, and is left out."""
    if not sources["comments"].count():
        return sources
    comment, own = pl.col("comments"), pl.col("own")
    cited = pl.when(own.str.contains(r"^\d+$")).then("#" + own).otherwise(own)
    texts = (
        sources.table.select("id", "comments", own=unqualified_ids())
        .explode("comments")
        .filter(~comment.str.contains(_NAMES_A_CHANGE), ~comment.str.contains(cited, literal=True))
        .group_by("id")
        .agg(comment.str.join("\n").str.head(_LONGEST_COMMENTS))
    )
    added = pl.lit(sources.table.join(texts, "id", "left", maintain_order="left")["comments_right"])
    body = pl.col("body")
    longer = body.str.head(_LONGEST_BODY) + "\n" + added
    return sources.with_columns(body=pl.coalesce(longer, body))


def _with_requests(targets: Artifacts, requests: pl.DataFrame) -> Artifacts:
    if requests.is_empty():
        return targets
    theirs = targets.table.select(target="id").join(
        requests, "target", "left", maintain_order="left"
    )
    message = pl.concat_str("title", "body", separator="\n")
    # Merges and squashes have these words already.
    title, branch = (
        pl.when(~message.str.contains(text, literal=True)).then(text)
        for text in (pl.lit(theirs["title"]), pl.lit(theirs["branch"]))
    )
    words = branch.str.replace_all(r"[A-Za-z]*-?\d+", " ")  # it may have the number
    return targets.with_columns(
        body=pl.concat_str("body", title, words, separator="\n", ignore_nulls=True)
    )
