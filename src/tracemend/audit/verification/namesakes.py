"""Read the project's tests that are no targets, so that their passes count for no namesake."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from tracemend.audit.verification.catalog import LANGUAGES, CodeFile, DeclaredTests
from tracemend.core import limits
from tracemend.core.artifacts import Artifacts
from tracemend.core.errors import InputError
from tracemend.readers.documents.folders import Folder
from tracemend.readers.files import normalize_newlines, read_bytes
from tracemend.readers.input import Input
from tracemend.readers.project import LoadedInputs
from tracemend.references.requirement_ids import TEST_PATH

_INPUT_NAME = "(no-target)"  # no level or input of a user's can have it
OUTSIDE_PREFIX = f"{_INPUT_NAME}:"  # of the ids of these files and tests
_LIMIT = replace(limits.DOCUMENT, maximum=limits.TEXT_IN_FOLDER)


def read_outside_tests(loaded: LoadedInputs, targets: Collection[CodeFile]) -> DeclaredTests:
    """List the other tests below the working directory that are in the targets' languages."""
    root = Path.cwd().resolve()
    schema = {"id": pl.String, "body": pl.String}
    rows = pl.DataFrame(list(_read_test_files(root, targets)), schema, orient="row")
    files = rows.with_columns(
        id=OUTSIDE_PREFIX + pl.col("id"),
        kind=pl.lit("document"),
        collection=pl.lit(_INPUT_NAME),
        paths=pl.concat_list("id"),
    )
    input = Input("targets", _INPUT_NAME, root, "folder", rows)
    outside = Artifacts.from_columns(files, f"outside {loaded.targets.scope}")
    return DeclaredTests(replace(loaded, targets=outside, inputs=[input], relation=None))


def _read_test_files(root: Path, targets: Collection[CodeFile]) -> Iterator[tuple[str, str]]:
    """Yield the path and the text of each file that may hold tests and is no target."""
    taken = {file.path for file in targets}
    languages = {file.language for file in targets if file.path.is_relative_to(root)} - {None}
    paths, _ = Folder(root, (), ()).list_files() if languages else ([], [])
    for path in filter(str.isprintable, paths):
        if LANGUAGES.get(path.rpartition(".")[2].lower()) in languages and root / path not in taken:
            with suppress(OSError, InputError):  # such a file is no input, so it stops nothing
                data = read_bytes(root / path, _LIMIT)
                if re.search(TEST_PATH, path) or b"TEST" in data or b"test]" in data:
                    yield path, normalize_newlines(data.decode(errors="replace"))
