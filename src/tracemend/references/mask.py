"""Take references out of text, so that a model cannot read the answer off a declared link."""

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.references.syntax import key_prefixes
from tracemend.references.wording import CLOSING_WORD

_HASH = r"(?-u:\b[0-9a-f]{40,64}\b)"
# What stands for a key's prefix where a tracker only has numbers.
_BEFORE_NUMBER = [
    r"(?:\b|_)gh",
    r"(?:bug|issue)(?u::?\xa0|: )?",
    r"show_bug\.cgi\?id=",
    "work_?items/(?:edit/)?",
]


def mask_references(sources: Artifacts, targets: Artifacts) -> tuple[Artifacts, Artifacts]:
    """Both sides without anything like a reference.

    This is much wider than what declares a link. It also takes keys that the tracker lacks, and
    `testShop31` or `issue_12` in code, because each would give the answer away.
    """
    ids = sources.table.select(unqualified_ids()).to_series()
    prefixes = key_prefixes(ids)
    if ids.str.contains(r"^\d+$").any():
        prefixes += _BEFORE_NUMBER
    keys = [rf"(?i-u:{prefix}[-_ ]?\d+)" for prefix in prefixes]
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
        sources.with_columns(*(replaced(sources[name], in_code) for name in names)),
        targets.with_columns(
            *(replaced(targets[name], in_message) for name in names),
            replaced(targets["diff"], in_code),
            pl.col("paths").list.eval(pl.element().str.replace_all(in_code, " ")),
        ),
    )


def replaced(texts: pl.Series, pattern: str, by: str = " ") -> pl.Series:
    """Most texts have no reference. Unlike an expression, `scatter` does not copy those."""
    holding = texts.str.contains(pattern).arg_true()
    return texts.clone().scatter(holding, texts[holding].str.replace_all(pattern, by))
