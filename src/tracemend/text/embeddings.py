"""Word and text vectors: trained by gensim, read from a file, or shipped with WordLlama.

Word2vec and doc2vec are trained with TraceXplainer's settings.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from safetensors.numpy import load_file

from tracemend.core.arrays import Floats, Indices, count_matrix, slices
from tracemend.core.cache import cached_rows
from tracemend.core.errors import InputError, import_optional
from tracemend.core.progress import progress
from tracemend.text.preprocessing import StemSplitter

_DIMENSIONS = 500
_EPOCHS = 20
_MAX_TERMS = 200_000

_MAX_CHUNK_TERMS = 10_000  # gensim ignores the terms after so many


@dataclass(frozen=True, eq=False)
class TermVectors:
    """A vector for each term: its embedding in word2vec, its output weights in doc2vec."""

    terms: pl.Series
    vectors: Floats
    counts: Indices | None = None  # in the corpus; doc2vec draws its negative samples by them

    def lookup(self, terms: pl.Series) -> Floats:
        """Return the vectors of these terms, with zeros for those that have none."""
        known = self.terms.to_frame("term").with_row_index().unique("term", keep="first")
        at = terms.to_frame("term").join(known, "term", "left", maintain_order="left")["index"]
        rows = np.zeros((len(terms), self.vectors.shape[1]), np.float32)
        rows[at.is_not_null().to_numpy()] = self.vectors[at.drop_nulls().to_numpy()]
        return rows


def static_embeddings(words: list[str]) -> Floats:
    """Return WordLlama's embedding of each word, which needs no download.

    It is the sum of the vectors of the word's pieces, so rarer words get longer vectors.
    """
    from tokenizers import Tokenizer  # slow to import, and only documents need it

    # Only its files are read. Importing the package is slow, and reconfigures logging.
    package = find_spec("wordllama")
    assert package is not None
    folder = Path(package.origin or "").parent
    tokenizer = Tokenizer.from_file(str(folder / "tokenizers/l2_supercat_tokenizer_config.json"))
    (table,) = load_file(folder / "weights/l2_supercat_256.safetensors").values()
    pieces = [found.ids for found in tokenizer.encode_batch_fast(words, add_special_tokens=False)]
    used, columns = np.unique(np.fromiter(chain.from_iterable(pieces), int), return_inverse=True)
    rows = np.repeat(np.arange(len(words)), [len(found) for found in pieces])
    return np.asarray(
        count_matrix(rows, columns, (len(words), len(used))) @ table[used].astype(np.float32)
    )


def read_word2vec(path: Path) -> TermVectors:
    """Read a word2vec file: binary if `.bin` is among its suffixes, and else text."""
    load = import_optional("gensim").models.KeyedVectors.load_word2vec_format
    is_binary = ".bin" in path.suffixes
    try:
        # An absolute path, since gensim would fetch one that looks like a URL.
        found = load(path.absolute(), binary=is_binary, unicode_errors="replace")
    except (OSError, EOFError, ValueError, MemoryError):
        raise InputError(
            f"{path}: not word2vec {'binary' if is_binary else 'text'}, or cut short; it needs the "
            "line 'WORDS DIMENSIONS', then that many words, and the name *.bin only if it is binary"
        ) from None
    words = pl.Series(found.index_to_key, dtype=pl.String)
    if len(damaged := np.flatnonzero(~np.isfinite(found.vectors.sum(axis=1)))):
        raise InputError(f"{path}: vector {damaged[0] + 1} is not finite; save the file again")
    return TermVectors(words, found.vectors)


def map_to_stems(words: TermVectors, stems: StemSplitter, vocabulary: pl.Series) -> TermVectors:
    """Give each stem the vector of its first spelling: files list the commonest words first.

    A stem with no spelling is looked up as it is, which serves files that hold stems.
    """
    terms = stems.split(words.terms.fill_null(""))
    is_one_word = (terms.list.len() == 1) & words.terms.str.contains(r"^[\p{L}\p{M}]+$")
    keys = pl.select(pl.when(is_one_word).then(terms.list.first())).to_series()
    spelled = TermVectors(keys, words.vectors).lookup(vocabulary)
    is_spelled = spelled.any(axis=1, keepdims=True)
    return TermVectors(vocabulary, np.where(is_spelled, spelled, words.lookup(vocabulary)))


def train_word2vec(sequences: pl.Series, seed: int) -> TermVectors:
    """Train skip-gram word2vec on each text's list of terms."""
    chunks = [chunk for terms in sequences.to_list() for chunk in _split_chunks(terms)]
    with _epoch_progress("Training word2vec") as callback:
        model = import_optional("gensim").models.Word2Vec(
            chunks, sg=1, callbacks=[callback], **_gensim_settings(seed)
        )
    return TermVectors(pl.Series(model.wv.index_to_key), model.wv.vectors)


def train_doc2vec(sequences: pl.Series, seed: int) -> TermVectors:
    """Train PV-DBOW doc2vec, and keep only what is needed to infer a text's vector."""
    doc2vec = import_optional("gensim").models.doc2vec
    chunks = [
        doc2vec.TaggedDocument(chunk, [number])
        for number, terms in enumerate(sequences.to_list())
        for chunk in _split_chunks(terms)
    ]
    with _epoch_progress("Training doc2vec") as callback:
        model = doc2vec.Doc2Vec(chunks, dm=0, callbacks=[callback], **_gensim_settings(seed))
    terms = pl.Series(model.wv.index_to_key)
    return TermVectors(terms=terms, vectors=model.syn1neg, counts=model.wv.expandos["count"])


def infer_doc2vec(embedding: TermVectors, sequences: pl.Series, seed: int) -> Floats:
    """Infer a vector for each text, independently. It is zero if no term is known.

    gensim's `infer_vector` starts from Python's salted hash of the text, so no two runs agree.
    """
    assert embedding.counts is not None
    doc2vec = import_optional("gensim").models.doc2vec
    settings = _gensim_settings(seed) | {"vector_size": embedding.vectors.shape[1]}
    model = doc2vec.Doc2Vec(dm=0, **settings)
    model.build_vocab_from_freq(dict(zip(embedding.terms, embedding.counts.tolist(), strict=True)))
    model.syn1neg = embedding.lookup(pl.Series(model.wv.index_to_key))
    vectors = np.zeros((len(sequences), model.vector_size), np.float32)
    step = partial(
        doc2vec.train_document_dbow,
        model,
        doctag_indexes=[0],
        work=np.zeros(model.vector_size, np.float32),  # gensim frees its own too early, and crashes
        learn_words=False,
        learn_hidden=False,
        doctags_lockf=np.ones(1, np.float32),
    )
    with progress("Inferring vectors", len(sequences)) as advance:
        for vector, chunks in zip(vectors, map(_split_chunks, sequences.to_list()), strict=True):
            model.random.seed(model.seed)
            for rate in np.linspace(model.alpha, model.min_alpha, _EPOCHS):
                for chunk in chunks:
                    step(chunk, alpha=rate, doctag_vectors=vector[None])
            advance(1)
    return vectors


def cached_vectors(
    method: str, sequences: pl.Series, seed: int, rows: int, train: Callable[[], Floats]
) -> Floats:
    """Return the `rows` vectors that `train` gives, cached for as long as no text changes."""
    digest = hashlib.sha256(sequences.list.join(" ").str.join("\n").item().encode()).hexdigest()
    version = import_optional("gensim").__version__
    namespace = f"{method} 1 {version} {_gensim_settings(seed)} {digest}"
    keys = pl.DataFrame({"key": np.arange(rows)})
    found = cached_rows(namespace, keys, lambda _: [keys.with_columns(vector=pl.Series(train()))])
    return found["vector"].to_numpy()


def _gensim_settings(seed: int) -> dict[str, int]:
    return {
        "vector_size": _DIMENSIONS,
        "epochs": _EPOCHS,
        "min_count": 1,
        "max_final_vocab": _MAX_TERMS,
        "seed": seed % 2**32,
        "workers": 1,  # more would race, and give other vectors each time
    }


def _split_chunks(terms: list[str]) -> list[list[str]]:
    return [terms[span] for span in slices(len(terms), _MAX_CHUNK_TERMS)]


@contextmanager
def _epoch_progress(description: str) -> Iterator[Any]:
    """Yield a gensim callback that advances a progress bar."""
    with progress(description, _EPOCHS) as advance:
        callback = import_optional("gensim.models.callbacks").CallbackAny2Vec()
        callback.on_epoch_end = lambda model: advance(1)
        yield callback
