"""Read everything that the input options name, and join it into two sides."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, cast

import numpy as np
import polars as pl

from tracemend.core.arrays import Mask
from tracemend.core.artifacts import DECLARED_SCHEMA, SCHEMA, Artifacts, Relation, qualify_ids
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import DateOrder, InputOptions, NamedPaths, require_choice
from tracemend.readers.documents.reader import read_documents
from tracemend.readers.files import read_text
from tracemend.readers.git.history import EVERY_COMMIT, find_merges, read_history
from tracemend.readers.id_lookup import read_links
from tracemend.readers.input import (
    Input,
    as_sequence,
    input_from_table,
    parse_column_option,
    parse_named_paths,
)
from tracemend.readers.issues.reader import read_issue_input
from tracemend.readers.records import read_commits
from tracemend.readers.table_parsing import normalize_header
from tracemend.readers.tools.cited_files import base_folder, resolve_cited_files

# MERGED:
# Files that lie in a folder of documents, and are none of them.
#
# With `--targets .` the requirements, and results written out before, lie among the code. They name
# every id, and would turn each earlier guess or orphan into a declared link.

_LEFT_OUT = "other inputs or earlier results"

# How the text of each kind of result starts. A workbook's cells are joined by tabs.
_RESULTS = {
    "rows as CSV or xlsx": r"source[,;\t]target[,;\t](?:rank|linked|status)[,;\t]",
    "rows as JSON Lines": r'\{"source":".*","target":".*","(?:rank|linked|status)":',
    "artifacts as CSV or xlsx": r"id[,;\t]kind[,;\t]title[,;\t]body[,;\t]created[,;\t]",
    "artifacts as JSON Lines": r'\{"id":".*","kind":"',
    "a batch's sample": r"project[,;\t]source[,;\t]target[,;\t]correct[,;\t]",
    "decisions": r'\{"format": \d+, "verdict": ',
    "a JSON report": r'\{\s*"tracemend":',
    "an HTML or XML report": r"<[!?][^>]*>\s*<!-- tracemend",
    "an evaluation as a page": r"<!doctype html>(?s:.{0,400})<title>tracemend ",
    "an evaluation as a table": r'model[,;\t]learner[,;\t]measure|\{"model":".*","learner":',
    "the text of a check": r"tracemend check: ",
    "the audit workbook": r"Traceability audit\s+Result\t",
    "PySZZ": r'\[\s*\{\s*"repo_name":',
    "a TREC run": r"\S+ Q0 \S+ \d+ \S+ tracemend\n",
    "TREC qrels": r"(?:\S+ 0 \S+ 1(?:\n|\z))+\z",
    "JUnit results": r"(?:<\?xml[^>]*>\s*)?<testsuites?[\s>]",
}


def exclude_other_inputs(part: Input, others: Sequence[str]) -> Input:
    """A folder's documents, less results, the config, and what is among the `others` inputs."""
    if not part.path.is_dir():
        return part
    top, path = part.path.resolve(), pl.col("paths").list.first()
    places = [Path(place).resolve() for place in others]
    inside = [place.relative_to(top).as_posix() for place in places if top in place.parents]
    is_other = pl.any_horizontal(
        pl.col("body").str.contains(rf"\A(?:{'|'.join(_RESULTS.values())})"),
        ("/" + path).str.ends_with("/tracemend.toml"),  # its waiver rules name ids too
        *((path + "/").str.starts_with(f"{name}/") for name in inside),
    )
    if (kept := _less(part, is_other)).rows.is_empty():
        raise InputError(f"{part.path}: it holds only the other inputs; give another folder")
    return kept


def exclude_exported_copies(part: Input, sources: Sequence[Input]) -> Input:
    """A folder of targets, less the copies of a requirement tool's files, such as `export` writes.

    Two projects may use the same ids, so some item must also have the same text.
    """
    if part.option != "targets" or not part.path.is_dir() or not part.rows["type"].count():
        return part
    own = _items(part)
    originals = pl.concat([own.clear(), *(_items(s) for s in sources if s.option == "sources")])
    same = own.join(originals, "id").filter(pl.col("file") != pl.col("file_right"))
    has_clash = pl.col("shown") != pl.col("id")  # the folder holds the original too
    if not same.select(((pl.col("text") == pl.col("text_right")) | has_clash).any()).item():
        return part
    kept = _less(part, pl.col("paths").list.first().is_in(same["path"].implode()))
    return kept if kept.rows.height else part  # else the copy was given on purpose


def protected_paths(out: Path, parts: Sequence[Input]) -> list[Path]:
    """The inputs, and `out` if they took it in.

    Only reading tells a folder's documents from the earlier results among them.
    """
    is_read = any(_was_read(out, part) for part in parts)
    return [part.path for part in parts] + [out] * is_read


def _was_read(file: Path, part: Input) -> bool:
    """Whether a file is among those of a folder, or was included by another."""
    top, place = base_folder(part), file.resolve()
    if not place.is_relative_to(top):
        return False
    if part.option in ("sources", "targets") and "paths" in part.rows.columns:
        return place.relative_to(top).as_posix() in part.rows["paths"].list.first()
    return part.option == "issues" and part.path.is_dir()


def _less(part: Input, is_unwanted: pl.Expr) -> Input:
    rows = part.rows.filter(~is_unwanted)
    count = part.skipped.get(_LEFT_OUT, 0) + part.rows.height - rows.height
    if part.rows["type"].count() and not rows["type"].count():
        part = replace(part, format="folder")  # as a tool's input, `export` would copy all of it
    return replace(part, rows=rows, skipped={**part.skipped, _LEFT_OUT: count}) if count else part


def _items(part: Input) -> pl.DataFrame:
    path = pl.col("paths").list.first()
    return part.rows.filter(pl.col("type").is_not_null()).select(
        pl.col("id").str.strip_prefix(path + "#"),
        shown="id",
        path=path,
        file=f"{base_folder(part).as_posix()}/" + path,
        text=pl.concat_str("title", "body", separator="\n", ignore_nulls=True),
    )


# MERGED:
# Read everything that the input options name, and join it into two sides.

SOURCE_OPTIONS, TARGET_OPTIONS = ("issues", "sources"), ("commits", "targets")

_DOCUMENTS: tuple[Literal["sources", "targets"], ...] = ("sources", "targets")


class ReadOptions(InputOptions, total=False):
    """The user's options, and what the verb can do without."""

    # From a repository's name to the commits whose changes are to be read: see `read_history`.
    diffed: Callable[[str | None], pl.Expr]


@dataclass(frozen=True)
class LoadedInputs:
    """Both sides, each ordered by id, so that no result depends on the order of a file."""

    sources: Artifacts
    targets: Artifacts
    links: pl.DataFrame
    in_range: pl.Series | None  # the ids of the targets to report on; None for all
    inputs: list[Input]
    decisions: Path | None = None  # the file of people's decisions, which need not exist yet
    relation: Relation | None = None  # set where the sides are two levels of the config
    levels: Collection[str] = ()  # the names of all the config's levels, and of their inputs

    @property
    def relation_name(self) -> str | None:
        """What the config says that these links mean."""
        return self.relation.name if self.relation else None

    def linkable_sources(self) -> Artifacts:
        """The sources to find links for. Beside commits, a pull request only passes links on."""
        if "commit" not in self.targets["kind"]:
            return self.sources
        return self.sources.filter(pl.col("kind") != "pull-request")

    def in_range_mask(self) -> Mask:
        """Which targets `--range` asks about."""
        if self.in_range is None:
            return np.ones(len(self.targets), bool)
        return self.targets["id"].is_in(self.in_range.implode()).to_numpy()


@dataclass(frozen=True)
class SideInputs:
    """The inputs that make one side, or one level."""

    inputs: list[Input]
    in_range: pl.Series | None = None

    def with_role(self, option: str) -> list[Input]:
        """A level of documents may be the targets of one relation and the sources of the next."""
        return [replace(i, option=option) if i.option in _DOCUMENTS else i for i in self.inputs]

    def without_copies_of(self, others: Sequence[Input]) -> "SideInputs":
        return replace(self, inputs=[exclude_exported_copies(part, others) for part in self.inputs])


def all_inputs(readings: Iterable[LoadedInputs]) -> list[Input]:
    """A level's inputs come once for each relation in which it takes part."""
    return [part for reading in readings for part in reading.inputs]


def distinct_inputs(readings: Iterable[LoadedInputs]) -> list[Input]:
    """Each place once under its name, whichever sides it serves."""
    return list({(part.name, part.path): part for part in all_inputs(readings)}.values())


def read_inputs(options: InputOptions) -> LoadedInputs:
    others = input_paths(options)
    sources, targets = (
        read_side(options, others, side) for side in (SOURCE_OPTIONS, TARGET_OPTIONS)
    )
    refuse_unused_columns(options, sources.inputs + targets.inputs)
    return join_sides(sources, targets.without_copies_of(sources.inputs), options.get("links"))


def refuse_unused_columns(options: InputOptions, inputs: Sequence[Input], within: str = "") -> None:
    used = {normalize_header(header) for part in inputs for header in part.columns.values()}
    for ours, header in parse_column_option(options).items():
        if normalize_header(header) not in used:
            raise InputError(
                f"{within or '--'}column {quoted(f'{ours}={header}')}: no input has both that "
                "header and such a column; `tracemend inspect` without it lists them"
            )


def input_paths(options: InputOptions) -> list[str]:
    """The files and folders that the options name. A repository's files are not its commits."""
    given = (options.get(option) for option in ("issues", *_DOCUMENTS, "links", "decisions"))
    return [place for places in given for _, place in parse_named_paths(cast(NamedPaths, places))]


def read_side(options: InputOptions, others: Sequence[str], which: Collection[str]) -> SideInputs:
    """Read what some of the options name. No folder is taken to hold any of `others`."""
    if order := options.get("date_order"):
        require_choice("date-order", order, DateOrder)
    inputs, in_range = _read_commits(options) if "commits" in which else ([], None)
    if "issues" in which:
        inputs += [
            read_issue_input(*named, options) for named in parse_named_paths(options.get("issues"))
        ]
    for option in _DOCUMENTS:
        if option in which:
            inputs += _read_documents(option, options, others)
    return SideInputs(inputs, in_range)


def join_sides(
    sources: SideInputs, targets: SideInputs, link_files: NamedPaths | None
) -> LoadedInputs:
    left, right = sources.with_role("sources"), targets.with_role("targets")
    left, right = resolve_cited_files(left, right), resolve_cited_files(right, left)
    ends = _joined(left), _joined(right)
    links = [
        input_from_table("links", None, *read_links(Path(place), *ends))
        for _, place in parse_named_paths(link_files)
    ]
    known = pl.concat([DECLARED_SCHEMA.to_frame(), *(part.rows for part in links)])
    return LoadedInputs(*ends, known, targets.in_range, left + right + links)


def _read_commits(options: InputOptions) -> tuple[list[Input], pl.Series | None]:
    places, ranges = (
        parse_named_paths(options.get("commits")),
        parse_named_paths(options.get("range")),
    )
    repositories = {name for name, place in places if Path(place).is_dir()}
    for name, revisions in ranges:
        if not repositories or (name and name not in repositories):
            which = f"named {quoted(name)} " if name else ""
            raise InputError(
                f"--range {quoted(revisions)}: no repository {which}is among --commits; give one"
            )
    inputs, reported = [], []
    for name, place in places:
        path, own = Path(place), [revisions for of, revisions in ranges if of in (None, name)]
        if path.is_dir():
            everything = options.get("all_branches", False)
            diffed = cast(ReadOptions, options).get("diffed", lambda _: EVERY_COMMIT)(name)
            rows, in_range = read_history(
                path, ranges=own, all_branches=everything, needs_diff=diffed
            )
            inputs.append(Input("commits", name, path, "git repository", _as_commits(rows)))
        else:
            rows, table = read_commits(
                path, options.get("date_order"), parse_column_option(options)
            )
            own = []
            inputs.append(input_from_table("commits", name, _as_commits(rows), table))
        ids = pl.DataFrame({"id": in_range}, {"id": pl.String}) if own else rows
        reported.append(ids.select(qualify_ids(name, pl.col("id"))).to_series())
    return inputs, pl.concat(reported) if ranges else None


def _read_documents(
    option: Literal["sources", "targets"], options: InputOptions, others: Sequence[str]
) -> list[Input]:
    inputs = []
    for name, place in parse_named_paths(options.get(option)):
        found = read_documents(
            Path(place),
            include=as_sequence(options.get("include", ())),
            exclude=as_sequence(options.get("exclude", ())),
            split=options.get("split"),
            columns=parse_column_option(options),
            as_targets=option == "targets",
        )
        about = (found.format, found.rows, found.columns, found.ignored, found.skipped)
        part = Input(option, name, Path(place), *about, non_normative_ids=found.non_normative_ids)
        inputs.append(exclude_other_inputs(part, others))
    return inputs


def _as_commits(rows: pl.DataFrame) -> pl.DataFrame:
    lines = pl.col("message").str.strip_chars().str.splitn("\n", 2).struct
    commits = rows.with_columns(
        kind=pl.lit("commit"),
        title=lines[0].str.strip_chars(),
        body=lines[1].str.strip_chars(),
        merged_by=find_merges(rows["id"], rows["parents"]),
    )
    return commits.drop("message").sort("id")


def _joined(inputs: list[Input]) -> Artifacts:
    parts = [
        # Sorted first, since sorting writes out the columns that are absent. Commits already are.
        Artifacts.from_columns(part.rows.sort("id")).table.with_columns(
            qualify_ids(part.name, pl.col("id")).alias("id"),
            qualify_ids(part.name, pl.col("merged_by")).alias("merged_by"),
            pl.col("parents").list.eval(qualify_ids(part.name, pl.element())),
            collection=pl.lit(part.name, pl.String),
        )
        for part in inputs
    ]
    table = parts[0] if len(parts) == 1 else pl.concat([SCHEMA.to_frame(), *parts]).sort("id")
    if len(repeated := table["id"].filter(table["id"].is_duplicated())):
        first, second, *_ = (
            i for i, p in zip(inputs, parts, strict=True) if repeated[0] in p["id"]
        )
        joined = "put exports of one tracker in one folder and give that, or else "
        raise InputError(
            f"{second.path}: the id {quoted(repeated[0])} is also in {first.path}; "
            f"{joined if first.option == 'issues' else ''}"
            f"give each a name of its own, as in --{first.option} NAME={first.path}"
        )
    return Artifacts(table, scope=str(sorted(str(part.path.resolve()) for part in inputs)))


# MERGED:
# Both sides as lists of tokens, for those who do their own preprocessing.

_EXAMPLE = '{"id": "R1", "side": "source", "tokens": ["a", "b"]}'
_SPACE = re.compile(r"\s")


def read_tokens(path: Path, links: NamedPaths | None) -> LoadedInputs:
    """Each line is a document, whose text is its tokens with spaces between them."""
    texts: dict[str, dict[str, str]] = {"source": {}, "target": {}}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            side, identifier, tokens = texts[record["side"].lower()], record["id"], record["tokens"]
            if not isinstance(tokens, list) or not isinstance(identifier, str | int):
                raise TypeError
            text = " ".join(map(_unspaced, tokens))
            f"{identifier}{text}".encode()  # JSON can spell half a character
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise InputError(f"{path}, line {number}: write it like {_EXAMPLE}") from None
        if str(identifier) in side:
            raise InputError(f"{path}, line {number}: {quoted(identifier)} is repeated; keep one")
        side[str(identifier)] = text
    return join_sides(_side(path, "source", texts), _side(path, "target", texts), links)


def _unspaced(token: str) -> str:
    """A space within a token, or an empty token, is spelt out, so that it stays one token."""
    return _SPACE.sub(lambda space: f"\\x{ord(space[0]):02x}", token) or '""'


def _side(path: Path, side: str, texts: dict[str, dict[str, str]]) -> SideInputs:
    if not texts[side]:
        raise InputError(f'{path}: no line has "side": "{side}"; give both sides in this file')
    rows = pl.DataFrame({"id": list(texts[side]), "body": list(texts[side].values())})
    return SideInputs(
        [Input(f"{side}s", None, path, "tokens", rows.with_columns(kind=pl.lit("document")))]
    )
