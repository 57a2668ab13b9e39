"""Write links into the code as tags, in a unified diff for `git apply`."""

import codecs
import difflib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from tracemend.audit.coverage import IS_TRUSTED, IS_WORK, Coverage
from tracemend.core.artifacts import is_whole_file, unqualified_ids
from tracemend.core.errors import InputError
from tracemend.core.paths import common_path
from tracemend.decisions.known_links import DecisionApplier
from tracemend.decisions.store import Decision
from tracemend.exports.code_tags import (
    STYLES_BY_TOOL,
    Span,
    Tag,
    TagStyle,
    has_comments,
    insert_tags,
)
from tracemend.output.tables import open_output
from tracemend.output.terminal import format_count, format_skipped
from tracemend.readers.documents.outline import file_stem
from tracemend.readers.files import normalize_newlines
from tracemend.readers.git.repository import find_work_tree
from tracemend.readers.project import LoadedInputs
from tracemend.readers.tools.cited_files import base_folder
from tracemend.references.requirement_ids import default_relation, find_named_artifacts

# Git passes over it. It keeps a patch that lies among the targets from being read as one.
_PREAMBLE = b"Tags from tracemend export. Apply them with git apply.\n\n"
_ENDS = ("source", "target")


@dataclass(frozen=True)
class _PlannedTag:
    """A link that the code lacks, with the tag that declares it."""

    coverage: Coverage
    source: str
    target: str
    file: str  # the id of the target's file
    path: Path
    tag: Tag


def write_patch(coverages: Sequence[Coverage], out: Path) -> tuple[pl.DataFrame, str]:
    """Write the patch, and return its links and a line for the terminal."""
    coverages = [coverage for coverage in coverages if not coverage.targets_are_commits]
    if not coverages:
        raise InputError("a patch writes tags into files; give the code as --targets")
    if any(i.frame and i.option == "targets" for each in coverages for i in each.loaded.inputs):
        raise InputError("a patch writes tags into files; give the code's folder, not a frame")
    left_out: Counter[str] = Counter()
    planned = [tag for coverage in coverages for tag in _plan_tags(coverage, left_out)]
    originals = {path: path.read_bytes() for path in sorted({tag.path for tag in planned})}
    tags = _keep_readable(planned, _edit_files(planned, originals))
    left_out["links that no tag there would declare"] = len(planned) - len(tags)
    edited = _edit_files(tags, originals)
    top = _find_top(list(edited))
    summary = f"Wrote {out} with {format_count(len(tags), 'tag')}"
    if edited:
        summary += f" in {format_count(len(edited), 'file')}, for `git apply` in {top}"
    if (copies := _copy_old_decisions(coverages, tags)) and (kept := coverages[0].loaded.decisions):
        count, path = format_count(len(copies), "decision"), kept.resolve()
        if path.is_relative_to(top):
            originals[path] = path.read_bytes()
            # At the top of the file, the patch still applies after further decisions.
            mark, rest = _split_byte_order_mark(originals[path])
            edited[path] = b"".join([mark, *(copy.to_json_line() for copy in copies), rest])
            summary += f". It also extends {count} of release 0.3.0 in {kept} to ignore tags"
        else:
            summary += f". The tags would reopen {count} of release 0.3.0: decide again first"
    if +left_out:
        summary += f". Left out: {format_skipped(+left_out)}"

    with open_output(out) as file:
        file.write(_PREAMBLE)
        for path, data in edited.items():
            file.writelines(_diff_file(path.relative_to(top), originals[path], data))
    rows = [(tag.source, tag.target, tag.tag.relation) for tag in tags]
    schema = dict.fromkeys((*_ENDS, "relation"), pl.String)
    return pl.DataFrame(rows, schema, orient="row"), f"{summary}."


def _plan_tags(coverage: Coverage, left_out: Counter[str]) -> Iterator[_PlannedTag]:
    """Yield a tag for each trusted link that neither the code nor a tool's file declares."""
    loaded = coverage.loaded
    missing = coverage.links.join(_declared_in_files(loaded), _ENDS, "anti")
    left_out["suspect links"] += missing.filter(~IS_TRUSTED).height
    left_out["mentions"] += missing.filter(IS_TRUSTED, ~IS_WORK).height
    defaults = coverage.known.targets.table.select(target="id", default=default_relation())
    links = missing.filter(IS_TRUSTED, IS_WORK).join(defaults, "target", maintain_order="left")

    paths, spans = _paths_of_files(loaded), _spans_of_functions(loaded, links["target_file"])
    styles = _StyleChooser(loaded)
    for link in links.iter_rows(named=True):
        path = paths.get(link["target_file"])
        if path is None or not has_comments(path):
            left_out["links to what is not code in a known language"] += 1
            continue
        name, style, needs = styles.choose(link["source"])
        tag = Tag(
            id=name,
            relation=link["relation"] or link["default"],
            style=style,
            span=spans.get(link["target"]),
            needs=needs,
        )
        yield _PlannedTag(
            coverage=coverage,
            source=link["source"],
            target=link["target"],
            file=link["target_file"],
            path=path,
            tag=tag,
        )


class _StyleChooser:
    """Prefers the style that most files use, then that of the source's tool, then a comment."""

    def __init__(self, loaded: LoadedInputs) -> None:
        markers = [style for style in TagStyle if style is not TagStyle.PLAIN]
        uses = {style: loaded.targets["body"].str.contains(style.sign).sum() for style in markers}
        used = sorted(filter(uses.get, markers), key=lambda style: -uses[style])
        tools = {t for input in loaded.inputs if input.option == "sources" for t in input.tools}
        self._preferred = used + [style for tool, style in STYLES_BY_TOOL.items() if tool in tools]
        self._distinctive = {named.id for named in find_named_artifacts(loaded.sources)}
        rows = loaded.sources.table.select(
            "id", "attributes", own=unqualified_ids(), is_file=is_whole_file()
        )
        self._sources = {row["id"]: row for row in rows.iter_rows(named=True)}

    def choose(self, source: str) -> tuple[str, TagStyle, list[str]]:
        """Return the name that code has for a source, the style, and the source's `Needs`."""
        row = self._sources[source]
        name = file_stem(row["own"]) if row["is_file"] else row["own"]
        # An id such as LOGIN is a link only inside a marker.
        last_resort = [] if source in self._distinctive else [TagStyle.STRICTDOC]
        fitting = (style for style in self._preferred + last_resort if style.can_hold(name))
        needs = [pair["value"] for pair in row["attributes"] or () if pair["name"] == "Needs"]
        return name, next(fitting, TagStyle.PLAIN), re.findall(r"\w+", " ".join(needs))


def _declared_in_files(loaded: LoadedInputs) -> pl.DataFrame:
    """List the links that the two sides declare themselves, without any file of links."""
    links = DecisionApplier(replace(loaded, links=loaded.links.clear())).declared.links
    return links.filter(IS_WORK).select(_ENDS)


def _paths_of_files(loaded: LoadedInputs) -> dict[str, Path]:
    return {
        input.prefix + name: base_folder(input) / name
        for input in loaded.inputs
        if input.option == "targets"
        for name in input.rows.filter(pl.col("id") == pl.col("paths").list.first())["id"]
    }


def _spans_of_functions(loaded: LoadedInputs, files: pl.Series) -> dict[str, Span]:
    rows = loaded.functions.in_files(files).select("id", "kind", "first", "last").iter_rows()
    return {
        id: Span(is_class=kind == "class", first=first, last=last) for id, kind, first, last in rows
    }


def _edit_files(tags: Sequence[_PlannedTag], originals: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """Return the new bytes of each file that gains a tag. Its other bytes stay as they are."""
    by_path = defaultdict(list)
    for planned in tags:
        by_path[planned.path].append(planned.tag)
    edited = {}
    for path, own in sorted(by_path.items()):
        mark, data = _split_byte_order_mark(originals[path])
        # In UTF-16, or with old Mac line ends, git's lines are not the file's.
        if not re.search(rb"\0|\r(?!\n)", data):
            text = insert_tags(path, data.decode(errors="surrogateescape"), own)
            edited[path] = mark + text.encode(errors="surrogateescape")
    return edited


def _split_byte_order_mark(data: bytes) -> tuple[bytes, bytes]:
    rest = data.removeprefix(codecs.BOM_UTF8)
    return data.removesuffix(rest), rest


def _copy_old_decisions(
    coverages: Sequence[Coverage], tags: Sequence[_PlannedTag]
) -> list[Decision]:
    """Return the decisions to add, so that the tags make none from release 0.3.0 suspect."""
    tagged, copies = {tag.path for tag in tags}, []
    for loaded in (coverage.loaded for coverage in coverages):
        files = {file for file, path in _paths_of_files(loaded).items() if path in tagged}
        copies += DecisionApplier(loaded).copies_that_ignore_tags(files)
    return list(dict.fromkeys(copies))


def _keep_readable(tags: Sequence[_PlannedTag], edited: Mapping[Path, bytes]) -> list[_PlannedTag]:
    """Keep the tags that are read back as their own link, and not as another or as none.

    A tag cannot stand above the second function on a line, for example.
    """
    kept = []
    for coverage in {id(tag.coverage): tag.coverage for tag in tags}.values():
        own = [tag for tag in tags if tag.coverage is coverage and tag.path in edited]
        texts = {
            tag.file: normalize_newlines(edited[tag.path].decode("utf-8-sig", errors="replace"))
            for tag in own
        }
        loaded = coverage.loaded
        files = loaded.targets.filter(pl.col("id").is_in(list(texts)))
        patched = files.with_columns(body=pl.col("id").replace(texts))
        declared = set(_declared_in_files(replace(loaded, targets=patched)).rows())
        kept += [tag for tag in own if (tag.source, tag.target) in declared]
    return kept


def _find_top(paths: Sequence[Path]) -> Path:
    """Return the folder that the patch's paths start from, which is the clone's if there is one."""
    if not paths:
        return Path.cwd()
    common = common_path(path.parent for path in paths)
    if top := find_work_tree(common):
        return top
    if any(find_work_tree(folder) for folder in {path.parent for path in paths}):
        raise InputError("the code is in several repositories; write a patch for each of them")
    return Path.cwd().resolve() if common.is_relative_to(Path.cwd().resolve()) else common


def _diff_file(path: Path, old: bytes, new: bytes) -> Iterator[bytes]:
    before, after = (_quote_path(f"{side}/{path.as_posix()}") for side in "ab")
    yield b"diff --git %s %s\n" % (before, after)
    old_lines, new_lines = (re.findall(rb".*\n|.+", data) for data in (old, new))
    for line in difflib.diff_bytes(difflib.unified_diff, old_lines, new_lines, before, after):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quote_path(path: str) -> bytes:
    """Quote a path as git does, if it has a character that would end or change it."""
    name = os.fsencode(path)
    if not re.search(rb'[\0- "\\]', name):
        return name
    return b'"%s"' % re.sub(rb'[\0-\x1f"\\]', lambda found: b"\\%03o" % found[0][0], name)
