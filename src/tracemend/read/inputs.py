"""Read everything that the input options name, and join it into two sides."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, cast

import numpy as np
import polars as pl

from tracemend.core.arrays import Mask
from tracemend.core.artifacts import SCHEMA, Artifacts, qualified
from tracemend.core.errors import InputError, quoted
from tracemend.core.links import DECLARED, Relation
from tracemend.core.options import DateOrder, Inputs, Places, require_choice
from tracemend.read.ancestry import merges_of
from tracemend.read.commit_tables import read_commits
from tracemend.read.documents.reader import read_documents
from tracemend.read.elsewhere import without_copies, without_others
from tracemend.read.git.history import EVERY_COMMIT, read_history
from tracemend.read.layout import plain
from tracemend.read.links import read_links
from tracemend.read.parts import Input, chosen_columns, described, listed, named_places
from tracemend.read.tools.cited_files import locate_cited
from tracemend.read.trackers.reader import read_tracker

SOURCES, TARGETS = ("issues", "sources"), ("commits", "targets")

_DOCUMENTS: tuple[Literal["sources", "targets"], ...] = ("sources", "targets")


class Needs(Inputs, total=False):
    """The user's options, and what the verb can do without."""

    # From a repository's name to the commits whose changes are to be read: see `read_history`.
    diffed: Callable[[str | None], pl.Expr]


@dataclass(frozen=True)
class Reading:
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
    def meaning(self) -> str | None:
        """What the config says that these links mean."""
        return self.relation.name if self.relation else None

    def linkable(self) -> Artifacts:
        """The sources to find links for. Beside commits, a pull request only passes links on."""
        if "commit" not in self.targets["kind"]:
            return self.sources
        return self.sources.filter(pl.col("kind") != "pull-request")

    def reported(self) -> Mask:
        """Which targets `--range` asks about."""
        if self.in_range is None:
            return np.ones(len(self.targets), bool)
        return self.targets["id"].is_in(self.in_range.implode()).to_numpy()


@dataclass(frozen=True)
class Side:
    """The inputs that make one side, or one level."""

    inputs: list[Input]
    in_range: pl.Series | None = None

    def serving_as(self, option: str) -> list[Input]:
        """A level of documents may be the targets of one relation and the sources of the next."""
        return [replace(i, option=option) if i.option in _DOCUMENTS else i for i in self.inputs]

    def without_copies_of(self, others: Sequence[Input]) -> "Side":
        return replace(self, inputs=[without_copies(part, others) for part in self.inputs])


def inputs_of(readings: Iterable[Reading]) -> list[Input]:
    """A level's inputs come once for each relation in which it takes part."""
    return [part for reading in readings for part in reading.inputs]


def distinct_inputs(readings: Iterable[Reading]) -> list[Input]:
    """Each place once under its name, whichever sides it serves."""
    return list({(part.name, part.path): part for part in inputs_of(readings)}.values())


def read_inputs(options: Inputs) -> Reading:
    others = places_in(options)
    sources, targets = (read_side(options, others, side) for side in (SOURCES, TARGETS))
    refuse_unused_columns(options, sources.inputs + targets.inputs)
    return pair_up(sources, targets.without_copies_of(sources.inputs), options.get("links"))


def refuse_unused_columns(options: Inputs, inputs: Sequence[Input], within: str = "") -> None:
    used = {plain(header) for part in inputs for header in part.columns.values()}
    for ours, header in chosen_columns(options).items():
        if plain(header) not in used:
            raise InputError(
                f"{within or '--'}column {quoted(f'{ours}={header}')}: no input has both that "
                "header and such a column; `tracemend inspect` without it lists them"
            )


def places_in(options: Inputs) -> list[str]:
    """The files and folders that the options name. A repository's files are not its commits."""
    given = (options.get(option) for option in ("issues", *_DOCUMENTS, "links", "decisions"))
    return [place for places in given for _, place in named_places(cast(Places, places))]


def read_side(options: Inputs, others: Sequence[str], which: Collection[str]) -> Side:
    """Read what some of the options name. No folder is taken to hold any of `others`."""
    if order := options.get("date_order"):
        require_choice("date-order", order, DateOrder)
    inputs, in_range = _read_commits(options) if "commits" in which else ([], None)
    if "issues" in which:
        inputs += [read_tracker(*named, options) for named in named_places(options.get("issues"))]
    for option in _DOCUMENTS:
        if option in which:
            inputs += _read_documents(option, options, others)
    return Side(inputs, in_range)


def pair_up(sources: Side, targets: Side, link_files: Places | None) -> Reading:
    left, right = sources.serving_as("sources"), targets.serving_as("targets")
    left, right = locate_cited(left, right), locate_cited(right, left)
    ends = _joined(left), _joined(right)
    links = [
        described("links", None, *read_links(Path(place), *ends))
        for _, place in named_places(link_files)
    ]
    known = pl.concat([DECLARED.to_frame(), *(part.rows for part in links)])
    return Reading(*ends, known, targets.in_range, left + right + links)


def _read_commits(options: Inputs) -> tuple[list[Input], pl.Series | None]:
    places, ranges = named_places(options.get("commits")), named_places(options.get("range"))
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
            diffed = cast(Needs, options).get("diffed", lambda _: EVERY_COMMIT)(name)
            rows, in_range = read_history(path, ranges=own, all_branches=everything, diffed=diffed)
            inputs.append(Input("commits", name, path, "git repository", _as_commits(rows)))
        else:
            rows, table = read_commits(path, options.get("date_order"), chosen_columns(options))
            own = []
            inputs.append(described("commits", name, _as_commits(rows), table))
        ids = pl.DataFrame({"id": in_range}, {"id": pl.String}) if own else rows
        reported.append(ids.select(qualified(name, pl.col("id"))).to_series())
    return inputs, pl.concat(reported) if ranges else None


def _read_documents(
    option: Literal["sources", "targets"], options: Inputs, others: Sequence[str]
) -> list[Input]:
    inputs = []
    for name, place in named_places(options.get(option)):
        found = read_documents(
            Path(place),
            include=listed(options.get("include", ())),
            exclude=listed(options.get("exclude", ())),
            split=options.get("split"),
            columns=chosen_columns(options),
            as_targets=option == "targets",
        )
        about = (found.format, found.rows, found.columns, found.ignored, found.skipped)
        part = Input(option, name, Path(place), *about, asides=found.asides)
        inputs.append(without_others(part, others))
    return inputs


def _as_commits(rows: pl.DataFrame) -> pl.DataFrame:
    lines = pl.col("message").str.strip_chars().str.splitn("\n", 2).struct
    commits = rows.with_columns(
        kind=pl.lit("commit"),
        title=lines[0].str.strip_chars(),
        body=lines[1].str.strip_chars(),
        merged_by=merges_of(rows["id"], rows["parents"]),
    )
    return commits.drop("message").sort("id")


def _joined(inputs: list[Input]) -> Artifacts:
    parts = [
        # Sorted first, since sorting writes out the columns that are absent. Commits already are.
        Artifacts.of(part.rows.sort("id")).table.with_columns(
            qualified(part.name, pl.col("id")).alias("id"),
            qualified(part.name, pl.col("merged_by")).alias("merged_by"),
            pl.col("parents").list.eval(qualified(part.name, pl.element())),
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
