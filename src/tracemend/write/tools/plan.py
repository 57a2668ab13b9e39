"""Which links a tool lacks, and where their ends are on disk."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

import polars as pl

from tracemend.core.artifacts import Artifacts, qualified
from tracemend.core.errors import InputError, printable
from tracemend.core.links import TRUSTED
from tracemend.read.decoding import decode, with_newlines
from tracemend.read.inputs import SOURCES, TARGETS, Reading, inputs_of
from tracemend.read.parts import Input
from tracemend.read.tools.cited_files import folder_of
from tracemend.read.tools.items import ToolFile
from tracemend.read.tools.recognition import REQIF, Format, format_by_start, format_by_text
from tracemend.references.cites import find_cited
from tracemend.references.declared import Declarations
from tracemend.write.terminal import counted, skipped_text

Traced: TypeAlias = Sequence[tuple[pl.DataFrame, Reading]]  # established links, and their input
Finder: TypeAlias = Callable[[Artifacts, Artifacts], Declarations]

_SIDES = {"source": SOURCES, "target": TARGETS}


@dataclass(frozen=True)
class Written:
    path: Path
    added: int
    held: int  # by the tool already
    left_out: Mapping[str, int]  # by reason

    def __str__(self) -> str:
        parts = [f"Wrote {self.path} with {counted(self.added, 'link')} added."]
        parts += [f"The tool held {self.held:,} already."] * bool(self.held)
        parts += [f"Left out: {skipped_text(self.left_out)}."] * bool(self.left_out)
        return printable(" ".join(parts))


@dataclass(frozen=True)
class End:
    id: str  # as its own input has it
    kind: str
    title: str
    type: str | None
    path: Path | None  # of the file that it is, or is in
    is_file: bool
    attributes: Mapping[str, str] = field(compare=False)
    file: ToolFile | None = field(compare=False)  # only for an item of the tool being written


class Link(NamedTuple):
    source: End
    target: End
    relation: str


class Plan:
    """The links with an item of the tool at an end, less those that `holding` finds."""

    def __init__(
        self, traced: Traced, formats: Sequence[Format], holding: Sequence[Finder] = (find_cited,)
    ) -> None:
        self._formats = formats
        self._files: dict[Path, ToolFile | None] = {}
        self.readings = [reading for _, reading in traced]
        parts = inputs_of(self.readings)
        self.inputs = sorted({part.path.resolve() for part in parts if self._is_tools(part)})
        if not self.inputs:
            names = " or ".join(format.name for format in formats)
            raise InputError(f"no input is in the format {names}; give one as --sources")
        self.left_out: Counter[str] = Counter()
        self.held = 0
        found = (link for pair in traced for link in self._lacking(*pair, holding))
        self.links = list({link[:2]: link for link in found}.values())
        self._added = len(self.links)

    def leave_out(self, reason: str) -> None:
        self.left_out[reason] += 1
        self._added -= 1

    def found_held(self) -> None:
        self.held += 1
        self._added -= 1

    def written(self, out: Path) -> Written:
        return Written(out, self._added, self.held, dict(self.left_out))

    def _is_tools(self, part: Input) -> bool:
        names = part.format.removeprefix("folder (").removesuffix(")").split(", ")
        return any(format.name in names for format in self._formats)

    def _lacking(
        self, links: pl.DataFrame, reading: Reading, holding: Sequence[Finder]
    ) -> Iterator[Link]:
        found = (find(reading.sources, reading.targets).links for find in holding)
        held = {pair for pairs in found for pair in pairs.select("source", "target").rows()}
        sources, targets = (self._ends(reading, side, links[side]) for side in _SIDES)
        for row in links.iter_rows(named=True):
            source, target = sources[row["source"]], targets[row["target"]]
            if not (source.file or target.file):
                self.left_out["links with no end in the tool"] += 1
            elif (row["source"], row["target"]) in held:
                self.held += 1
            elif (status := row.get("status", "declared")) not in TRUSTED:
                self.left_out[f"{status} links"] += 1
            elif row["relation"] in ("mentions", "reverts"):  # the tool would count it as coverage
                self.left_out["mentions and reverts"] += 1
            else:
                yield Link(source, target, row["relation"] or "implements")

    def _ends(self, reading: Reading, side: str, ids: pl.Series) -> dict[str, End]:
        ends = {}
        for part in (part for part in reading.inputs if part.option in _SIDES[side]):
            rows = Artifacts.of(part.rows).table.select(
                qualified(part.name, pl.col("id")).alias("shown"),
                *("id", "kind", "title", "type", pl.col("paths").list.first(), "attributes"),
            )
            folder, is_tools = folder_of(part), self._is_tools(part)
            wanted = rows.filter(pl.col("shown").is_in(ids.implode()))
            for shown, own, kind, title, type, name, attributes in wanted.iter_rows():
                path = folder / name if kind == "document" else None
                file = self._file(path, name) if path and type and is_tools else None
                values = {pair["name"]: pair["value"] for pair in attributes or ()}
                is_file = kind == "document" and own == name
                ends[shown] = End(own, kind, title, type, path, is_file, values, file)
        return ends

    def _file(self, path: Path, name: str) -> ToolFile | None:
        if path not in self._files:
            data = path.read_bytes()
            format = format_by_start(path, data)
            text = "" if format is REQIF else with_newlines(decode(data) or "")
            is_tools = (format or format_by_text(path, text)) in self._formats
            self._files[path] = (
                ToolFile(path, name, data, text, {}, Counter()) if is_tools else None
            )
        return self._files[path]


def project_path(file: Path, item: Path, signs: Sequence[str] = ()) -> str:
    """A file's path from the top of an item's project: the nearest folder above both that has
    one of the signs or `.git`, or else any that is above both. Code in a repository of its own
    goes by its path there."""
    shared = [folder for folder in item.parents if folder in file.parents]
    marks = (*signs, ".git")
    tops = (
        folder
        for folder in (*shared, *file.parents)
        if any(os.path.lexists(folder / mark) for mark in marks)
    )
    return file.relative_to(next(tops, shared[0] if shared else file.parent)).as_posix()
