"""What all similarities share: the search for the best pairs, text features, and saved files."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tracemend.core.arrays import Floats, Indices, Mask, rank_within, slices, top_k_columns
from tracemend.core.errors import InputError
from tracemend.core.options import Side, Tokens
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.core.progress import progress
from tracemend.models.base import Project
from tracemend.models.storage import open_saved_model, save_model
from tracemend.text.embeddings import (
    TermVectors,
    cached_vectors,
    infer_doc2vec,
    map_to_stems,
    train_doc2vec,
    train_word2vec,
)
from tracemend.text.preprocessing import (
    BPE_VOCABULARY_SIZES,
    BpeSplitter,
    Splitter,
    StemSplitter,
    artifact_texts,
    make_splitter,
)
from tracemend.text.term_matrix import BagsOfWords

# Scores are whole millionths, as they are written. So a search has the ties that the output
# has, and the shape of a matrix product cannot reorder anything.
SCORE_SCALE = 1_000_000

_TILE_ROWS, _TILE_COLUMNS = 256, 4096
_SCATTERED = 100  # pairs are scattered if they fill less than one in so many cells of their rows


class Similarity(ABC):
    """A `Scorer` that needs only `score_grid`. Scores are from -1 to 1, and 0 for an empty text."""

    is_calibrated = False
    _searched_at_once = _TILE_ROWS  # Ctrl-C waits for so many

    def __init__(self, project: Project) -> None:
        self._project = project
        self._searches: dict[Side, tuple[int, Pairs]] = {}  # a deep one serves shallower ones too

    @abstractmethod
    def score_grid(self, sources: Indices, targets: Indices) -> Floats:
        """Return the scores of these sources (rows) with these targets (columns)."""

    def find_candidates(self, count: int, per: Side) -> Pairs:
        """Return exactly the `count` best of each source or target. The first wins a tie."""
        depth, found = self._searches.get(per, (0, Pairs.empty()))
        if count > depth:
            self._searches[per] = count, (found := self._search(count, per))
        groups = found.sources if per == "source" else found.targets
        return found[rank_within(groups, np.zeros(len(found))) < count].unique()

    def score(self, pairs: Pairs) -> Floats:
        scores = np.empty(len(pairs))
        by_source = np.argsort(pairs.sources, kind="stable")
        starts = np.flatnonzero(np.diff(pairs.sources[by_source], prepend=-1))
        # Where sources have few targets in common, most of a tall tile would be wasted.
        is_scattered = _SCATTERED * len(pairs) < len(starts) * len(self._project.targets)
        height = _TILE_ROWS // 8 if is_scattered else _TILE_ROWS
        for members in np.split(by_source, starts[height::height]):
            sources, rows = np.unique(pairs.sources[members], return_inverse=True)
            targets, columns = np.unique(pairs.targets[members], return_inverse=True)
            for span in slices(len(targets), _TILE_COLUMNS):
                inside = (columns >= span.start) & (columns < span.stop)
                tile = self.score_grid(sources, targets[span])
                scores[members[inside]] = tile[rows[inside], columns[inside] - span.start]
        return quantise(scores) / SCORE_SCALE

    def predict(self, pairs: Pairs, scores: Floats) -> Mask:
        """Suggest each source's best target if they share a word, as no threshold is known."""
        suggested = pairs.is_in(self._best_pairs) & (scores > 0)
        suggested[suggested] = [bool(reason) for reason in self.explain(pairs[suggested])]
        return suggested

    def explain(self, pairs: Pairs) -> list[str]:
        shared = self._project.fields.shared_words("target", pairs)
        return [f"shares {words}" if words else "" for words in shared]

    def _top_indices(self, own: Indices, others: int, count: int, per: Side) -> Indices:
        """Return the `count` best of the `others` for each of `own`, the best first."""
        # A key orders by score and then by index, and still tells the index.
        keys = np.empty((len(own), 0), np.int64)
        for span in slices(others, _TILE_COLUMNS):
            other = np.arange(span.start, span.stop)
            tile = self.score_grid(own, other) if per == "source" else self.score_grid(other, own).T
            keys = np.hstack([keys, quantise(tile) * others - other])
            keys = np.take_along_axis(keys, top_k_columns(keys.astype(float), count), axis=1)
        return np.sort(-keys) % others

    @cached_property
    def _best_pairs(self) -> Pairs:
        return self.find_candidates(1, "source")

    def _search(self, count: int, per: Side) -> Pairs:
        """Return at least the `count` best of each source or target, the best first."""
        sizes = len(self._project.sources), len(self._project.targets)
        size, others = sizes if per == "source" else sizes[::-1]
        # Where both sides have an artifact, it is its own best match and takes a place.
        selves = self._project.self_pairs
        extra = np.bincount(selves.sources if per == "source" else selves.targets).max(initial=0)

        def search(block: slice) -> Pairs:
            own = np.arange(block.start, block.stop)
            best = Pairs.grid(own, self._top_indices(own, others, min(count + extra, others), per))
            advance(len(own))
            return best

        with progress("Comparing texts", size) as advance:
            found = Pairs.concat(*thread_map(search, slices(size, self._searched_at_once)))
        return (found if per == "source" else found.flipped()) - selves


@dataclass(frozen=True, eq=False)
class TextFeatures:
    """A project's texts as the term counts and vectors that similarities compare.

    What is not given is learnt from the project's own two sides. Sources come before targets.
    """

    project: Project
    seed: int = 0
    tokens: Tokens | None = None
    splitter: Splitter | None = None
    embedding: TermVectors | None = None  # of the splitter's terms; without one, of plain words
    given: pl.Series | None = None  # each text's terms, if they are not to be split from it

    @property
    def texts(self) -> pl.Series:
        """The texts. They are not cached, as they are a second copy of every diff."""
        return pl.concat(
            [artifact_texts(self.project.sources), artifact_texts(self.project.targets)]
        )

    @cached_property
    def sequences(self) -> pl.Series:
        return self._splitter.split(self.texts) if self.given is None else self.given

    @cached_property
    def bags(self) -> BagsOfWords:
        sources, targets = self.project.sources, self.project.targets
        if self.given is None and isinstance(self._splitter, StemSplitter):
            return self._splitter.count(sources, targets)
        return BagsOfWords.from_sequences(self.sequences, len(sources))

    @cached_property
    def _splitter(self) -> Splitter:
        if self.splitter is not None:
            return self.splitter
        texts = (
            self.texts if self.tokens in BPE_VOCABULARY_SIZES else pl.Series()
        )  # stems learn from none
        return make_splitter(self.tokens, texts, self.project.language)

    @cached_property
    def word_vectors(self) -> Floats:
        """A row for each term of `bags`, of zeros if it is unknown."""
        terms, embedding = self.bags.vocabulary, self.embedding
        if terms.is_empty():
            return np.zeros((0, 1))
        if embedding is None:
            return cached_vectors(
                "word2vec",
                self.sequences,
                self.seed,
                len(terms),
                lambda: train_word2vec(self.sequences, self.seed).lookup(terms),
            )
        if self.splitter is None:
            embedding = map_to_stems(embedding, StemSplitter(self.project.language), terms)
        return _require_nonzero(embedding.lookup(terms))

    @cached_property
    def document_vectors(self) -> Floats:
        sequences, seed = self.sequences, self.seed
        if self.bags.vocabulary.is_empty():
            return np.zeros((len(sequences), 1))
        if self.embedding is not None:
            return _require_nonzero(infer_doc2vec(self.embedding, sequences, seed))
        return cached_vectors(
            "doc2vec",
            sequences,
            seed,
            len(sequences),
            lambda: infer_doc2vec(train_doc2vec(sequences, seed), sequences, seed),
        )


def _require_nonzero(vectors: Floats) -> Floats:
    if not vectors.any():
        raise InputError(
            "the vectors know none of this project's words; give some for its language, "
            "or leave them out to train on the project"
        )
    return vectors


@dataclass(frozen=True, eq=False)
class PretrainedSimilarity:
    """The tokeniser and vectors that a similarity learnt from a corpus, as they are saved."""

    technique: str
    splitter: Splitter
    embedding: TermVectors | None

    @classmethod
    def load(cls, path: Path) -> Self:
        with open_saved_model(path) as (about, file):
            names, embedding = file.keys(), None
            if "vectors" in names:
                terms = pl.Series(json.loads(file.get_tensor("terms").tobytes()), dtype=pl.String)
                counts = file.get_tensor("counts") if "counts" in names else None
                embedding = TermVectors(terms, file.get_tensor("vectors"), counts)
            if "pieces" in names:
                return cls(
                    about["model"], BpeSplitter(file.get_tensor("pieces").tobytes()), embedding
                )
            return cls(about["model"], StemSplitter(about["language"]), embedding)

    def save(self, path: Path) -> None:
        about = {"model": self.technique}
        arrays: dict[str, NDArray[Any]] = {}
        if isinstance(self.splitter, StemSplitter):
            about["language"] = self.splitter.language
        else:
            arrays["pieces"] = np.frombuffer(self.splitter.model, np.uint8)
        if self.embedding is not None:
            terms = json.dumps(self.embedding.terms.to_list()).encode()
            arrays |= {"terms": np.frombuffer(terms, np.uint8), "vectors": self.embedding.vectors}
            if self.embedding.counts is not None:
                arrays["counts"] = self.embedding.counts
        save_model(path, about, arrays)


def quantise(scores: Floats) -> Indices:
    """Convert scores to whole millionths."""
    return np.rint(np.clip(scores, -1, 1) * SCORE_SCALE).astype(np.int64)
