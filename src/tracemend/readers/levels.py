"""Levels: several sets of artifacts, and the relations that the config requires between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import polars as pl

from tracemend.core.artifacts import Artifacts, Relation
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import InputOptions, NamedPaths
from tracemend.readers.config import CONFIG_FILE, LEVEL_KINDS, parse_levels
from tracemend.readers.input import join_name, parse_named_paths
from tracemend.readers.project import (
    LoadedInputs,
    SideInputs,
    input_paths,
    join_sides,
    read_side,
    refuse_unused_columns,
)


@dataclass(frozen=True)
class Levels:
    options: Mapping[str, Mapping[str, Any]]  # by level, each source before its targets
    links: Mapping[Relation, NamedPaths]  # each relation, with the files of its known links

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        return cls(*parse_levels(config))

    def select_relations(self, names: str | None) -> list[Relation]:
        """The relations among some levels, or among all, from the top down."""
        chosen = [name.strip() for name in names.split(",")] if names else list(self.options)
        found = [r for r in self.links if r.source in chosen and r.target in chosen]
        if not found or not self.options.keys() >= set(chosen):
            choices = " or ".join(relation.key for relation in self.links)
            raise InputError(f"--between must be {choices}, not {quoted(names)}")
        return sorted(found, key=lambda relation: list(self.options).index(relation.source))

    def paths(self) -> list[str]:
        """The files and folders that the levels name. A repository's files are not its commits."""
        given = [level.get(kind) for level in self.options.values() for kind in LEVEL_KINDS[:2]]
        return [
            p for places in (*given, *self.links.values()) for _, p in parse_named_paths(places)
        ]

    def read(self, common: InputOptions) -> list[LoadedInputs]:
        """A reading for each relation. A level is read once, however many it takes part in."""
        wanted = self.select_relations(common.get("between"))
        # A file of links for all levels can be checked only against all.
        needed = list(self.links) if common.get("links") else wanted
        others = self.paths() + input_paths(common)
        names = {name for relation in needed for name in (relation.source, relation.target)}
        self._refuse_stray_ranges(common)
        sides = {name: self._side(name, common, others) for name in self.options if name in names}
        parts = [part for side in sides.values() for part in side.inputs]
        if sides.keys() == self.options.keys():
            refuse_unused_columns(common, parts)
        tops = [part for part in parts if part.option == "sources"]
        sides = {name: side.without_copies_of(tops) for name, side in sides.items()}
        shared = None
        if files := common.get("links"):
            shared = join_sides(_all(sides, needed, "source"), _all(sides, needed, "target"), files)
        readings = [self._reading(relation, sides, shared) for relation in needed]
        if shared:
            _refuse_unrelated(shared.links, readings)
        return [readings[needed.index(relation)] for relation in wanted]

    def read_unselected(self, common: InputOptions) -> list[Artifacts]:
        """The artifacts of each level that `between` leaves out."""
        wanted = self.select_relations(common.get("between"))
        taken = {name for relation in wanted for name in (relation.source, relation.target)}
        others = self.paths() + input_paths(common)
        sides = (self._side(name, common, others) for name in self.options if name not in taken)
        return [join_sides(side, SideInputs([]), None).sources for side in sides]

    def _side(self, name: str, common: InputOptions, others: Sequence[str]) -> SideInputs:
        level = cast(
            InputOptions, {k: v for k, v in self.options[name].items() if k not in LEVEL_KINDS}
        )
        kind = option = next(kind for kind in LEVEL_KINDS if kind in self.options[name])
        is_source = any(relation.source == name for relation in self.links)
        if kind == "documents":
            option = "sources" if is_source else "targets"
        places = self._named(name, kind)
        # A named range may be that of another level's repository.
        owners = {None, *(own for own, _ in places)}
        ranges = [named for named in parse_named_paths(common.get("range")) if named[0] in owners]
        options = {**common, **level, option: _spelt(places), "range": _spelt(ranges)}
        side = read_side(cast(InputOptions, options), others, [option])
        refuse_unused_columns(level, side.inputs, f"{CONFIG_FILE}, level {name}: ")
        return side

    def _named(self, level: str, kind: str) -> list[tuple[str, str]]:
        """Its places of one kind. Those without a name of their own go by the level's."""
        return [
            (own or level, place) for own, place in parse_named_paths(self.options[level].get(kind))
        ]

    def _names(self, *kinds: str) -> set[str]:
        return {
            own for level in self.options for kind in kinds for own, _ in self._named(level, kind)
        }

    def _refuse_stray_ranges(self, common: InputOptions) -> None:
        repositories = self._names("commits")
        for name, revisions in parse_named_paths(common.get("range")):
            if not repositories:
                raise InputError("--range needs a level of commits; add one, or leave it out")
            if name and name not in repositories:
                raise InputError(
                    f"--range {quoted(revisions)}: no repository is named {quoted(name)}; "
                    f"use {' or '.join(sorted(repositories))}"
                )

    def _reading(
        self, relation: Relation, sides: Mapping[str, SideInputs], shared: LoadedInputs | None
    ) -> LoadedInputs:
        reading = join_sides(sides[relation.source], sides[relation.target], self.links[relation])
        if shared:
            own = shared.links.filter(
                pl.col("source").is_in(reading.sources["id"].implode()),
                pl.col("target").is_in(reading.targets["id"].implode()),
            )
            reading = replace(
                reading,
                links=pl.concat([reading.links, own]),
                inputs=reading.inputs + [i for i in shared.inputs if i.option == "links"],
            )
        return replace(reading, relation=relation, levels=self._names(*LEVEL_KINDS))


def _spelt(places: Sequence[tuple[str | None, str]]) -> list[str]:
    return [join_name(*named) for named in places]


def _all(sides: Mapping[str, SideInputs], relations: Sequence[Relation], end: str) -> SideInputs:
    names = dict.fromkeys(getattr(relation, end) for relation in relations)
    return SideInputs([part for name in names for part in sides[name].inputs])


def _refuse_unrelated(links: pl.DataFrame, readings: Sequence[LoadedInputs]) -> None:
    placed = pl.concat(reading.links for reading in readings)
    for source, target, _, origin, _ in links.join(placed, ["source", "target"], "anti").rows():
        raise InputError(
            f"{origin}: no relation leads from the level of {quoted(source)} to that of "
            f"{quoted(target)}; add one, or remove the link"
        )
