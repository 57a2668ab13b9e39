"""The inputs of a review, and how to tell that they have changed on the disk."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

from tracemend.audit.impact.report import Impact
from tracemend.readers.documents.folders import Folder
from tracemend.readers.git.repository import run_git
from tracemend.readers.input import Input
from tracemend.readers.project import LoadedInputs, distinct_inputs
from tracemend.readers.tools.cited_files import base_folder

# For each file its time and size, and for each repository its branches and tags.
Stamps: TypeAlias = dict[str, tuple[int, int] | bytes]


@dataclass(frozen=True)
class ReviewInputs:
    """All that a review reads, apart from the decisions."""

    relations: Sequence[LoadedInputs]
    config: Mapping[str, Any]
    config_file: Path
    range: str  # as the user wrote it, or empty
    impact: Impact | None  # of that range on documents

    def has_same_content(self, other: Self) -> bool:
        return (
            self.config == other.config
            and (self.impact and self.impact.ends) == (other.impact and other.impact.ends)
            and all(map(_have_same_content, self.relations, other.relations))
        )

    def read_stamps(self, before_ns: float = float("inf")) -> Stamps:
        """Return what changes whenever an input does, of the files written before some time."""
        stamps: Stamps = {}
        files = {os.fspath(self.config_file)}
        for input in distinct_inputs(self.relations):
            if input.is_repository or self.impact:  # the ends of a range may be branches
                folder = base_folder(input)
                stamps[os.fspath(folder)] = run_git(folder, "show-ref", "--head").stdout
            if not input.is_repository:
                files.update(_list_files(input))
        for file in files:
            with suppress(OSError):  # one that is gone has no stamp
                found = os.stat(file)  # noqa: PTH116 - there may be very many
                if found.st_mtime_ns < before_ns:
                    stamps[file] = found.st_mtime_ns, found.st_size
        return stamps


def _list_files(input: Input) -> Iterator[str]:
    """Yield the files that an input was read from, and any that its folder has gained."""
    if input.option != "commits" and "paths" in input.rows.columns:
        yield from map(input.path_of, input.rows["paths"].list.first().drop_nulls().unique())
    if input.path.is_dir():
        yield from map(input.path_of, Folder(input.path, (), ()).list_files()[0])
    else:
        yield os.fspath(input.path)


def _have_same_content(old: LoadedInputs, new: LoadedInputs) -> bool:
    return (
        old.sources.table.equals(new.sources.table)
        and old.targets.table.equals(new.targets.table)
        and old.links.equals(new.links)
        and bool((old.in_range_mask() == new.in_range_mask()).all())
    )
