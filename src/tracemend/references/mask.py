"""Take references out of text, so that a model cannot read the answer off a declared link."""

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.references.syntax import CLOSING_WORD, key_prefixes

_HASH = r"(?-u:\b[0-9a-f]{40,64}\b)"


def mask_references(sources: Artifacts, targets: Artifacts) -> tuple[Artifacts, Artifacts]:
    """Both sides without anything like a reference.

    This is much wider than what declares a link. It also takes keys that the tracker lacks, and
    `SHOP_31` or `testShop31` in code, because each would give the answer away.
    """
    prefixes = key_prefixes(sources.table.select(unqualified_ids()).to_series())
    keys = [rf"(?i-u:{prefix}[-_ ]?\d+)" for prefix in prefixes]
    in_code = "|".join([r"(?-u:#\d+)", r"(?-u:/(?:issues|pull)/\d+)", *keys])
    in_prose = "|".join(
        [
            r"https?://[!-'*-+\--~]*/(?:browse|issues|pull|merge_requests|commit)/[\w-]*\d",
            r"(?:[\w.-]+/[\w.-]+)?#\d+",
            r"\b(?:GH-|(?:bug|issue):? )\d+",
            _HASH,
            *keys,
        ]
    )
    # The word and brackets around a reference would show where one stood.
    in_message = rf"(?i-u)(?:\b{CLOSING_WORD}(?: for)?:? +)?[\[(]?(?:{in_prose})[\])]?"
    return (
        sources.with_columns(pl.col("title", "body").str.replace_all(in_code, " ")),
        targets.with_columns(
            pl.col("title", "body").str.replace_all(in_message, " "),
            pl.col("diff").str.replace_all(in_code, " "),
            pl.col("paths").list.eval(pl.element().str.replace_all(in_code, " ")),
        ),
    )
