"""The similarities by name, and the options that each takes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tracemend.core.errors import InputError
from tracemend.core.model_names import SENTENCE_ENCODER
from tracemend.core.options import Representation, Tokens
from tracemend.models.base import Project
from tracemend.models.similarity.base import PretrainedSimilarity, Similarity, TextFeatures
from tracemend.models.similarity.baselines import (
    Cosine,
    Euclidean,
    JensenShannon,
    SoftCosine,
    bm25,
    lsi,
    term_similarity_matrix,
    tfidf,
)
from tracemend.models.similarity.wmd import WordMovers
from tracemend.models.storage import hub_offline, is_saved_model, saved_model_name
from tracemend.text.embeddings import TermVectors, read_word2vec, train_doc2vec, train_word2vec
from tracemend.text.language import detect_language
from tracemend.text.preprocessing import make_splitter
from tracemend.text.sentence_encoder import DEFAULT_ENCODER, SentenceEncoder


@dataclass(frozen=True)
class Technique:
    """How one similarity is built, and how its vectors are trained if it has any."""

    build: Callable[[TextFeatures], Similarity]
    train: Callable[[pl.Series, int], TermVectors] | None = None  # how its vectors are made


TECHNIQUES = {
    "tfidf": Technique(lambda f: tfidf(f.project, f.bags)),
    "bm25": Technique(lambda f: bm25(f.project, f.bags)),
    "lsi": Technique(lambda f: lsi(f.project, f.bags, f.seed)),
    "jensen-shannon": Technique(lambda f: JensenShannon(f.project, f.bags)),
    "wmd": Technique(lambda f: WordMovers(f.project, f.bags, f.word_vectors), train_word2vec),
    "soft-cosine": Technique(
        lambda f: SoftCosine(f.project, f.bags, term_similarity_matrix(f.word_vectors)),
        train_word2vec,
    ),
    "doc2vec-cosine": Technique(lambda f: Cosine(f.project, f.document_vectors), train_doc2vec),
    "doc2vec-euclidean": Technique(
        lambda f: Euclidean(f.project, f.document_vectors), train_doc2vec
    ),
}


def load_sentence_encoder(options: Representation) -> Callable[[Project], Similarity]:
    options.allow_only(SENTENCE_ENCODER, "encoder")
    with hub_offline(options.offline):
        encoder = SentenceEncoder(options.encoder or DEFAULT_ENCODER, options.offline)

    def make_model(project: Project) -> Similarity:
        return Cosine(project, encoder.encode(TextFeatures(project).texts, project.targets.scope))

    return make_model


def load_similarity(
    name: str, options: Representation, seed: int
) -> Callable[[Project], Similarity]:
    """Load one of `TECHNIQUES`. Its `--vectors` are read now, so that a bad file fails early."""
    technique = TECHNIQUES[name]
    if options.vectors is None:
        options.allow_only(name, "tokens")
        return lambda project: technique.build(TextFeatures(project, seed, tokens=options.tokens))
    options.allow_only(f"{name} with --vectors", "vectors")
    path = Path(options.vectors)
    try:
        is_ours = is_saved_model(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check --vectors") from None
    if is_ours:
        _check_compatible(path, saved_model_name(path), name)
        saved = PretrainedSimilarity.load(path)
        splitter, embedding = saved.splitter, saved.embedding
    else:
        _check_compatible(path, "wmd", name)
        splitter, embedding = None, read_word2vec(path)
    return lambda project: technique.build(
        TextFeatures(project, seed, splitter=splitter, embedding=embedding)
    )


def pretrain(name: str, texts: pl.Series, tokens: Tokens | None, seed: int) -> PretrainedSimilarity:
    """Learn a similarity's tokeniser and vectors from a corpus."""
    splitter, train = make_splitter(tokens, texts, detect_language(texts)), TECHNIQUES[name].train
    if train is None:
        return PretrainedSimilarity(name, splitter, None)
    sequences = splitter.split(texts)
    if not sequences.list.len().sum():
        raise InputError(
            "the corpus has no words to learn from; check that it is the one you meant"
        )
    return PretrainedSimilarity(name, splitter, train(sequences, seed))


def _check_compatible(path: Path, made_for: str, name: str) -> None:
    made = TECHNIQUES.get(made_for)
    served = [n for n, other in TECHNIQUES.items() if made and other.train is made.train]
    if name not in served:
        raise InputError(
            f"{path}: it serves {', '.join(served) or made_for}, not {name}; "
            "change --model or --vectors"
        )
