"""Word vectors from elsewhere, in the text or binary format of the word2vec tool."""

from pathlib import Path

import numpy as np
import polars as pl

from tracemend.core.errors import InputError
from tracemend.core.extras import optional
from tracemend.text.embedding import Embedding
from tracemend.text.preprocessing import Stems


def read_word2vec(path: Path) -> Embedding:
    """A file with `.bin` among its suffixes is binary, and any other is text."""
    load, is_binary = (
        optional("gensim").models.KeyedVectors.load_word2vec_format,
        ".bin" in path.suffixes,
    )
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
    return Embedding(words, found.vectors)


def vectors_of_stems(words: Embedding, stems: Stems, vocabulary: pl.Series) -> Embedding:
    """Give each stem the vector of its first spelling: files list the commonest words first.

    A stem with no spelling is looked up as it is, which serves files that hold stems.
    """
    terms = stems.split(words.terms.fill_null(""))
    is_one_word = (terms.list.len() == 1) & words.terms.str.contains(r"^[\p{L}\p{M}]+$")
    keys = pl.select(pl.when(is_one_word).then(terms.list.first())).to_series()
    spelled = Embedding(keys, words.vectors).rows(vocabulary)
    is_spelled = spelled.any(axis=1, keepdims=True)
    return Embedding(vocabulary, np.where(is_spelled, spelled, words.rows(vocabulary)))
