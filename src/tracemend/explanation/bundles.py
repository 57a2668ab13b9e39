"""Find the sources that hold several requirements: their parts are about different things."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Sparse, count_matrix
from tracemend.core.artifacts import is_whole_file
from tracemend.core.linalg import binarise, row_sums, top_k_entries
from tracemend.explanation.content import STATEMENT_VERB
from tracemend.explanation.faults import Fault, FoundFault, label_artifacts, quote_opening
from tracemend.models.base import Project
from tracemend.text.fields import DOCUMENT_TEXT
from tracemend.text.term_matrix import compute_idf, tf_idf

_SENTENCE_END = r"([^\d\s][.!?])\s+(\p{Lu})|\n\s*\n|\n\s*([-*•]?\s*\p{Lu})"
_LIST_ITEM = r"^[^\p{L}]*[-*•\d=|]"
_MAX_SENTENCES = 100

# A text's size is the summed IDF of its words. These are multiples of the median source's.
_MIN_PART, _MIN_STATED, _MIN_UNSTATED = 0.4, 1.5, 1.8
_MIN_PART_SHARE = 0.15
# The share of the smaller part's words that the other has too.
_MAX_STATED_OVERLAP, _MAX_UNSTATED_OVERLAP = 0.3, 0.25


def find_bundles(project: Project) -> Iterator[FoundFault]:
    """Yield each long source that can be cut in two parts which share few words and no target."""
    if project.kind == "history":
        return
    fields = project.fields
    sentences = _split_sentences(project)
    (counts,) = project.count_terms({"sentences": sentences["sentence"]}).values()
    cuts = sentences.with_row_index("row").filter(pl.col("place") > 0)
    before, after = _sum_parts(cuts, counts)
    weights = compute_idf(fields.counts["source"]) * ~fields.is_compound
    usual = max(float(np.median(row_sums(binarise(fields.counts["source"], weights)))), 1e-9)
    first, second, both = (
        row_sums(binarise(part, weights)) / usual for part in (before, after, before * after)
    )
    is_stating = project.sources.table.select(
        DOCUMENT_TEXT.str.contains(STATEMENT_VERB)
    ).to_series()
    chosen = _choose_cuts(
        cuts, first, second, both, are_stated=is_stating.sum() > len(is_stating) / 2
    )
    if chosen.is_empty():
        return
    rows = chosen["cut"].to_numpy()
    fits = (
        top_k_entries(
            tf_idf(part[rows], fields.idf)[:, fields.shared_terms] @ fields.vectors["target"].T, 1
        )
        for part in (before, after)
    )
    (left, left_cosines), (right, right_cosines) = fits
    names = [label_artifacts(project.targets, best[:, 0]) for best in (left, right)]
    for at, cut in enumerate(chosen.iter_rows(named=True)):
        both_fit = min(left_cosines[at, 0], right_cosines[at, 0]) > 0
        if both_fit and left[at, 0] == right[at, 0]:
            continue
        statements = (
            f"It makes {cut['statements']} statements, and its" if cut["is_stated"] else "Its"
        )
        fit = f": the first is most like {names[0][at]}, and the second like {names[1][at]}"
        yield FoundFault(
            index=cut["index"],
            fault=Fault.BUNDLE,
            evidence=f"{statements} two parts share few words{fit if both_fit else ''}.",
            remedy=f"Split it before {quote_opening(cut['sentence'])}.",
            action="Split the sources that hold several requirements",
        )


def _split_sentences(project: Project) -> pl.DataFrame:
    """Return a row for each `sentence`, with its source's `index` and its `place` there."""
    title = pl.when(~is_whole_file()).then(pl.col("title") + " ").fill_null("")  # it is no part
    marked = title + pl.col("body").str.strip_chars().str.replace_all(
        _SENTENCE_END, "${1}\0${2}${3}"
    )
    rows = project.sources.table.select(sentence=marked.str.split("\0").list.head(_MAX_SENTENCES))
    states = pl.col("sentence").str.contains(STATEMENT_VERB).cast(pl.Int64)
    return (
        rows.with_row_index()
        .explode("sentence")
        .filter(pl.col("sentence").str.contains(r"\p{L}"))
        .with_columns(
            # An item of a list, or what a colon announces, belongs to the sentence before it.
            starts_afresh=~pl.col("sentence").str.contains(_LIST_ITEM)
            & ~pl.col("sentence").shift().str.contains(r"\w \w+ \w+:\s*$"),
            place=pl.int_range(pl.len()).over("index"),
            sentences=pl.len().over("index"),
            statements=states.sum().over("index"),
            statements_before=(states.cum_sum() - states).over("index"),
        )
    )


def _sum_parts(cuts: pl.DataFrame, counts: Sparse) -> tuple[Sparse, Sparse]:
    """Return the term counts before each cut, and those after it."""
    row = pl.col("row").cast(pl.Int64)
    start = row - pl.col("place")

    def add_up(first: pl.Expr, end: pl.Expr) -> Sparse:
        members = cuts.select(member=pl.int_ranges(first, end)).with_row_index().explode("member")
        shape = cuts.height, counts.shape[0]
        return (
            count_matrix(members["index"].to_numpy(), members["member"].to_numpy(), shape) @ counts
        )

    return add_up(start, row), add_up(row, start + pl.col("sentences"))


def _choose_cuts(
    cuts: pl.DataFrame, first: Floats, second: Floats, both: Floats, *, are_stated: bool
) -> pl.DataFrame:
    """Return the best cut of each source that has a good one, given the sizes of the parts.

    Where requirements are stated with a verb such as `shall`, a part without one only explains.
    """
    size, smaller, overlap = pl.col("size"), pl.col("smaller"), pl.col("overlap")
    statements, is_stated = pl.col("statements"), pl.col("is_stated")
    has_stated_parts = (overlap < _MAX_STATED_OVERLAP) & ((size > _MIN_STATED) | (statements >= 3))
    has_other_parts = (overlap < _MAX_UNSTATED_OVERLAP) & (size > _MIN_UNSTATED)
    has_other_parts &= pl.col("starts_afresh") & (not are_stated)
    return (
        cuts.with_row_index("cut")
        .with_columns(
            size=first + second - both,
            smaller=np.minimum(first, second),
            overlap=both / np.maximum(np.minimum(first, second), 1e-9),
            is_stated=pl.col("statements_before").is_between(1, statements - 1),
        )
        .filter(
            smaller >= _MIN_PART,
            smaller >= _MIN_PART_SHARE * size,
            (is_stated & has_stated_parts) | has_other_parts,
        )
        .sort("index", overlap, "place")
        .unique("index", keep="first", maintain_order=True)
    )
