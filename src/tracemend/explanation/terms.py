"""Find the other side's terms for an artifact's words: by their meaning, and from examples."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from tracemend.core.arrays import Indices, Sparse, count_matrix, slices, unit_rows, xlog2x
from tracemend.core.linalg import binarise, document_frequency, row_indices, stack_rows
from tracemend.core.options import OTHER_SIDE, Side
from tracemend.core.pairs import Pairs
from tracemend.explanation.words import Vocabulary
from tracemend.models.base import Project
from tracemend.text.embeddings import static_embeddings

MAX_TERMS = 3

_MIN_WEIGHT = 0.2  # of a word in its text's vector; a lesser word is not worth a term
_MIN_IDF = 0.45  # a commoner word or term tells too little
_MAX_FOUND = 0.1  # the share of a text's likely partners that may have a word which they "lack"

_MAX_WORDS = 10_000  # on each side, the commonest are compared
_WORDS_AT_ONCE = 500
_MIN_COSINE = 0.5
_SAME_START = 4

_MAX_WRITTEN = 8  # a commit that wrote in more targets tells little about each
_MIN_EXAMPLES = 2
_MIN_FOLLOWED = 0.5  # the share of a word's examples that have the term
_MIN_BITS = 7.0  # the log-likelihood ratio against their meeting by chance


class Origin(Enum):
    """Why a term may stand for a word, as the advice says it."""

    LINKS = "as in the known links"
    HISTORY = "as in the commit messages"
    SPELLING = "another form of it"
    MEANING = "close in meaning"


class Offer(NamedTuple):
    """A term of the other side, for a word of an artifact."""

    word: str
    term: str
    origin: Origin


class Examples(NamedTuple):
    """Texts whose targets are known. Both matrices have a row for each text."""

    words: Sparse
    target_names: Sparse


@dataclass(frozen=True, eq=False)
class TermFinder:
    """Offers the other side's terms, for the words of an artifact that its likely partners lack."""

    vocabulary: Vocabulary
    side: Side
    likely: Sparse  # each artifact's likely partners, as shares of 1
    examples: dict[Origin, Examples]

    def offer(self, rows: Indices) -> dict[int, list[Offer]]:
        """Return the best few offers for each of these artifacts that has any."""
        vocabulary, other, likely = self.vocabulary, OTHER_SIDE[self.side], self.likely[rows]
        own = _list_entries(vocabulary.used[self.side][rows], "word", "weight")
        found = _list_entries(likely @ binarise(vocabulary.used[other]), "word", "found")
        support = _list_entries(likely @ binarise(vocabulary.naming[other]), "term", "support")
        rare = pl.Series(np.flatnonzero(vocabulary.idf >= _MIN_IDF)).implode()
        support = support.filter(pl.col("term").is_in(rare))
        words = (
            _list_entries(vocabulary.naming[self.side][rows], "word", "weight")
            .filter(pl.col("weight") >= _MIN_WEIGHT, pl.col("word").is_in(rare))
            .join(found, ["row", "word"], "left")
            .with_columns(is_lacking=pl.col("found").fill_null(0) < _MAX_FOUND)
        )
        related = [self._relate_by_meaning(words.filter("is_lacking"), support["term"])]
        for origin, examples in self.examples.items():
            aligned = _align(examples).with_columns(origin=pl.lit(origin.name))
            related.append(words.join(aligned, "word"))
        offers = (
            pl.concat(related)
            .join(support, ["row", "term"])
            .join(own.select("row", term="word"), ["row", "term"], "anti")
        )
        worth = pl.col("weight") * pl.col("strength") * pl.Series(vocabulary.idf[offers["term"]])
        best = (
            offers.sort("row", -worth, "word", "term", "origin")
            .unique(["row", "word"], keep="first", maintain_order=True)
            .unique(["row", "term"], keep="first", maintain_order=True)
            .filter(pl.int_range(pl.len()).over("row") < MAX_TERMS)
        )
        spelt = (vocabulary.words.gather(best[name]) for name in ("word", "term"))
        by_index: dict[int, list[Offer]] = {}
        for row, word, term, name in zip(best["row"], *spelt, best["origin"], strict=True):
            by_index.setdefault(int(rows[row]), []).append(Offer(word, term, Origin[name]))
        return by_index

    def _relate_by_meaning(self, words: pl.DataFrame, terms: pl.Series) -> pl.DataFrame:
        """Repeat each row of `words` for each `term` whose embedding is near its word's."""
        spellings = self.vocabulary.words
        if self.vocabulary.language != "en":  # the embeddings know no other
            words = words.clear()
        left, right = _commonest(words["word"]), _commonest(terms)
        near = _list_entries(
            _find_near(spellings.gather(left), spellings.gather(right)), "term", "strength"
        )
        near = near.select(word=left[near["row"]], term=right[near["term"]], strength="strength")
        word, term = (pl.lit(spellings.gather(near[name])) for name in ("word", "term"))
        # Words with a piece in common are near for that alone, as `lock` and `unlock` are.
        is_form = word.str.head(_SAME_START) == term.str.head(_SAME_START)
        is_form &= word.str.len_chars() >= term.str.len_chars() - 2
        has_piece = word.str.contains(term.str.tail(3), literal=True) | term.str.contains(
            word.str.head(3), literal=True
        )
        spelling, meaning = pl.lit(Origin.SPELLING.name), pl.lit(Origin.MEANING.name)
        origin = pl.when(is_form).then(spelling).when(~has_piece).then(meaning)
        return words.join(near.with_columns(origin=origin).drop_nulls(), "word")


def collect_examples(project: Project, vocabulary: Vocabulary) -> dict[Origin, Examples]:
    """Return the linked sources, and the subjects of the commits that changed a few targets."""
    sources, groups = np.unique(project.known.sources, return_inverse=True)
    links = count_matrix(groups, project.known.targets, (len(sources), len(project.targets)))
    names = vocabulary.target_names
    examples = {Origin.LINKS: Examples(vocabulary.used["source"][sources], links @ names)}
    if project.kind == "documents" and (history := project.read_history()):
        written = binarise(history.targets.written.T.tocsr())
        sizes = np.diff(written.indptr)
        commits = np.flatnonzero((sizes > 0) & (sizes <= _MAX_WRITTEN))
        subjects = history.commits["message"].gather(commits).str.extract(".*", 0)
        (counts,) = project.count_terms({"subjects": subjects}).values()
        examples[Origin.HISTORY] = Examples(counts[:, vocabulary.columns], written[commits] @ names)
    return examples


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


def _find_near(words: pl.Series, terms: pl.Series) -> Sparse:
    """Return the cosines of the words' and the terms' embeddings, where they are high."""
    if words.is_empty() or terms.is_empty():
        return Pairs.empty().to_matrix(np.empty(0), (len(words), len(terms)))
    ours, theirs = np.split(unit_rows(static_embeddings([*words, *terms])), [len(words)])
    blocks = (ours[block] @ theirs.T for block in slices(len(ours), _WORDS_AT_ONCE))
    return stack_rows(sparse.csr_array(cosines * (cosines >= _MIN_COSINE)) for cosines in blocks)


def _align(examples: Examples) -> pl.DataFrame:
    """Pair each `word` with the `term` that stands for it in targets' names, with a `strength`.

    As in aligning a translation, words that both ends have are left out, and a word and a term
    must be each other's best match.
    """
    words, names = binarise(examples.words), binarise(examples.target_names)
    shared = words * names
    unshared_words, unshared_names = (sparse.csr_array(side - shared) for side in (words, names))
    pairs = _list_entries(sparse.csr_array(unshared_words.T @ unshared_names), "term", "both")
    with_word = document_frequency(words)[pairs["row"]]
    with_term = document_frequency(unshared_names)[pairs["term"]]
    both, total = pairs["both"].to_numpy(), words.shape[0]
    cells = np.array(
        [both, with_word - both, with_term - both, total - with_word - with_term + both]
    )
    margins = np.array([with_word, total - with_word, with_term, total - with_term], float)
    bits = xlog2x(cells).sum(axis=0) - xlog2x(margins).sum(axis=0) + total * np.log2(max(total, 1))
    is_regular = (both >= _MIN_EXAMPLES) & (both >= _MIN_FOLLOWED * with_word)
    return (
        pairs.select("term", word="row", bits=bits, strength=both / with_word.clip(1))
        .filter(is_regular & (both * total > with_word * with_term), pl.col("bits") >= _MIN_BITS)
        .filter(*(pl.col("bits") == pl.col("bits").max().over(end) for end in ("word", "term")))
        .select("word", "term", "strength")
    )
