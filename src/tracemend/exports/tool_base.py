"""Which links a tool lacks, and where their ends are on disk."""

import hashlib
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import polars as pl

from tracemend.core.artifacts import TRUSTED_STATUSES, Artifacts, qualify_ids
from tracemend.core.errors import InputError, printable
from tracemend.core.files import atomic_write, check_writable
from tracemend.output.terminal import format_count, format_skipped
from tracemend.readers.files import decode, normalize_newlines
from tracemend.readers.input import Input
from tracemend.readers.project import (
    SOURCE_OPTIONS,
    TARGET_OPTIONS,
    LoadedInputs,
    all_inputs,
    protected_paths,
)
from tracemend.readers.tools.base import (
    CITES_FILE,
    REQIF,
    ToolFile,
    ToolFormat,
    detect_tool_by_start,
    detect_tool_by_text,
)
from tracemend.readers.tools.cited_files import base_folder
from tracemend.references.commit_links import DeclaredLinks
from tracemend.references.requirement_links import find_citation_links

# MERGED:
# Which links a tool lacks, and where their ends are on disk.

LinksWithInputs: TypeAlias = Sequence[
    tuple[pl.DataFrame, LoadedInputs]
]  # established links, and their input
LinkFinder: TypeAlias = Callable[[Artifacts, Artifacts], DeclaredLinks]

_OPTIONS_BY_SIDE = {"source": SOURCE_OPTIONS, "target": TARGET_OPTIONS}


@dataclass(frozen=True)
class ToolExportSummary:
    path: Path
    added: int
    already_present: int  # by the tool already
    left_out: Mapping[str, int]  # by reason

    def __str__(self) -> str:
        parts = [f"Wrote {self.path} with {format_count(self.added, 'link')} added."]
        parts += [f"The tool held {self.already_present:,} already."] * bool(self.already_present)
        parts += [f"Left out: {format_skipped(self.left_out)}."] * bool(self.left_out)
        return printable(" ".join(parts))


@dataclass(frozen=True)
class LinkEndpoint:
    id: str  # as its own input has it
    kind: str
    title: str
    type: str | None
    path: Path | None  # of the file that it is, or is in
    is_file: bool
    attributes: Mapping[str, str] = field(compare=False)
    file: ToolFile | None = field(compare=False)  # only for an item of the tool being written


class PlannedLink(NamedTuple):
    source: LinkEndpoint
    target: LinkEndpoint
    relation: str


class ExportPlan:
    """The links with an item of the tool at an end, less those that `holding` finds."""

    def __init__(
        self,
        traced: LinksWithInputs,
        formats: Sequence[ToolFormat],
        holding: Sequence[LinkFinder] = (find_citation_links,),
    ) -> None:
        self._formats = formats
        self._files: dict[Path, ToolFile | None] = {}
        self.loaded_inputs = [reading for _, reading in traced]
        parts = all_inputs(self.loaded_inputs)
        self.tool_paths = sorted(
            {part.path.resolve() for part in parts if self._is_tool_input(part)}
        )
        if not self.tool_paths:
            names = " or ".join(format.label for format in formats)
            raise InputError(f"no input is in the format {names}; give one as --sources")
        self.left_out: Counter[str] = Counter()
        self.already_present = 0
        found = (link for pair in traced for link in self._missing_links(*pair, holding))
        self.links = list({link[:2]: link for link in found}.values())
        self._added = len(self.links)

    def leave_out(self, reason: str) -> None:
        self.left_out[reason] += 1
        self._added -= 1

    def count_as_present(self) -> None:
        self.already_present += 1
        self._added -= 1

    def summarise(self, out: Path) -> ToolExportSummary:
        return ToolExportSummary(out, self._added, self.already_present, dict(self.left_out))

    def _is_tool_input(self, part: Input) -> bool:
        names = part.format.removeprefix("folder (").removesuffix(")").split(", ")
        return any(format.label in names for format in self._formats)

    def _missing_links(
        self, links: pl.DataFrame, reading: LoadedInputs, holding: Sequence[LinkFinder]
    ) -> Iterator[PlannedLink]:
        found = (find(reading.sources, reading.targets).links for find in holding)
        held = {pair for pairs in found for pair in pairs.select("source", "target").rows()}
        sources, targets = (
            self._endpoints(reading, side, links[side]) for side in _OPTIONS_BY_SIDE
        )
        for row in links.iter_rows(named=True):
            source, target = sources[row["source"]], targets[row["target"]]
            if not (source.file or target.file):
                self.left_out["links with no end in the tool"] += 1
            elif (row["source"], row["target"]) in held:
                self.already_present += 1
            elif (status := row.get("status", "declared")) not in TRUSTED_STATUSES:
                self.left_out[f"{status} links"] += 1
            elif row["relation"] in ("mentions", "reverts"):  # the tool would count it as coverage
                self.left_out["mentions and reverts"] += 1
            else:
                yield PlannedLink(source, target, row["relation"] or "implements")

    def _endpoints(
        self, reading: LoadedInputs, side: str, ids: pl.Series
    ) -> dict[str, LinkEndpoint]:
        ends = {}
        for part in (part for part in reading.inputs if part.option in _OPTIONS_BY_SIDE[side]):
            rows = Artifacts.from_columns(part.rows).table.select(
                qualify_ids(part.name, pl.col("id")).alias("shown"),
                *("id", "kind", "title", "type", pl.col("paths").list.first(), "attributes"),
            )
            folder, is_tools = base_folder(part), self._is_tool_input(part)
            wanted = rows.filter(pl.col("shown").is_in(ids.implode()))
            for shown, own, kind, title, type, name, attributes in wanted.iter_rows():
                path = folder / name if kind == "document" else None
                file = self._load_tool_file(path, name) if path and type and is_tools else None
                values = {pair["name"]: pair["value"] for pair in attributes or ()}
                is_file = kind == "document" and own == name
                ends[shown] = LinkEndpoint(own, kind, title, type, path, is_file, values, file)
        return ends

    def _load_tool_file(self, path: Path, name: str) -> ToolFile | None:
        if path not in self._files:
            data = path.read_bytes()
            format = detect_tool_by_start(path, data)
            text = "" if format is REQIF else normalize_newlines(decode(data) or "")
            is_tools = (format or detect_tool_by_text(path, text)) in self._formats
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


# MERGED:
# A copy of a tool's files in which some are changed, written whole or not at all.


class LineEdit(NamedTuple):
    start: int  # it takes the place of `lines[start:end]`
    end: int
    lines: list[str]


def apply_edits(file: ToolFile, edits: Iterable[LineEdit]) -> bytes:
    """Every other byte stays, and new lines end as the file's own do."""
    try:
        file.data.decode()
    except UnicodeError:
        raise file.error(None, "its tool reads only UTF-8; save it so") from None
    lines = file.data.splitlines(keepends=True)
    ending = found[0] if (found := re.search(rb"\r\n?|\n", file.data)) else b"\n"
    for start, end, new in sorted(edits, reverse=True):
        if start and not lines[start - 1].endswith((b"\n", b"\r")):
            lines[start - 1] += ending
        lines[start:end] = [line.encode() + ending for line in new]
    return b"".join(lines)


def write_copy(plan: ExportPlan, changed: Mapping[Path, bytes], out: Path) -> ToolExportSummary:
    """One file is copied to a file. Otherwise `out` stands for the folder that has all inputs."""
    for path in changed:
        if not any(path.resolve().is_relative_to(given) for given in plan.tool_paths):
            raise InputError(f"{path}: only included by an input; give the folder that has both")
    top = Path(os.path.commonpath(plan.tool_paths))
    try:
        if top.is_file():
            write_file(plan, next(iter(changed.values()), None) or top.read_bytes(), out)
        else:
            _write_folder(plan, top, changed, out)
    except OSError as error:
        cause = error.strerror or "a file could not be copied"
        raise InputError(f"{out}: cannot be written ({cause}); choose another place") from None
    return plan.summarise(out)


def write_file(plan: ExportPlan, data: bytes, out: Path) -> None:
    check_writable(out, protected_paths(out, all_inputs(plan.loaded_inputs)))
    with atomic_write(out) as file:
        file.write(data)


def _write_folder(plan: ExportPlan, top: Path, changed: Mapping[Path, bytes], out: Path) -> None:
    if os.path.lexists(out) or not out.parent.is_dir():
        raise InputError(
            f"{out}: the copy needs a new folder; name one inside a folder that exists"
        )
    if any(out.resolve().is_relative_to(given) for given in plan.tool_paths):
        raise InputError(f"{out}: inside the folder that is to be copied; name a place outside it")
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as scratch:
        draft = Path(scratch, "copy")
        for given in plan.tool_paths:
            copy = draft / given.relative_to(top)
            if copy.exists():  # it lies within an earlier one
                continue
            copy.parent.mkdir(parents=True, exist_ok=True)
            if given.is_dir():
                shutil.copytree(given, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
            else:
                shutil.copy2(given, copy)
        for path, data in changed.items():
            with atomic_write(draft / path.resolve().relative_to(top)) as file:
                file.write(data)
        draft.rename(out)


# MERGED:
# ReqIF and sphinx-needs link only items, so an item has to stand in for a file or a commit.


class Placeholder(NamedTuple):
    name: str  # a path or an id
    kind: str
    title: str

    @classmethod
    def from_endpoint(cls, end: LinkEndpoint, holder: Path) -> Self:
        if end.is_file and end.path:
            return cls(_clean_text(project_path(end.path, holder)), CITES_FILE, "")
        return cls(_clean_text(end.id), end.kind, _clean_text(end.title))

    @property
    def digest(self) -> str:
        return stable_digest(self.kind, self.name)


def stable_digest(*parts: str) -> str:
    """For ids that are the same in every export, so that importing one twice adds nothing."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _clean_text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", " ", printable(text)).strip()  # XML has no such characters
