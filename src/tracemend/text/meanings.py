"""Word vectors that need no download: the static embeddings in the `wordllama` package."""

from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from tracemend.core.arrays import Floats, incidence


def word_vectors(words: list[str]) -> Floats:
    """A row for each word: the sum of its pieces' vectors. Rarer words get longer rows."""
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
        incidence(rows, columns, (len(words), len(used))) @ table[used].astype(np.float32)
    )
