"""Texts to pre-train on, and the vectors trained on them."""

import hashlib
from pathlib import Path
from typing import cast

import polars as pl

from benchmarks.datasets.clones import iter_files
from benchmarks.datasets.histories import ORIGINS
from tracemend.core.options import Tokens
from tracemend.models.similarity.base import PretrainedSimilarity
from tracemend.models.similarity.techniques import pretrain
from tracemend.readers.project import read_inputs
from tracemend.text.preprocessing import artifact_texts

# The paper's code is Java and Python too.
_CODE = {
    "zookeeper": r"zookeeper-server/src/main/.*\.java",
    "flask": r"src/.*\.py",
    "pgcli": r"pgcli/.*\.py",
}


def read_cloned_code(clones: Path) -> pl.Series:
    files = (
        f for name, paths in _CODE.items() for f in iter_files(clones, ORIGINS[name].code, paths)
    )
    return pl.Series("text", [content.decode(errors="replace") for _, content in files])


def read_corpus(folder: Path) -> pl.Series:
    """JSON Lines with `code`, as CodeSearchNet's, or `text`, as WikiExtractor's; or plain files."""
    tables = map(pl.read_ndjson, sorted(folder.rglob("*.jsonl*")))
    found = [table["code" if "code" in table.columns else "text"].alias("text") for table in tables]
    return pl.concat(found) if found else artifact_texts(read_inputs({"targets": folder}).targets)


def fingerprint(texts: pl.Series) -> str:
    """Names what is made from a corpus, so that nothing made from another is taken up."""
    digest = hashlib.sha256()
    for text in texts:
        digest.update(text.encode() + b"\0")
    return digest.hexdigest()[:12]


def load_or_pretrain(
    technique: str, texts: pl.Series, tokens: str, stem: Path
) -> PretrainedSimilarity:
    path = stem.with_name(f"{stem.name}-{technique}.safetensors")
    if not path.exists():
        pretrain(technique, texts, cast(Tokens, tokens), 0).save(path)
    return PretrainedSimilarity.load(path)
