"""Read everything that the input options name, and join it into two sides."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, Self, cast

import numpy as np
import polars as pl

from tracemend.core.arrays import Mask
from tracemend.core.artifacts import DECLARED_SCHEMA, SCHEMA, Artifacts, Relation, qualify_ids
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import PATH_OPTIONS, InputOptions, NamedPaths, Unit
from tracemend.readers.clashes import resolve_clashes
from tracemend.readers.code.index import FunctionIndex
from tracemend.readers.documents.folders import Folder
from tracemend.readers.exclusions import exclude_exported_copies, exclude_other_inputs
from tracemend.readers.files import read_text
from tracemend.readers.frames import Frame
from tracemend.readers.git.commit_log import split_messages
from tracemend.readers.git.history import EVERY_COMMIT, find_merges, read_history
from tracemend.readers.id_lookup import read_links
from tracemend.readers.input import (
    TODAY,
    FileVersions,
    Input,
    as_sequence,
    input_from_table,
    parse_column_option,
    parse_named_inputs,
    parse_named_paths,
)
from tracemend.readers.issues.reader import read_issue_input
from tracemend.readers.records import read_commits
from tracemend.readers.table_parsing import normalize_header
from tracemend.readers.tools.cited_files import base_folder, resolve_cited_files

SOURCE_OPTIONS, TARGET_OPTIONS = ("issues", "sources"), ("commits", "targets")

_DOCUMENT_OPTIONS: tuple[Literal["sources", "targets"], ...] = ("sources", "targets")
_TOKENS_EXAMPLE = '{"id": "R1", "side": "source", "tokens": ["a", "b"]}'
_NO_DOCUMENTS = SCHEMA.to_frame()
_SPACE = re.compile(r"\s")


class ReadOptions(InputOptions, total=False):
    """The user's input options, and those that a verb adds to read less."""

    # Given a repository's name, it selects the commits whose diffs are read. See `read_history`.
    diffed: Callable[[str | None], pl.Expr]
    versions: FileVersions  # of the documents and the files of links


@dataclass(frozen=True)
class LoadedInputs:
    """The sources, the targets and the links from files.

    Each side is sorted by id, so that no result depends on the order of a file.
    """

    sources: Artifacts
    targets: Artifacts
    links: pl.DataFrame
    in_range: pl.Series | None  # the ids of the targets to report on; None for all
    inputs: list[Input]
    decisions: Path | None = None  # the file of people's decisions, which need not exist yet
    relation: Relation | None = None  # set where the sides are two levels of the config
    levels: Collection[str] = ()  # the names of all the config's levels, and of their inputs
    # It reads the config's other relations from the same sources to documents.
    read_siblings: Callable[[], list["LoadedInputs"]] = list

    @property
    def relation_name(self) -> str | None:
        """What the config says that these links mean."""
        return self.relation.name if self.relation else None

    @property
    def unit(self) -> Unit:
        """What is ranked in the targets' code."""
        return next((input.unit for input in self.inputs if input.option == "targets"), "file")

    @cached_property
    def functions(self) -> FunctionIndex:
        """The functions in the targets' files."""
        inputs = [input for input in self.inputs if input.option == "targets"]
        return FunctionIndex(self.targets, inputs)

    def linkable_sources(self) -> Artifacts:
        """Return the sources to find links for. With commits, pull requests only pass links on."""
        if "commit" not in self.targets["kind"]:
            return self.sources
        return self.sources.filter(pl.col("kind") != "pull-request")

    def in_range_mask(self) -> Mask:
        """Mark the targets that `--range` asks about."""
        if self.in_range is None:
            return np.ones(len(self.targets), bool)
        return self.targets["id"].is_in(self.in_range.implode()).to_numpy()


@dataclass(frozen=True)
class SideInputs:
    """The inputs that make one side, or one level."""

    inputs: list[Input]
    in_range: pl.Series | None = None

    def with_role(self, option: str) -> list[Input]:
        """Return the inputs, with documents marked as the sources or the targets.

        A level of documents may be the targets of one relation and the sources of the next.
        """
        return [
            replace(input, option=option) if input.option in _DOCUMENT_OPTIONS else input
            for input in self.inputs
        ]

    def without_copies_of(self, sources: Sequence[Input]) -> Self:
        inputs = [exclude_exported_copies(input, sources) for input in self.inputs]
        return replace(self, inputs=inputs)


def read_inputs(options: InputOptions) -> LoadedInputs:
    """Read the sources, the targets and the files of links."""
    other_paths = input_paths(options)
    sources = read_side(options, other_paths, SOURCE_OPTIONS)
    targets = read_side(options, other_paths, TARGET_OPTIONS)
    refuse_unused_columns(options, sources.inputs + targets.inputs)
    targets = targets.without_copies_of(sources.inputs)
    return join_sides(sources, targets, options.get("links"), options)


def read_side(
    options: InputOptions,
    other_paths: Sequence[str],
    which: Collection[str],
    *,
    needs_links: bool = False,
) -> SideInputs:
    """Read what the options in `which` name, leaving `other_paths` out of any folder.

    `needs_links` says that the targets are a level of which each artifact needs a link.
    """
    inputs, in_range = _read_commits(options) if "commits" in which else ([], None)
    if "issues" in which:
        for name, path, frame in parse_named_inputs(options.get("issues")):
            inputs.append(read_issue_input(name, path, options, frame))
    for option in _DOCUMENT_OPTIONS:
        if option in which:
            inputs += _read_documents(option, options, other_paths, needs_links)
    return SideInputs(inputs, in_range)


def join_sides(
    sources: SideInputs,
    targets: SideInputs,
    link_files: NamedPaths | None,
    options: InputOptions | None = None,
) -> LoadedInputs:
    """Make one table of each side's inputs, and read the files of links between the two."""
    source_inputs = resolve_cited_files(sources.with_role("sources"), targets.with_role("targets"))
    target_inputs = resolve_cited_files(targets.with_role("targets"), sources.with_role("sources"))
    source_artifacts, target_artifacts = _concat(source_inputs), _concat(target_inputs)
    options = options or {}

    def read(path: Path, frame: Frame | None = None) -> Input:
        encoding = options.get("encoding")
        rows, table = read_links(frame or path, source_artifacts, target_artifacts, encoding)
        return input_from_table("links", None, rows, table, frame)

    link_inputs = []
    for _, written, frame in parse_named_inputs(link_files):
        path = Path(written)
        if input := read(path, frame) if frame else _versions(options).read(path, read):
            link_inputs.append(replace(input, path=path))
    return LoadedInputs(
        sources=source_artifacts,
        targets=target_artifacts,
        links=pl.concat([DECLARED_SCHEMA.to_frame(), *(input.rows for input in link_inputs)]),
        in_range=targets.in_range,
        inputs=source_inputs + target_inputs + link_inputs,
    )


def read_tokens(path: Path, links: NamedPaths | None) -> LoadedInputs:
    """Read both sides from a JSON Lines file of tokens, for users who preprocess on their own.

    Each line becomes a document, whose text is its tokens with spaces between them.
    """
    texts: dict[str, dict[str, str]] = {"source": {}, "target": {}}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            side, identifier, tokens = texts[record["side"].lower()], record["id"], record["tokens"]
            if not isinstance(tokens, list) or not isinstance(identifier, str | int):
                raise TypeError
            text = " ".join(map(_escape_spaces, tokens))
            f"{identifier}{text}".encode()  # JSON can spell half a character
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise InputError(f"{path}, line {number}: write it like {_TOKENS_EXAMPLE}") from None
        if str(identifier) in side:
            raise InputError(f"{path}, line {number}: {quoted(identifier)} is repeated; keep one")
        side[str(identifier)] = text
    sources = _side_from_texts(path, "source", texts["source"])
    targets = _side_from_texts(path, "target", texts["target"])
    return join_sides(sources, targets, links)


def input_paths(options: InputOptions) -> list[str]:
    """List the files and folders that the options name, apart from the commits.

    A repository is left out, because the files in it are not its commits.
    """
    given = (cast(NamedPaths, options.get(name)) for name in PATH_OPTIONS if name != "commits")
    return [path for paths in given for _, path in parse_named_paths(paths)]


def all_inputs(all_loaded: Iterable[LoadedInputs]) -> list[Input]:
    """List the inputs. Those of a level come once for each relation that it takes part in."""
    return [input for loaded in all_loaded for input in loaded.inputs]


def distinct_inputs(all_loaded: Iterable[LoadedInputs]) -> list[Input]:
    """List each input once, whichever sides it serves."""
    return list({(input.name, input.path): input for input in all_inputs(all_loaded)}.values())


def protected_paths(out: Path, inputs: Sequence[Input]) -> list[Path]:
    """List the paths that must not be overwritten: the inputs, and `out` if one of them read it.

    Only reading tells a folder's documents from the earlier results among them.
    """
    paths = [input.path for input in inputs]
    if any(_was_read(out, input) for input in inputs):
        paths.append(out)
    return paths


def refuse_unused_columns(
    options: InputOptions, inputs: Sequence[Input], prefix: str = "--"
) -> None:
    """Refuse a `column` option that no input used. The message starts with `prefix`."""
    used = {normalize_header(header) for input in inputs for header in input.columns.values()}
    for field, header in parse_column_option(options).items():
        if normalize_header(header) not in used:
            raise InputError(
                f"{prefix}column {quoted(f'{field}={header}')}: no input has both that "
                "header and such a column; `tracemend inspect` without it lists them"
            )


def _read_commits(options: InputOptions) -> tuple[list[Input], pl.Series | None]:
    """Return the inputs of commits and, if there is a range, the ids to report on."""
    given = parse_named_inputs(options.get("commits"))
    paths = [(name, Path(path), frame) for name, path, frame in given]
    ranges = parse_named_paths(options.get("range"))
    repositories = {name for name, path, _ in paths if path.is_dir()}
    for name, revisions in ranges:
        if not repositories or (name and name not in repositories):
            which = f"named {quoted(name)} " if name else ""
            raise InputError(
                f"--range {quoted(revisions)}: no repository {which}is among --commits; "
                "only check, export, review and accept compare documents"
            )
    select_diffs = cast(ReadOptions, options).get("diffed", lambda _: EVERY_COMMIT)
    inputs, reported = [], []
    for name, path, frame in paths:
        if path.is_dir():
            own_ranges = [revisions for owner, revisions in ranges if owner in (None, name)]
            rows, in_range = read_history(
                path,
                ranges=own_ranges,
                all_branches=options.get("all_branches", False),
                needs_diff=select_diffs(name),
            )
            commits = _as_commits(rows)
            input = Input(
                option="commits", name=name, path=path, format="git repository", rows=commits
            )
            ids = pl.DataFrame({"id": in_range}, {"id": pl.String}) if own_ranges else rows
        else:
            columns = parse_column_option(options)
            rows, table = read_commits(
                frame or path, options.get("date_order"), columns, options.get("encoding")
            )
            commits = _as_commits(split_messages(rows))
            input, ids = input_from_table("commits", name, commits, table, frame), rows
        inputs.append(input)
        reported.append(ids.select(qualify_ids(name, pl.col("id"))).to_series())
    return inputs, pl.concat(reported) if ranges else None


def _read_documents(
    option: Literal["sources", "targets"],
    options: InputOptions,
    other_paths: Sequence[str],
    needs_links: bool,
) -> list[Input]:
    if not (named_inputs := parse_named_inputs(options.get(option))):
        return []
    # They are slow to import, and a run on issues and commits does without them.
    from tracemend.readers.documents.frames import read_frame_documents
    from tracemend.readers.documents.reader import LoadedDocuments, read_documents

    def read(name: str | None, path: Path, version: Path) -> Input:
        documents = read_documents(
            version,
            include=as_sequence(options.get("include", ())),
            exclude=as_sequence(options.get("exclude", ())),
            split=options.get("split"),
            columns=parse_column_option(options),
            encoding=options.get("encoding"),
            as_targets=option == "targets",
            needs_links=needs_links,
            parsed=_versions(options).parsed,
        )
        return exclude_other_inputs(to_input(name, path, documents), other_paths)

    def to_input(name: str | None, path: Path, documents: LoadedDocuments) -> Input:
        return Input(
            option=option,
            name=name,
            path=path,
            format=documents.format,
            rows=documents.rows,
            columns=documents.columns,
            ignored=documents.ignored,
            skipped=documents.skipped,
            non_normative_ids=documents.non_normative_ids,
            tools=documents.tools,
            unread=documents.unread,
            holds_requirements=documents.holds_requirements,
            unit=options.get("unit") or "file",
        )

    inputs = []
    for name, written, frame in named_inputs:
        path = Path(written)
        if frame:
            columns = parse_column_option(options)
            documents = read_frame_documents(frame, columns, as_targets=option == "targets")
            inputs.append(replace(to_input(name, path, documents), frame=frame))
            continue
        # For sources, `include` may be meant for the code alone, and the reader then ignores it.
        include = as_sequence(options.get("include", ())) if option == "targets" else ()
        is_wanted = Folder(path, include, ()).may_need
        found = _versions(options).read(path, partial(read, name, path), is_wanted)
        inputs.append(found or Input(option, name, path, "nothing", _NO_DOCUMENTS))
    return resolve_clashes(inputs)


def _versions(options: InputOptions) -> FileVersions:
    return cast(ReadOptions, options).get("versions", TODAY)


def _as_commits(rows: pl.DataFrame) -> pl.DataFrame:
    merged_by = find_merges(rows["id"], rows["parents"])
    return rows.with_columns(kind=pl.lit("commit"), merged_by=merged_by).sort("id")


def _concat(inputs: list[Input]) -> Artifacts:
    """Make one table of a side's inputs, with each id qualified by its input's name."""
    tables = [
        # Sorted first, since sorting writes out the columns that are absent. Commits already are.
        Artifacts.from_columns(input.rows.sort("id")).table.with_columns(
            qualify_ids(input.name, pl.col("id")).alias("id"),
            qualify_ids(input.name, pl.col("merged_by")).alias("merged_by"),
            pl.col("parents").list.eval(qualify_ids(input.name, pl.element())),
            collection=pl.lit(input.name, pl.String),
        )
        for input in inputs
    ]
    table = tables[0] if len(tables) == 1 else pl.concat([SCHEMA.to_frame(), *tables]).sort("id")
    if len(repeated := table["id"].filter(table["id"] == table["id"].shift())):
        first, second, *_ = (
            input for input, own in zip(inputs, tables, strict=True) if repeated[0] in own["id"]
        )
        remedy = f"give each a name of its own, as in --{first.option} NAME={first.path}"
        if first.frame or second.frame:
            remedy = f"concatenate them, or name each, as in {first.option}={{'a': …, 'b': …}}"
        elif first.option == "issues":
            remedy = f"put exports of one tracker in one folder and give that, or else {remedy}"
        raise InputError(
            f"{second.path}: the id {quoted(repeated[0])} is also in {first.path}; {remedy}"
        )
    return Artifacts(table, scope=str(sorted(str(input.path.resolve()) for input in inputs)))


def _was_read(file: Path, input: Input) -> bool:
    """Tell whether a file was read as part of a folder, or because another file includes it."""
    folder, path = base_folder(input), file.resolve()
    if not path.is_relative_to(folder):
        return False
    if input.option in _DOCUMENT_OPTIONS and "paths" in input.rows.columns:
        return path.relative_to(folder).as_posix() in input.rows["paths"].list.first()
    return input.option == "issues" and input.path.is_dir()


def _escape_spaces(token: str) -> str:
    """Spell out a space within a token, or an empty token, so that it stays one token."""
    return _SPACE.sub(lambda space: f"\\x{ord(space[0]):02x}", token) or '""'


def _side_from_texts(path: Path, side: str, texts: dict[str, str]) -> SideInputs:
    if not texts:
        raise InputError(f'{path}: no line has "side": "{side}"; give both sides in this file')
    rows = pl.DataFrame({"id": list(texts), "body": list(texts.values())})
    rows = rows.with_columns(kind=pl.lit("document"))
    return SideInputs([Input(option=f"{side}s", name=None, path=path, format="tokens", rows=rows)])
