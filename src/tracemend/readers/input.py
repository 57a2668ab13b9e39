"""The record of one input, and the parsing of `NAME=PATH` and `--column` options."""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import polars as pl

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import InputOptions, NamedPaths, Unit
from tracemend.readers.documents.outline import Unread
from tracemend.readers.frames import Frame
from tracemend.readers.tables import Table
from tracemend.readers.tools.base import ToolFormat

if TYPE_CHECKING:
    from tracemend.readers.documents.splitting import ParsedFiles

_NAMED = re.compile(r"([\w.-]+)=(.+)", re.DOTALL)

FileFilter: TypeAlias = Callable[[str], bool]  # given a path within a folder
_Read = TypeVar("_Read")


@dataclass(frozen=True)
class Input:
    """The rows of one file, folder, repository or data frame, and how it was read."""

    option: str  # the one that named it, such as `issues`
    name: str | None
    path: Path
    format: str  # only for display
    rows: pl.DataFrame = field(repr=False)
    columns: Mapping[str, str] = field(default_factory=dict)  # the file's header for each of ours
    ignored: Sequence[str] = ()  # the file's other headers
    skipped: Mapping[str, int] = field(default_factory=dict)  # files, by reason
    non_normative_ids: Collection[str] = ()  # items that may be cited, but are not traced
    tools: frozenset[ToolFormat] = frozenset()  # the requirement tools whose files it holds
    unread: Sequence[Unread] = ()
    holds_requirements: bool = False  # sources do, and so may targets that are not code
    unit: Unit = "file"  # what `link` ranks in its code
    frame: Frame | None = None  # set if it is a data frame, whose `path` is only a label

    @property
    def is_repository(self) -> bool:
        return self.option == "commits" and self.path.is_dir()

    @property
    def prefix(self) -> str:
        """The text before each of its ids, such as `api:`."""
        return f"{self.name}:" if self.name else ""

    def path_of(self, name: str) -> str:
        """Return the path of a file within the input, from the working directory."""
        if self.frame:
            return str(self.frame)
        folder = self.path if self.path.is_dir() else self.path.parent
        return (folder / name).as_posix() + ("/" if name.endswith("/") else "")

    def place_of(self, unread: Unread) -> str:
        """Say where something unread stands, as in `reqs/spec.md, line 12`."""
        return ", ".join(filter(None, (self.path_of(unread.path), unread.location)))


class FileVersions:
    """The version in which the files of inputs are read: here, as they are on the disk."""

    parsed: "ParsedFiles | None" = None  # what several versions share

    def read(
        self, path: Path, reader: Callable[[Path], _Read], is_wanted: FileFilter = bool
    ) -> _Read | None:
        """Apply a reader to this version of a file or folder. None means that it had nothing.

        The reader is known to pass over the files for which `is_wanted` is false.
        """
        return reader(path)


TODAY = FileVersions()


def input_from_table(
    option: str, name: str | None, rows: pl.DataFrame, table: Table, frame: Frame | None = None
) -> Input:
    return Input(
        option=option,
        name=name,
        path=table.path,
        format=table.description,
        rows=rows,
        columns=table.headers,
        ignored=table.ignored,
        frame=frame,
    )


def parse_named_paths(paths: NamedPaths | None) -> list[tuple[str | None, str]]:
    """Turn an option's value into pairs of a name, or None, and a path with `~` expanded."""
    return [(name, path) for name, path, _ in parse_named_inputs(paths)]


def parse_named_inputs(paths: Any) -> list[tuple[str | None, str, Frame | None]]:
    """Do as `parse_named_paths`, and add the `Frame` for each path that is the label of one."""
    if isinstance(paths, Mapping):
        named = list(paths.items())
    else:
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths or ()
        named = [split_name(path) if isinstance(path, str) else (None, path) for path in listed]
    return [
        # A range is not a Path.
        (name, os.path.expanduser(path), path if isinstance(path, Frame) else None)  # noqa: PTH111
        for name, path in named
    ]


def split_name(path: str, folder: Path = Path()) -> tuple[str | None, str]:
    """Split `NAME=PATH`. A path that exists in the folder is never split at its `=`."""
    named = None if os.path.lexists(folder / path) else _NAMED.fullmatch(path)
    return (named[1], named[2]) if named else (None, path)


def join_name(name: str | None, path: str) -> str:
    """Write a name and a path as `NAME=PATH`."""
    return f"{name}={path}" if name else path


def as_sequence(values: str | Sequence[str]) -> Sequence[str]:
    return [values] if isinstance(values, str) else values


def parse_column_option(options: InputOptions) -> dict[str, str]:
    """Return the header that `--column` names for each of our columns."""
    given = options.get("column", ())
    if isinstance(given, Mapping):
        return dict(given)
    chosen = {}
    for choice in as_sequence(given):
        ours, _, header = (part.strip() for part in choice.partition("="))
        if not ours or not header:
            raise InputError(f"--column must be like 'id=Ticket no', not {quoted(choice)}")
        chosen[ours] = header
    return chosen
