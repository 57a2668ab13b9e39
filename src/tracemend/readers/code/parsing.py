"""Parse many files."""

import polars as pl

from tracemend.core.artifacts import STRING_LIST
from tracemend.readers.code.languages import LANGUAGES
from tracemend.readers.code.outline import outline

ENTRY_SCHEMA = pl.Schema(
    {
        "name": pl.String(),
        "kind": pl.String(),
        "parent": pl.String(),
        "start": pl.UInt32(),
        "first": pl.UInt32(),
        "last": pl.UInt32(),
        "signature": pl.String(),
        "report_names": pl.List(STRING_LIST),
    }
)

_BY_EXTENSION = {ext: name for name, language in LANGUAGES.items() for ext in language.extensions}


def language_of(paths: pl.Expr) -> pl.Expr:
    """Select the name of each path's language, or null if it is not parsed."""
    extensions = paths.str.extract(r"\.(\w+)$").str.to_lowercase()
    return extensions.replace_strict(_BY_EXTENSION, default=None, return_dtype=pl.String)


def parse_files(files: pl.DataFrame) -> pl.DataFrame:
    """Return the entries of the files, which have `file`, `path`, `language` and `body`."""
    rows = [
        (file, *entry)
        for file, path, language, body in files["file", "path", "language", "body"].iter_rows()
        for entry in outline(body, language, "test" in path.lower())
    ]
    return pl.DataFrame(rows, {"file": pl.String(), **ENTRY_SCHEMA}, orient="row")
