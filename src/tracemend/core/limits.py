"""Limits on the size of input. docs/limits.md lists them, and a test checks that the two agree."""

from dataclasses import dataclass
from pathlib import Path

from tracemend.core.errors import InputError

MB = 10**6


@dataclass(frozen=True)
class Limit:
    """The most that is accepted of something, and what to do when there is more."""

    maximum: int
    unit: str  # `maximum` is in bytes if this is MB
    subject: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.maximum // MB if self.unit == 'MB' else self.maximum:,} {self.unit}"

    def check(self, location: Path | str, amount: int) -> None:
        if amount > self.maximum:
            raise self.error(location)

    def error(self, location: Path | str) -> InputError:
        return InputError(f"{location}: over the limit of {self} for {self.subject}; {self.remedy}")


_IN_PARTS = "save it in parts"
_WRONG_FILE = "check that it is the file you meant"

TABLE = Limit(10_000 * MB, "MB", "a table or an export", _IN_PARTS)
DOCUMENT = Limit(1_000 * MB, "MB", "a document or a workbook", _IN_PARTS)
RESULTS = Limit(1_000 * MB, "MB", "test results", "leave the tests' output out of them")
DECISIONS = Limit(1_000 * MB, "MB", "a decisions file", _WRONG_FILE)
MODEL = Limit(20_000 * MB, "MB", "a saved model", _WRONG_FILE)
CONFIG = Limit(10 * MB, "MB", "the config", _WRONG_FILE)

TEXT = Limit(100 * MB, "MB", "one text", "shorten it")
COLUMNS = Limit(100_000, "columns", "a table", "export fewer")
CELLS = Limit(100_000_000, "cells", "a sheet", "delete what stands far below or beside the table")
PAGES = Limit(100_000, "pages", "a PDF", _IN_PARTS)
# Each parser stops somewhere beyond this. Counting the levels ourselves would slow all reading.
NESTING = Limit(200, "levels", "nesting", _WRONG_FILE)

UNPACKED = Limit(1_000 * MB, "MB", "what an archive unpacks to", _IN_PARTS)
# Text packs to a tenth or so. A small file may unpack as it likes, since that costs nothing.
EXPANSION = Limit(200, "times its size", "what a file unpacks to", _WRONG_FILE)
EXPANSION_EXEMPT_BYTES = 100 * MB

# In a folder, larger files are skipped and counted. A Word file or a workbook is mostly pictures.
TEXT_IN_FOLDER = 2 * MB
ARCHIVE_IN_FOLDER = 100 * MB
