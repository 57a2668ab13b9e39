"""What a similarity can learn from another corpus, and its file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tracemend.models.files import save_model, saved_model
from tracemend.text.embedding import Embedding
from tracemend.text.preprocessing import Pieces, Splitter, Stems


@dataclass(frozen=True, eq=False)
class Pretrained:
    technique: str
    splitter: Splitter
    embedding: Embedding | None

    @classmethod
    def load(cls, path: Path) -> Self:
        with saved_model(path) as (about, file):
            names, embedding = file.keys(), None
            if "vectors" in names:
                terms = pl.Series(json.loads(file.get_tensor("terms").tobytes()), dtype=pl.String)
                counts = file.get_tensor("counts") if "counts" in names else None
                embedding = Embedding(terms, file.get_tensor("vectors"), counts)
            if "pieces" in names:
                return cls(about["model"], Pieces(file.get_tensor("pieces").tobytes()), embedding)
            return cls(about["model"], Stems(about["language"]), embedding)

    def save(self, path: Path) -> None:
        about = {"model": self.technique}
        arrays: dict[str, NDArray[Any]] = {}
        if isinstance(self.splitter, Stems):
            about["language"] = self.splitter.language
        else:
            arrays["pieces"] = np.frombuffer(self.splitter.model, np.uint8)
        if self.embedding is not None:
            terms = json.dumps(self.embedding.terms.to_list()).encode()
            arrays |= {"terms": np.frombuffer(terms, np.uint8), "vectors": self.embedding.vectors}
            if self.embedding.counts is not None:
                arrays["counts"] = self.embedding.counts
        save_model(path, about, arrays)
