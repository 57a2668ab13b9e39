"""Find the file and the line that a finding is about."""

import re
from functools import cached_property
from typing import NamedTuple

import polars as pl

from tracemend.audit.coverage import Coverage
from tracemend.core.options import SIDES, Side
from tracemend.readers.documents.outline import find_line

CITES = "cites "  # in the note on an unknown reference, before its key


class Place(NamedTuple):
    """A file, by its path from the working directory, and perhaps some lines in it."""

    path: str
    line: int | None = None
    last_line: int | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Finding(NamedTuple):
    """A row of a check's findings. One that is waived also has the `reason`."""

    source: str | None
    target: str | None
    title: str | None
    note: str | None
    place: str | None
    reason: str | None = None


def list_findings(rows: pl.DataFrame) -> list[Finding]:
    columns = [name for name in Finding._fields if name in rows.columns]
    return [Finding(*row) for row in rows.select(columns).iter_rows()]


class PlaceFinder:
    """Finds the places of one relation's findings. Commits, issues and data frames have none."""

    def __init__(self, coverage: Coverage) -> None:
        self._coverage = coverage

    def find(self, finding: Finding) -> list[Place]:
        """List the place that a finding names, or else that of each of its ends."""
        if finding.place:
            place = self._unread.get(finding.place, Place(finding.place))
            return [place] if place else []
        ends = zip(SIDES, (finding.source, finding.target), strict=True)
        found = (self._find_end(side, id, finding.note or "") for side, id in ends if id)
        return list(filter(None, found))

    def _find_end(self, side: Side, id: str, note: str) -> Place | None:
        functions = self._coverage.loaded.functions
        file = functions.file_of(id) if side == "target" else id
        if (side, file) not in self._documents:
            return None
        path, id_line, line, body = self._documents[side, file]
        if file != id:
            return Place(path, *self._function_lines.get(id, ()))
        if line and note.startswith(CITES):
            key = re.escape(note.removeprefix(CITES))
            if found := re.search(rf"(?<!\w){key}(?!\w)", body):
                return Place(path, line + body.count("\n", 0, found.start()))
        return Place(path, id_line)

    @cached_property
    def _documents(self) -> dict[tuple[str, str], tuple[str, int | None, int | None, str]]:
        """By side and id, each document's path, the lines of its id and its body, and that body."""
        documents = {}
        for input in self._coverage.loaded.inputs:
            if input.option in ("sources", "targets") and not input.frame:
                side = input.option.removesuffix("s")
                rows = input.rows.select(
                    "id", pl.col("paths").list.first(), "id_line", "line", "body"
                )
                paths = {name: input.path_of(name) for name in rows["paths"].unique()}
                for id, name, id_line, line, body in rows.iter_rows():
                    documents[side, input.prefix + id] = paths[name], id_line, line, body or ""
        return documents

    @cached_property
    def _function_lines(self) -> dict[str, tuple[int, int]]:
        """The first and last line of the functions that have a state or a link."""
        sides = self._coverage.artifacts("target"), self._coverage.known.targets
        rows = pl.concat(side.table.select("id", "first_line", "last_line") for side in sides)
        return {id: (first, last) for id, first, last in rows.drop_nulls().iter_rows()}

    @cached_property
    def _unread(self) -> dict[str, Place | None]:
        """The place of each unread part, by the words that a finding has for it."""
        places = {}
        for input in self._coverage.loaded.inputs:
            for unread in input.unread:
                place = Place(input.path_of(unread.path), find_line(unread.location))
                places[input.place_of(unread)] = None if input.frame else place
        return places
