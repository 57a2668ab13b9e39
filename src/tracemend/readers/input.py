"""One input: how it is named in the options, and what was read from it."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import InputOptions, NamedPaths
from tracemend.readers.tables import Table
from tracemend.readers.tools.base import ToolFormat

_NAMED = re.compile(r"([\w.-]+)=(.+)", re.DOTALL)


@dataclass(frozen=True)
class Input:
    """How one file or repository was understood."""

    option: str
    name: str | None
    path: Path
    format: str  # only for display
    rows: pl.DataFrame = field(repr=False)
    columns: Mapping[str, str] = field(default_factory=dict)  # the file's header for each of ours
    ignored: Sequence[str] = ()
    skipped: Mapping[str, int] = field(default_factory=dict)  # files, by reason
    non_normative_ids: Collection[str] = ()  # items that may be cited, but are not traced
    tools: frozenset[ToolFormat] = frozenset()  # the requirement tools whose files it holds

    @property
    def is_repository(self) -> bool:
        return self.option == "commits" and self.path.is_dir()

    @property
    def prefix(self) -> str:
        """What stands before its ids."""
        return f"{self.name}:" if self.name else ""


def input_from_table(option: str, name: str | None, rows: pl.DataFrame, table: Table) -> Input:
    return Input(option, name, table.path, table.description, rows, table.headers, table.ignored)


def parse_named_paths(paths: NamedPaths | None) -> list[tuple[str | None, str]]:
    """Each place with its name, if it has one."""
    if isinstance(paths, Mapping):
        return [(name, os.path.expanduser(place)) for name, place in paths.items()]  # noqa: PTH111
    found = []
    for place in [paths] if isinstance(paths, str | os.PathLike) else paths or ():
        name, rest = split_name(place) if isinstance(place, str) else (None, place)
        found.append((name, os.path.expanduser(rest)))  # noqa: PTH111 - a range is not a Path
    return found


def split_name(place: str, folder: Path = Path()) -> tuple[str | None, str]:
    """A path that exists in the folder is never split at its `=`."""
    named = not os.path.lexists(folder / place) and _NAMED.fullmatch(place)
    return (named[1], named[2]) if named else (None, place)


def join_name(name: str | None, place: str) -> str:
    """As an option has it."""
    return f"{name}={place}" if name else place


def as_sequence(values: str | Sequence[str]) -> Sequence[str]:
    return [values] if isinstance(values, str) else values


def parse_column_option(options: InputOptions) -> dict[str, str]:
    """The header that `--column` names for each of our fields."""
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
