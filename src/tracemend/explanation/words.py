"""Gather a project's real words, without pieces of encoded data, and pick those worth showing."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, rank_within
from tracemend.core.linalg import row_indices, row_sums
from tracemend.core.options import Side
from tracemend.explanation.faults import SHOWN_WORDS
from tracemend.models.base import Project
from tracemend.text.fields import DOCUMENT_TEXT
from tracemend.text.term_matrix import tf_idf
from tracemend.text.tokens import UNSPACED_SCRIPTS

# Lines of base64 or hexadecimal digits, with the shorter line that ends them.
_LONG_RUNS = r"(?-u)(?:[A-Za-z0-9+/]{32,}=*\s*)+(?:[A-Za-z0-9+/]+=*)?"
_MAX_LOWER_CASE = 0.65  # base64 has 41%, and a path or a long identifier far more
_ADDRESS_OR_NUMBER = r"(?-u)[a-z]+://[!-~]+|\b0x[0-9A-Fa-f]+|\b[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}"
_NAME_COUNT = 5  # a word in a target's own name counts as so many elsewhere
_SPELT_LIKE_A_WORD = rf"^(?:[\p{{L}}\p{{M}}]{{3,20}}|[{UNSPACED_SCRIPTS}]+)$"


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The real words of a project's two sides. Each matrix has a column for each term."""

    language: str
    words: pl.Series
    idf: Floats
    used: dict[Side, Sparse]  # TF-IDF of each artifact's words
    # The same for the words by which it can be named. In code, those are the ones in the names that
    # it declares, which leaves out the keywords of its language.
    naming: dict[Side, Sparse]
    target_names: Sparse  # the counts of the words in names of files and functions, or in titles
    columns: Indices  # by term: its column in the project's own matrices
    is_shared: Mask  # by term: both sides use it

    @classmethod
    def from_project(cls, project: Project) -> Self:
        fields, counts = project.fields, project.fields.counts
        texts = [project.sources.table.select(DOCUMENT_TEXT).to_series()]
        if project.kind == "history":
            names = counts["names"]
            targets = naming = counts["subject"] + names
        else:
            texts.append(project.targets.table.select(DOCUMENT_TEXT).to_series())
            targets, names, declared = counts["target"], counts["name"], counts["declarations"]
            is_prose = sparse.diags_array((row_sums(declared) == 0).astype(np.float32))
            naming = sparse.csr_array(_NAME_COUNT * names + declared + is_prose @ targets)
        (non_words,) = project.count_terms(
            {"no words": _extract_non_words(pl.concat(texts))}
        ).values()
        is_real = _mark_real_words(fields.words, [counts["source"], targets], non_words)
        kept = np.flatnonzero(is_real & ~fields.is_compound)
        sources, targets, naming = (
            tf_idf(matrix[:, kept], fields.idf[kept])
            for matrix in (counts["source"], targets, naming)
        )
        return cls(
            language=project.language,
            words=fields.words[kept],
            idf=fields.idf[kept],
            used={"source": sources, "target": targets},
            naming={"source": sources, "target": naming},
            target_names=names[:, kept],
            columns=kept,
            is_shared=np.isin(kept, fields.shared_terms),
        )


def extract_encoded(texts: pl.Expr) -> pl.Expr:
    """Select the base64 and hexadecimal data in each text, joined by spaces."""
    run = pl.element()
    is_random = run.str.count_matches("[a-z]") < _MAX_LOWER_CASE * run.str.len_bytes()
    runs = texts.str.extract_all(_LONG_RUNS)
    return runs.list.eval(run.filter(is_random & run.str.contains("[0-9]"))).list.join(" ")


def _extract_non_words(texts: pl.Series) -> pl.Series:
    """Return what is no writing in each text: encoded data, addresses and numbers."""
    text = pl.col("text")
    others = text.str.extract_all(_ADDRESS_OR_NUMBER).list.join(" ")
    return texts.to_frame("text").select(extract_encoded(text) + " " + others).to_series()


def _mark_real_words(words: pl.Series, sides: list[Sparse], non_words: Sparse) -> Mask:
    """Mark the terms that are spelt like a word, and that mostly occur outside the `non_words`."""
    totals = sum(side.sum(axis=0) for side in sides)
    is_spelt = words.str.contains(_SPELT_LIKE_A_WORD).to_numpy()
    return np.asarray(is_spelt & (2 * non_words.sum(axis=0) <= totals))


def top_words(weights: Sparse, words: pl.Series, count: int = SHOWN_WORDS) -> list[list[str]]:
    """Return each row's words of the greatest positive weight, the greatest first."""
    rows = row_indices(weights)
    ranks = rank_within(rows, weights.data)
    kept = np.flatnonzero((ranks < count) & (weights.data > 0))
    kept = kept[np.lexsort((ranks[kept], rows[kept]))]
    found = words.gather(weights.indices[kept]).to_list()
    starts = np.searchsorted(rows[kept], np.arange(weights.shape[0] + 1)).tolist()
    return [found[span] for span in map(slice, starts, starts[1:])]
