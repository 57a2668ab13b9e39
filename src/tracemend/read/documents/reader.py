"""A folder or a file, as documents."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

import polars as pl

from tracemend.core.artifacts import SCHEMA
from tracemend.core.errors import InputError
from tracemend.read.decoding import decode
from tracemend.read.documents.folders import list_files

Split: TypeAlias = Literal["auto", "file", "heading", "row"]


@dataclass(frozen=True)
class Documents:
    rows: pl.DataFrame = field(repr=False)
    format: str
    columns: Mapping[str, str]  # a table's header for each of our columns
    skipped: Mapping[str, int]  # by reason
    ignored: Sequence[str] = ()  # a table's other headers


def read_documents(
    path: Path, *, include: Sequence[str] = (), exclude: Sequence[str] = (), split: Split = "auto"
) -> Documents:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    skipped: Counter[str] = Counter()
    folder = path if path.is_dir() else path.parent
    rows = []
    for name in list_files(path, include, exclude, skipped) if path.is_dir() else [path.name]:
        data = (folder / name).read_bytes()
        if b"\0" in data or (text := decode(data)) is None:
            skipped["binary files"] += 1
            continue
        rows.append(
            (name, "document", "", text.replace("\r\n", "\n").replace("\r", "\n"), [name], 1)
        )
    if not rows:
        raise InputError(f"{path}: no text files; check the path")
    schema = {name: SCHEMA[name] for name in ("id", "kind", "title", "body", "paths", "line")}
    return Documents(pl.DataFrame(rows, schema, orient="row"), "folder", {}, dict(skipped))
