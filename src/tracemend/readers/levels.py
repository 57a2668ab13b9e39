"""Levels: several sets of artifacts, and the relations that the config requires between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import polars as pl

from tracemend.core.artifacts import Artifacts, Relation
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Inputs, Places
from tracemend.readers.config import CONFIG, KINDS, levels_in
from tracemend.readers.input import named_places, with_name
from tracemend.readers.project import (
    Reading,
    Side,
    pair_up,
    places_in,
    read_side,
    refuse_unused_columns,
)


@dataclass(frozen=True)
class Levels:
    options: Mapping[str, Mapping[str, Any]]  # by level, each source before its targets
    links: Mapping[Relation, Places]  # each relation, with the files of its known links

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        return cls(*levels_in(config))

    def between(self, names: str | None) -> list[Relation]:
        """The relations among some levels, or among all, from the top down."""
        chosen = [name.strip() for name in names.split(",")] if names else list(self.options)
        found = [r for r in self.links if r.source in chosen and r.target in chosen]
        if not found or not self.options.keys() >= set(chosen):
            choices = " or ".join(relation.key for relation in self.links)
            raise InputError(f"--between must be {choices}, not {quoted(names)}")
        return sorted(found, key=lambda relation: list(self.options).index(relation.source))

    def places(self) -> list[str]:
        """The files and folders that the levels name. A repository's files are not its commits."""
        given = [level.get(kind) for level in self.options.values() for kind in KINDS[:2]]
        return [p for places in (*given, *self.links.values()) for _, p in named_places(places)]

    def read(self, common: Inputs) -> list[Reading]:
        """A reading for each relation. A level is read once, however many it takes part in."""
        wanted = self.between(common.get("between"))
        # A file of links for all levels can be checked only against all.
        needed = list(self.links) if common.get("links") else wanted
        others = self.places() + places_in(common)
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
            shared = pair_up(_all(sides, needed, "source"), _all(sides, needed, "target"), files)
        readings = [self._reading(relation, sides, shared) for relation in needed]
        if shared:
            _refuse_unrelated(shared.links, readings)
        return [readings[needed.index(relation)] for relation in wanted]

    def left_out(self, common: Inputs) -> list[Artifacts]:
        """The artifacts of each level that `between` leaves out."""
        wanted = self.between(common.get("between"))
        taken = {name for relation in wanted for name in (relation.source, relation.target)}
        others = self.places() + places_in(common)
        sides = (self._side(name, common, others) for name in self.options if name not in taken)
        return [pair_up(side, Side([]), None).sources for side in sides]

    def _side(self, name: str, common: Inputs, others: Sequence[str]) -> Side:
        level = cast(Inputs, {k: v for k, v in self.options[name].items() if k not in KINDS})
        kind = option = next(kind for kind in KINDS if kind in self.options[name])
        is_source = any(relation.source == name for relation in self.links)
        if kind == "documents":
            option = "sources" if is_source else "targets"
        places = self._named(name, kind)
        # A named range may be that of another level's repository.
        owners = {None, *(own for own, _ in places)}
        ranges = [named for named in named_places(common.get("range")) if named[0] in owners]
        options = {**common, **level, option: _spelt(places), "range": _spelt(ranges)}
        side = read_side(cast(Inputs, options), others, [option])
        refuse_unused_columns(level, side.inputs, f"{CONFIG}, level {name}: ")
        return side

    def _named(self, level: str, kind: str) -> list[tuple[str, str]]:
        """Its places of one kind. Those without a name of their own go by the level's."""
        return [(own or level, place) for own, place in named_places(self.options[level].get(kind))]

    def _names(self, *kinds: str) -> set[str]:
        return {
            own for level in self.options for kind in kinds for own, _ in self._named(level, kind)
        }

    def _refuse_stray_ranges(self, common: Inputs) -> None:
        repositories = self._names("commits")
        for name, revisions in named_places(common.get("range")):
            if not repositories:
                raise InputError("--range needs a level of commits; add one, or leave it out")
            if name and name not in repositories:
                raise InputError(
                    f"--range {quoted(revisions)}: no repository is named {quoted(name)}; "
                    f"use {' or '.join(sorted(repositories))}"
                )

    def _reading(
        self, relation: Relation, sides: Mapping[str, Side], shared: Reading | None
    ) -> Reading:
        reading = pair_up(sides[relation.source], sides[relation.target], self.links[relation])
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
        return replace(reading, relation=relation, levels=self._names(*KINDS))


def _spelt(places: Sequence[tuple[str | None, str]]) -> list[str]:
    return [with_name(*named) for named in places]


def _all(sides: Mapping[str, Side], relations: Sequence[Relation], end: str) -> Side:
    names = dict.fromkeys(getattr(relation, end) for relation in relations)
    return Side([part for name in names for part in sides[name].inputs])


def _refuse_unrelated(links: pl.DataFrame, readings: Sequence[Reading]) -> None:
    placed = pl.concat(reading.links for reading in readings)
    for source, target, _, origin, _ in links.join(placed, ["source", "target"], "anti").rows():
        raise InputError(
            f"{origin}: no relation leads from the level of {quoted(source)} to that of "
            f"{quoted(target)}; add one, or remove the link"
        )
