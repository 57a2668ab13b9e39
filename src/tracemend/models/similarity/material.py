"""A project's texts in the forms that the similarities compare."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats
from tracemend.core.errors import InputError
from tracemend.core.options import Tokens
from tracemend.models.project import Project
from tracemend.text.bags import Bags
from tracemend.text.embedding import (
    Embedding,
    cached_vectors,
    infer_doc2vec,
    train_doc2vec,
    train_word2vec,
)
from tracemend.text.preprocessing import PIECES, Splitter, Stems, splitter_for, texts_of
from tracemend.text.word2vec_files import vectors_of_stems


@dataclass(frozen=True, eq=False)
class Material:
    """What is not given is learnt from the project's own two sides. Sources come before targets."""

    project: Project
    seed: int = 0
    tokens: Tokens | None = None
    splitter: Splitter | None = None
    embedding: Embedding | None = None  # of the splitter's terms; without one, of plain words
    given: pl.Series | None = None  # each text's terms, if they are not to be split from it

    @property
    def texts(self) -> pl.Series:
        """Not kept, as they are a second copy of every diff."""
        return pl.concat([texts_of(self.project.sources), texts_of(self.project.targets)])

    @cached_property
    def sequences(self) -> pl.Series:
        return self._splitter.split(self.texts) if self.given is None else self.given

    @cached_property
    def bags(self) -> Bags:
        sources, targets = self.project.sources, self.project.targets
        if self.given is None and isinstance(self._splitter, Stems):
            return self._splitter.count(sources, targets)
        return Bags.of(self.sequences, len(sources))

    @cached_property
    def _splitter(self) -> Splitter:
        if self.splitter is not None:
            return self.splitter
        texts = self.texts if self.tokens in PIECES else pl.Series()  # stems learn from none
        return splitter_for(self.tokens, texts, self.project.language)

    @cached_property
    def word_vectors(self) -> Floats:
        """A row for each term of `bags`, of zeros if it is unknown."""
        terms, embedding = self.bags.vocabulary, self.embedding
        if terms.is_empty():
            return np.zeros((0, 1))
        if embedding is None:
            return cached_vectors(
                "word2vec", self.sequences, self.seed, len(terms),
                lambda: train_word2vec(self.sequences, self.seed).rows(terms),
            )  # fmt: skip
        if self.splitter is None:
            embedding = vectors_of_stems(embedding, Stems(self.project.language), terms)
        return _unless_all_zero(embedding.rows(terms))

    @cached_property
    def document_vectors(self) -> Floats:
        sequences, seed = self.sequences, self.seed
        if self.bags.vocabulary.is_empty():
            return np.zeros((len(sequences), 1))
        if self.embedding is not None:
            return _unless_all_zero(infer_doc2vec(self.embedding, sequences, seed))
        return cached_vectors(
            "doc2vec", sequences, seed, len(sequences),
            lambda: infer_doc2vec(train_doc2vec(sequences, seed), sequences, seed),
        )  # fmt: skip


def _unless_all_zero(vectors: Floats) -> Floats:
    if not vectors.any():
        raise InputError(
            "the vectors know none of this project's words; give some for its language, "
            "or leave them out to train on the project"
        )
    return vectors
