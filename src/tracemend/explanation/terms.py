"""Find the other side's terms for an artifact's words, and the terms that tell rivals apart."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from tracemend.core.arrays import (
    Floats,
    Indices,
    Mask,
    Sparse,
    build_sparse,
    count_matrix,
    slices,
    unit_rows,
)
from tracemend.core.linalg import (
    binarise,
    document_frequency,
    row_indices,
    row_sums,
    stack_rows,
    with_data,
)
from tracemend.core.options import OTHER_SIDE, Side
from tracemend.core.pairs import Pairs
from tracemend.explanation.words import count_terms, extract_non_words, mark_real_words, top_words
from tracemend.models.base import Project
from tracemend.text.embeddings import static_embeddings
from tracemend.text.fields import DOCUMENT_TEXT
from tracemend.text.term_matrix import tf_idf

MAX_TERMS = 3

_MAX_WORDS = 10_000  # on each side, the commonest are compared
_WORDS_AT_ONCE = 500
_MIN_COSINE = 0.5
_ABBREVIATION_STRENGTH = 0.7  # as much as this cosine
_MIN_SHARED_LINKS = 2
_MIN_ASSOCIATION = 0.3
_MIN_SUPPORT = 0.1
_RIVAL_WEIGHT, _MIN_LEAD = 1.5, 0.15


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
    is_shared: Mask  # by term: both sides use it

    @classmethod
    def from_project(cls, project: Project) -> Self:
        fields, counts = project.fields, project.fields.counts
        texts = [project.sources.table.select(DOCUMENT_TEXT).to_series()]
        if project.kind == "history":
            targets = naming = counts["subject"] + counts["names"]
        else:
            texts.append(project.targets.table.select(DOCUMENT_TEXT).to_series())
            targets, declared = counts["target"], counts["declarations"]
            is_prose = sparse.diags_array((row_sums(declared) == 0).astype(np.float32))
            naming = sparse.csr_array(5 * counts["name"] + declared + is_prose @ targets)
        non_words = count_terms(
            extract_non_words(pl.concat(texts)), fields.vocabulary, project.language
        )
        is_real = mark_real_words(fields.words, [counts["source"], targets], non_words)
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
            is_shared=np.isin(kept, fields.shared_terms),
        )


class Origin(StrEnum):
    """How a term was found to stand for a word."""

    LINKS = "as in the known links"
    HISTORY = "as in the commit messages"
    ABBREVIATION = "its short form"
    MEANING = "close in meaning"


@dataclass(frozen=True, eq=False)
class TermFinder:
    """Offers terms that an artifact's likely partners use, for the words that they do not use."""

    vocabulary: Vocabulary
    side: Side
    likely: Sparse  # each artifact's likely partners, as shares of 1
    # Texts that are known to belong together: the words of this side, and the terms of the other.
    examples: dict[Origin, tuple[Sparse, Sparse]]

    def weigh_missing_words(self, rows: Indices) -> Sparse:
        """Return each artifact's words, weighted by how far its likely partners lack them.

        A row sums to the share of the artifact's weight that those lack.
        """
        own = self.vocabulary.naming[self.side][rows]
        weights = own * own
        found = self.likely[rows] @ binarise(self.vocabulary.used[OTHER_SIDE[self.side]])
        return sparse.csr_array(
            weights - weights * with_data(found, 1.0 * (found.data > _MIN_SUPPORT))
        )

    def offer(self, rows: Indices) -> pl.DataFrame:
        """Return up to three terms for each artifact: `index`, `word`, `term` and `origin`."""
        vocabulary = self.vocabulary
        missing = self.weigh_missing_words(rows)
        support = self.likely[rows] @ binarise(vocabulary.naming[OTHER_SIDE[self.side]])
        support = support - support * binarise(vocabulary.used[self.side][rows])
        words = _list_entries(missing, "word", "weight")
        terms = _list_entries(support, "term", "support").filter(pl.col("support") >= _MIN_SUPPORT)
        offers = words.join(self._relate(words["word"], terms["term"]), "word").join(
            terms, ["row", "term"]
        )
        rarity = pl.Series(vocabulary.idf[offers["term"]])
        worth = (pl.col("weight") * pl.col("support")).sqrt() * pl.col("strength") * rarity
        best = (
            offers.sort("row", -worth, "word", "term", "origin")
            .unique(["row", "word"], keep="first", maintain_order=True)
            .unique(["row", "term"], keep="first", maintain_order=True)
            .filter(pl.int_range(pl.len()).over("row") < MAX_TERMS)
        )
        return best.select(
            "origin",
            index=pl.Series(rows[best["row"]]),
            word=vocabulary.words.gather(best["word"]),
            term=vocabulary.words.gather(best["term"]),
        )

    def _relate(self, words: pl.Series, terms: pl.Series) -> pl.DataFrame:
        """Return the pairs of a `word` and a `term` that may mean the same, with a `strength`."""
        left, right = _commonest(words), _commonest(terms)
        spellings = [self.vocabulary.words.gather(side) for side in (left, right)]
        found = {Origin.ABBREVIATION: _relate_by_abbreviation(*spellings)}
        if self.vocabulary.language == "en":  # the embeddings know no other
            found[Origin.MEANING] = _relate_by_meaning(*spellings)
        for origin, (own, others) in self.examples.items():
            found[origin] = _relate_by_examples(own[:, left], others[:, right])
        related = pl.concat(
            _list_entries(strengths, "term", "strength").with_columns(origin=pl.lit(origin))
            for origin, strengths in found.items()
        )
        return related.select(
            "strength",
            "origin",
            word=pl.Series(left[related["row"]]),
            term=pl.Series(right[related["term"]]),
        )


def _list_entries(matrix: Sparse, column: str, value: str) -> pl.DataFrame:
    """Return the `row`, the column and the value of each positive entry."""
    entries = {
        "row": row_indices(matrix),
        column: matrix.indices.astype(np.int64),
        value: matrix.data.astype(float),
    }
    return pl.DataFrame(entries).filter(pl.col(value) > 0)


def _commonest(columns: pl.Series) -> Indices:
    distinct, counts = np.unique(columns.to_numpy(), return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")[:_MAX_WORDS]]


def _relate_by_meaning(words: pl.Series, terms: pl.Series) -> Sparse:
    """Return the cosines of the words' and the terms' embeddings, where they are high."""
    if words.is_empty() or terms.is_empty():
        return sparse.csr_array((len(words), len(terms)), dtype=np.float32)
    ours, theirs = np.split(unit_rows(static_embeddings([*words, *terms])), [len(words)])
    blocks = (ours[block] @ theirs.T for block in slices(len(ours), _WORDS_AT_ONCE))
    return stack_rows(sparse.csr_array(cosines * (cosines >= _MIN_COSINE)) for cosines in blocks)


def _relate_by_abbreviation(words: pl.Series, terms: pl.Series) -> Sparse:
    """Mark the terms that start a much longer word, as `cert` does `certificate`."""
    left, right = (
        side.to_frame(name)
        .with_row_index(f"{name} row")
        .with_columns(start=pl.col(name).str.head(4))
        for name, side in (("word", words), ("term", terms))
    )
    word, term = pl.col("word"), pl.col("term")
    found = left.join(right, "start").filter(
        word.str.starts_with(term), word.str.len_chars() >= term.str.len_chars() + 4
    )
    rows, columns = found["word row"].to_numpy(), found["term row"].to_numpy()
    strengths = np.full(len(rows), _ABBREVIATION_STRENGTH)
    return build_sparse(strengths, rows, columns, (len(words), len(terms)))


def _relate_by_examples(words: Sparse, terms: Sparse) -> Sparse:
    """Return the Dice coefficient of each word and term that occur together again and again."""
    together = sparse.csr_array(binarise(words).T @ binarise(terms))
    apart = (
        document_frequency(words)[row_indices(together)]
        + document_frequency(terms)[together.indices]
    )
    dice = 2 * together.data / (apart + 2)
    return with_data(
        together, dice * ((together.data >= _MIN_SHARED_LINKS) & (dice >= _MIN_ASSOCIATION))
    )


def find_telling_words(vocabulary: Vocabulary, pairs: Pairs) -> list[list[str]]:
    """Return, for each pair, its target's words that tell it from the source's other targets here.

    The source does not have them yet.
    """
    naming, used = (side["target"][pairs.targets] for side in (vocabulary.naming, vocabulary.used))
    sources, groups = np.unique(pairs.sources, return_inverse=True)
    members = count_matrix(groups, np.arange(len(pairs)), (len(sources), len(pairs)))
    # A word that a rival has only in passing still tells, if this target is named by it.
    in_rivals = (members @ naming)[groups] - naming + ((members @ used)[groups] - used)
    own = naming - naming * binarise(vocabulary.used["source"][pairs.sources])
    leads = sparse.csr_array(own - _RIVAL_WEIGHT * (in_rivals * binarise(own)))
    # The first word is mostly from the target's name. Far weaker ones are incidental.
    floors = np.maximum(_MIN_LEAD, leads.max(axis=1).toarray() * 0.7)[row_indices(leads)]
    return top_words(
        with_data(leads, leads.data * (leads.data >= floors)), vocabulary.words, MAX_TERMS
    )
