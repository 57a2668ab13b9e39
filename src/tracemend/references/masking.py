"""Prepare text for a model: add the discussion, and remove references that would reveal a link."""

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.references.issue_syntax import (
    CLOSING_WORD,
    IRREGULAR_KEY_END,
    irregular_key_prefixes,
    key_prefixes,
)

_HASH = r"(?-u:\b[0-9a-f]{40,64}\b)"
# What stands for a key's prefix where a tracker only has numbers.
_BEFORE_NUMBER = [
    r"(?:\b|_)gh",
    r"\bgl-",
    r"\[(?:issue|work_item):(?:[\w./-]+/)?",
    r"(?:bug|issue)(?u::?\xa0|: )?",
    r"show_bug\.cgi\?id=",
    "work_?items/(?:edit/)?",
]

_MAX_BODY_CHARS, _MAX_COMMENT_CHARS = 7_000, 3_000  # together, as much as a model reads
_COMMIT_OR_PULL_REQUEST = r"(?-u:\b[0-9a-f]{7,64}\b|/(?:pull|merge_requests)/\d)"


def add_discussion_text(
    sources: Artifacts, targets: Artifacts, pull_requests: pl.DataFrame
) -> tuple[Artifacts, Artifacts]:
    """Add comments to issues, and pull request titles and branches to commits, all unmasked."""
    return _append_comments(sources), _append_pull_requests(targets, pull_requests)


def mask_references(sources: Artifacts, targets: Artifacts) -> tuple[Artifacts, Artifacts]:
    """Return both sides without anything that looks like a reference to an issue.

    This is much wider than what declares a link. It also removes keys that the tracker lacks, and
    `testShop31` or `issue_12` in code, because each would reveal the answer.
    """
    ids = sources.table.select(unqualified_ids()).to_series()
    prefixes = key_prefixes(ids)
    if ids.str.contains(r"^\d+$").any():
        prefixes += _BEFORE_NUMBER
    keys = [rf"(?i-u:\b{prefix}{IRREGULAR_KEY_END})" for prefix in irregular_key_prefixes(ids)]
    keys += [rf"(?i-u:{prefix}[-_ ]?\d+)" for prefix in prefixes]
    in_code = "|".join([r"(?-u:#\d+)", r"(?-u:/(?:issues|pull)/\d+)", *keys])
    in_prose = "|".join(
        [
            r"https?://[!-'*-+\--~]*/(?:browse|issues|pull|merge_requests|commit)/[\w-]*\d",
            r"(?:[\w.-]+/[\w.-]+)?#\d+",
            r"See merge request [\w./-]*!\d+",
            r"\b(?:GH-|(?:bug|issue):? )\d+",
            _HASH,
            *keys,
        ]
    )
    # The word and brackets around a reference would show where one stood.
    in_message = rf"(?i-u)(?:\b{CLOSING_WORD}(?: for)?:? +)?[\[(]?(?:{in_prose})[\])]?"
    names = ("title", "body")
    return (
        sources.with_columns(*(replace_all(sources[name], in_code) for name in names)),
        targets.with_columns(
            *(replace_all(targets[name], in_message) for name in names),
            replace_all(targets["diff"], in_code),
            pl.col("paths").list.eval(pl.element().str.replace_all(in_code, " ")),
        ),
    )


def replace_all(texts: pl.Series, pattern: str, by: str = " ") -> pl.Series:
    """Replace a pattern. Unlike an expression, this copies only the few texts that match."""
    rows = texts.str.contains(pattern).arg_true()
    return texts.clone().scatter(rows, texts[rows].str.replace_all(pattern, by))


def _append_comments(sources: Artifacts) -> Artifacts:
    """Append each issue's comments to its body, except those that name a change or the issue.

    Bots answer a declared link by copying its message into a comment, which would reveal the link.
    """
    if not sources["comments"].count():
        return sources
    comment, own_id = pl.col("comments"), pl.col("own")
    cited = pl.when(own_id.str.contains(r"^\d+$")).then("#" + own_id).otherwise(own_id)
    texts = (
        sources.table.select("id", "comments", own=unqualified_ids())
        .explode("comments")
        .filter(
            ~comment.str.contains(_COMMIT_OR_PULL_REQUEST),
            ~comment.str.contains(cited, literal=True),
        )
        .group_by("id")
        .agg(comment.str.join("\n").str.head(_MAX_COMMENT_CHARS))
    )
    added = pl.lit(sources.table.join(texts, "id", "left", maintain_order="left")["comments_right"])
    body = pl.col("body")
    longer = body.str.head(_MAX_BODY_CHARS) + "\n" + added
    return sources.with_columns(body=pl.coalesce(longer, body))


def _append_pull_requests(targets: Artifacts, pull_requests: pl.DataFrame) -> Artifacts:
    if pull_requests.is_empty():
        return targets
    by_target = targets.table.select(target="id").join(
        pull_requests, "target", "left", maintain_order="left"
    )
    message = pl.concat_str("title", "body", separator="\n")
    # Merges and squashes have these words already.
    title, branch = (
        pl.when(~message.str.contains(text, literal=True)).then(text)
        for text in (pl.lit(by_target["title"]), pl.lit(by_target["branch"]))
    )
    words = branch.str.replace_all(r"[A-Za-z]*-?\d+", " ")  # it may have the issue's number
    return targets.with_columns(
        body=pl.concat_str("body", title, words, separator="\n", ignore_nulls=True)
    )
