"""What the writers of requirement tools share: find the links to add, and write a copy."""

import hashlib
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import polars as pl

from tracemend.audit.coverage import IS_WORK
from tracemend.core.artifacts import TRUSTED_STATUSES, Artifacts, qualify_ids
from tracemend.core.errors import InputError, printable
from tracemend.core.files import atomic_write, check_writable
from tracemend.core.options import SIDES
from tracemend.core.paths import common_path
from tracemend.output.terminal import format_count, format_skipped
from tracemend.readers.code.index import SEPARATOR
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
    ToolFile,
    ToolFormat,
    detect_tool_by_start,
    detect_tool_by_text,
)
from tracemend.readers.tools.cited_files import base_folder
from tracemend.references.citations import find_citation_links
from tracemend.references.commit_links import DeclaredLinks
from tracemend.references.ends import LinkEnds

_MAX_NAMED_LINKS = 20

# For each relation, its known links, its rejected links and its input.
LinksWithInputs: TypeAlias = Sequence[tuple[pl.DataFrame, pl.DataFrame, LoadedInputs]]
LinkFinder: TypeAlias = Callable[[Artifacts, Artifacts, LinkEnds], DeclaredLinks]


@dataclass(frozen=True)
class ToolExportSummary:
    """How many links were added to a tool's files. `str()` gives the line for the terminal."""

    path: Path
    added: int
    already_present: int
    left_out: Mapping[str, int]  # by reason
    rejected: Sequence[tuple[str, str]] = ()  # links that the tool's files still declare

    def __str__(self) -> str:
        parts = [f"Wrote {self.path} with {format_count(self.added, 'link')} added."]
        if self.already_present:
            parts.append(f"The tool held {self.already_present:,} already.")
        if self.left_out:
            parts.append(f"Left out: {format_skipped(self.left_out)}.")
        if self.rejected:
            named = [" → ".join(pair) for pair in self.rejected[:_MAX_NAMED_LINKS]]
            more = ", …" if len(self.rejected) > len(named) else ""
            count = format_count(len(self.rejected), "rejected link")
            parts.append(f"The tool still holds {count} to remove there: {', '.join(named)}{more}.")
        return printable(" ".join(parts))


@dataclass(frozen=True)
class LinkEndpoint:
    """One end of a link, and where it is on disk."""

    id: str  # as its own input has it
    kind: str
    title: str
    type: str | None
    path: Path | None  # of the file that it is, or is in
    is_file: bool  # also true for a function in it
    attributes: Mapping[str, str] = field(compare=False)
    file: ToolFile | None = field(compare=False)  # only for an item of the tool being written
    function: str | None = None  # its qualified name
    is_class: bool = False


class PlannedLink(NamedTuple):
    """A link that the tool lacks."""

    source: LinkEndpoint
    target: LinkEndpoint
    relation: str

    @property
    def ends(self) -> tuple[LinkEndpoint, LinkEndpoint]:
        return self.source, self.target


class Placeholder(NamedTuple):
    """An item that stands for code or a commit, as ReqIF and sphinx-needs link only items."""

    name: str  # a path or an id
    kind: str
    title: str

    @classmethod
    def from_endpoint(cls, end: LinkEndpoint, holder: Path) -> Self:
        if end.is_file and end.path:
            name = SEPARATOR.join(filter(None, (project_path(end.path, holder), end.function)))
            return cls(name=_clean_text(name), kind=CITES_FILE, title="")
        return cls(name=_clean_text(end.id), kind=end.kind, title=_clean_text(end.title))

    @property
    def digest(self) -> str:
        return stable_digest(self.kind, self.name)


class LineEdit(NamedTuple):
    """New lines that take the place of a file's lines from `start` to before `end`."""

    start: int
    end: int
    lines: list[str]


class ExportPlan:
    """The links to add: those with an item of the tool at an end, less what `finders` find.

    A link to a function goes to its file, unless `can_name` says that the tool can hold it.
    """

    def __init__(
        self,
        relations: LinksWithInputs,
        formats: Sequence[ToolFormat],
        finders: Sequence[LinkFinder] = (find_citation_links,),
        can_name: Callable[[LinkEndpoint], bool] = lambda _: True,
    ) -> None:
        self._formats, self._can_name = formats, can_name
        self._files: dict[Path, ToolFile | None] = {}
        self.loaded_inputs = [loaded for *_, loaded in relations]
        tool_inputs = filter(self._is_tool_input, all_inputs(self.loaded_inputs))
        self.tool_paths = sorted({input.path.resolve() for input in tool_inputs})
        if not self.tool_paths:
            names = " or ".join(format.label for format in formats)
            raise InputError(f"no input is in the format {names}; give one as --sources")
        self.left_out: Counter[str] = Counter()
        self.already_present = 0
        self._rejected: list[tuple[str, str]] = []
        found = (link for each in relations for link in self._missing_links(*each, finders))
        self.links = list({link.ends: link for link in found}.values())
        self._added = len(self.links)

    def leave_out(self, reason: str) -> None:
        self.left_out[reason] += 1
        self._added -= 1

    def count_as_present(self) -> None:
        self.already_present += 1
        self._added -= 1

    def summarise(self, out: Path) -> ToolExportSummary:
        return ToolExportSummary(
            path=out,
            added=self._added,
            already_present=self.already_present,
            left_out=dict(self.left_out),
            rejected=sorted(set(self._rejected)),
        )

    def _is_tool_input(self, input: Input) -> bool:
        return not input.tools.isdisjoint(self._formats)

    def _missing_links(
        self,
        links: pl.DataFrame,
        rejected: pl.DataFrame,
        loaded: LoadedInputs,
        finders: Sequence[LinkFinder],
    ) -> Iterator[PlannedLink]:
        ends = LinkEnds(loaded.targets, loaded.functions)
        found = (
            find(loaded.sources, loaded.targets, ends).links.filter(IS_WORK) for find in finders
        )
        present = {pair for pairs in found for pair in pairs.select("source", "target").rows()}
        self._rejected += _find_held(rejected, links, present, loaded, ends)
        sources = self._endpoints(loaded, SOURCE_OPTIONS, links["source"])
        targets = self._endpoints(loaded, TARGET_OPTIONS, links["target_file"])
        in_functions = links.filter(pl.col("target") != pl.col("target_file"))["target_file"]
        for function in loaded.functions.in_files(in_functions).iter_rows(named=True):
            is_class = function["kind"] == "class"
            end = replace(targets[function["file"]], function=function["name"], is_class=is_class)
            targets[function["id"]] = end if self._can_name(end) else targets[function["file"]]
        for row in links.iter_rows(named=True):
            source, target = sources[row["source"]], targets[row["target"]]
            written = row["target"] if target.function else row["target_file"]
            if not (source.file or target.file):
                self.left_out["links with no end in the tool"] += 1
            elif {(row["source"], row["target"]), (row["source"], written)} & present:
                self.already_present += 1
            elif (status := row.get("status", "declared")) not in TRUSTED_STATUSES:
                self.left_out[f"{status} links"] += 1
            elif row["relation"] in ("mentions", "reverts"):  # the tool would count it as coverage
                self.left_out["mentions and reverts"] += 1
            else:
                relation = row["relation"] or "implements"
                yield PlannedLink(source=source, target=target, relation=relation)

    def _endpoints(
        self, loaded: LoadedInputs, options: Sequence[str], ids: pl.Series
    ) -> dict[str, LinkEndpoint]:
        ends = {}
        for input in (input for input in loaded.inputs if input.option in options):
            rows = Artifacts.from_columns(input.rows).table.select(
                qualify_ids(input.name, pl.col("id")).alias("full_id"),
                pl.col("id", "kind", "title", "type", "attributes"),
                pl.col("paths").list.first(),
            )
            folder, is_tool = base_folder(input), self._is_tool_input(input)
            wanted = rows.filter(pl.col("full_id").is_in(ids.implode()))
            for full_id, own_id, kind, title, type, attributes, name in wanted.iter_rows():
                path = folder / name if kind == "document" and not input.frame else None
                file = self._load_tool_file(path, name) if path and type and is_tool else None
                ends[full_id] = LinkEndpoint(
                    id=own_id,
                    kind=kind,
                    title=title,
                    type=type,
                    path=path,
                    is_file=kind == "document" and own_id == name,
                    attributes={pair["name"]: pair["value"] for pair in attributes or ()},
                    file=file,
                )
        return ends

    def _load_tool_file(self, path: Path, name: str) -> ToolFile | None:
        if path not in self._files:
            data = path.read_bytes()
            format = detect_tool_by_start(path, data)
            text = (
                ""
                if format is ToolFormat.REQIF
                else normalize_newlines(decode(data, is_code=True) or "")
            )
            is_tool = (format or detect_tool_by_text(path, text)) in self._formats
            file = ToolFile(
                path=path, name=name, data=data, text=text, columns={}, skipped=Counter()
            )
            self._files[path] = file if is_tool else None
        return self._files[path]


def write_copy(plan: ExportPlan, changed: Mapping[Path, bytes], out: Path) -> ToolExportSummary:
    """Copy the tool's input with some files changed, whole or not at all.

    One file is copied to a file. Otherwise `out` takes the place of the folder that has all inputs.
    """
    for path in changed:
        if not any(path.resolve().is_relative_to(given) for given in plan.tool_paths):
            raise InputError(f"{path}: only included by an input; give the folder that has both")
    top = common_path(plan.tool_paths)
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
    """Write one file, unless that would replace an input."""
    check_writable(out, protected_paths(out, all_inputs(plan.loaded_inputs)))
    with atomic_write(out) as file:
        file.write(data)


def apply_edits(file: ToolFile, edits: Iterable[LineEdit]) -> bytes:
    """Return the edited file. Every other byte stays, and new lines end as the file's own do."""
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


def project_path(file: Path, item: Path, root_markers: Sequence[str] = ()) -> str:
    """Return a file's path from the root of an item's project.

    The root is the nearest folder above both that has `.git` or one of the markers, or else any
    above both. Code in a repository of its own goes by its path there.
    """
    shared = [folder for folder in item.parents if folder in file.parents]
    markers = (*root_markers, ".git")
    roots = (
        folder
        for folder in (*shared, *file.parents)
        if any(os.path.lexists(folder / mark) for mark in markers)
    )
    return file.relative_to(next(roots, shared[0] if shared else file.parent)).as_posix()


def stable_digest(*parts: str) -> str:
    """Return an id that is the same in every export, so that importing one twice adds nothing."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _find_held(
    rejected: pl.DataFrame,
    links: pl.DataFrame,
    present: set[tuple[str, str]],
    loaded: LoadedInputs,
    ends: LinkEnds,
) -> set[tuple[str, str]]:
    """Return the pairs that a tool's files declare, and that a rejection has taken away."""
    if rejected.is_empty():
        return set()
    cited = find_citation_links(loaded.sources, loaded.targets, ends).links
    held = present.union(cited.select(SIDES).rows()).difference(links.select(SIDES).rows())
    # The rejection of a file also holds for the tags in its functions.
    refused = set(rejected.select("source", "target_file").rows())
    return {pair for pair in held if (pair[0], pair[1].partition(SEPARATOR)[0]) in refused}


def _write_folder(plan: ExportPlan, top: Path, changed: Mapping[Path, bytes], out: Path) -> None:
    if os.path.lexists(out) or not out.parent.is_dir():
        raise InputError(
            f"{out}: the copy needs a new folder; name one inside a folder that exists"
        )
    if any(out.resolve().is_relative_to(given) for given in plan.tool_paths):
        raise InputError(f"{out}: inside the folder that is to be copied; name a place outside it")
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as scratch:
        temp_copy = Path(scratch, "copy")
        for given in plan.tool_paths:
            copy = temp_copy / given.relative_to(top)
            if copy.exists():  # it lies within an earlier one
                continue
            copy.parent.mkdir(parents=True, exist_ok=True)
            if given.is_dir():
                shutil.copytree(given, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
            else:
                shutil.copy2(given, copy)
        for path, data in changed.items():
            with atomic_write(temp_copy / path.resolve().relative_to(top)) as file:
                file.write(data)
        temp_copy.rename(out)


def _clean_text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", " ", printable(text)).strip()  # XML has no such characters
