"""One file among the documents, and whether it is worth loading."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tracemend.core import limits
from tracemend.core.options import Split
from tracemend.read.archives import ZIP
from tracemend.read.documents.content import is_binary
from tracemend.read.documents.outline import Document
from tracemend.read.documents.rows import REQUIREMENTS
from tracemend.read.layout import Layout
from tracemend.read.opening import read_rest
from tracemend.read.tables import Table
from tracemend.read.tools.recognition import Format, format_by_start


@dataclass(frozen=True)
class Contents:
    format: str
    documents: list[Document]
    tables: list[Table] = field(default_factory=list)
    tool: Format | None = None
    included: Sequence[str] = ()  # other files, by their paths from this one
    asides: Sequence[str] = ()  # the ids of the documents that are set aside

    @property
    def is_export(self) -> bool:
        return bool(self.tool and self.tool.is_export)


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # the id that it has as a whole
    split: Split
    is_alone: bool  # given by name, not found in a folder, so it is known to be wanted
    skipped: Counter[str]
    columns: Mapping[str, str]  # the header that the user chose for a field of ours
    reads_tools: bool  # whether a requirement tool's file gives its items

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def layout(self) -> Layout:
        return REQUIREMENTS.choosing(self.columns)

    def load(self) -> bytes | None:
        """None if the file was skipped and counted."""
        with self.path.open("rb") as file:
            if why := self._reason_to_skip(file.peek(), os.fstat(file.fileno()).st_size):
                self.skipped[why] += 1
                return None
            return read_rest(self.path, file, limits.DOCUMENT)

    def _reason_to_skip(self, start: bytes, size: int) -> str | None:
        # One file of a tool can be the whole specification.
        if self.is_alone or (self.reads_tools and format_by_start(self.path, start)):
            return None
        is_archive = start.startswith(ZIP)
        if not is_archive and is_binary(start, strict=True):
            return "binary files"
        limit = limits.ARCHIVE_IN_FOLDER if is_archive else limits.TEXT_IN_FOLDER
        return f"files over {limit // limits.MB} MB" if size > limit else None
