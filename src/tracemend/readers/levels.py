"""Parse and read the config's levels: sets of artifacts, with required relations between them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self, cast

import polars as pl

from tracemend.core.artifacts import Artifacts, Relation, RequiredSide
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import INPUT_OPTIONS, InputOptions, NamedPaths, dashed
from tracemend.readers.config import config_error, config_place
from tracemend.readers.input import join_name, parse_named_paths
from tracemend.readers.project import (
    LoadedInputs,
    SideInputs,
    input_paths,
    join_sides,
    read_side,
    refuse_unused_columns,
)

_KINDS = ("documents", "issues", "commits")  # a level holds exactly one of these
_LEVEL_NAME = re.compile(r"[\w.-]+")


@dataclass(frozen=True)
class Levels:
    """The config's `[levels]` and `[[relations]]`."""

    options: Mapping[str, Mapping[str, Any]]  # by level, each source before its targets
    links: Mapping[Relation, NamedPaths]  # each relation, with the files of its known links
    conditions: Mapping[Relation, object]  # each relation's `where`, which `audit.policy` parses

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        tables, entries = config.get("levels"), config.get("relations")
        if not (tables and isinstance(tables, dict) and entries and isinstance(entries, list)):
            raise config_error("", "levels need a [levels] table and [[relations]]; give both")
        options = {name: _parse_level(name, table) for name, table in tables.items()}
        links: dict[Relation, NamedPaths] = {}
        conditions = {}
        for number, entry in enumerate(entries, 1):
            within = f"relation {number}"
            relation, files = _parse_relation(entry, options, within)
            if any(relation.key == earlier.key for earlier in links):
                raise config_error(within, f"{relation} stands twice; keep one")
            links[relation] = files
            if "where" in entry:
                conditions[relation] = entry["where"]
        order = _sort_top_down(links)
        if unused := [name for name in options if name not in order]:
            raise config_error(f"level {unused[0]}", "it is in no relation; add one, or remove it")
        return cls({name: options[name] for name in order}, links, conditions)

    def select_relations(self, names: str | None) -> list[Relation]:
        """List the relations among the levels in `a,b,c`, or among all, from the top down."""
        chosen = [name.strip() for name in names.split(",")] if names else list(self.options)
        found = [r for r in self.links if r.source in chosen and r.target in chosen]
        if not found or not self.options.keys() >= set(chosen):
            choices = " or ".join(relation.key for relation in self.links)
            raise InputError(f"--between must be {choices}, not {quoted(names)}")
        return sorted(found, key=lambda relation: list(self.options).index(relation.source))

    def list_siblings(self, relation: Relation) -> list[Relation]:
        """List the other relations that lead from this one's sources to documents."""
        others = (r for r in self.links if r.source == relation.source and r != relation)
        return [other for other in others if "documents" in self.options[other.target]]

    def paths(self) -> list[str]:
        """List the files and folders that the levels name, apart from the commits."""
        levels = self.options.values()
        given = [level.get(kind) for level in levels for kind in ("documents", "issues")]
        given += self.links.values()
        return [path for paths in given for _, path in parse_named_paths(paths)]

    def list_inputs(self, kind: str) -> list[tuple[str, str]]:
        """List the name and the path of each input of one kind, in all levels."""
        return [each for level in self.options for each in self._named_paths(level, kind)]

    def read(self, common: InputOptions) -> list[LoadedInputs]:
        """Read the two sides of each selected relation. Each level is read only once."""
        selected = self.select_relations(common.get("between"))
        # A file of links for all levels can be checked only against all.
        needed = list(self.links) if common.get("links") else selected
        self._refuse_stray_ranges(common)
        names = _level_names(needed)
        sides = {name: self._read_level(name, common) for name in self.options if name in names}
        inputs = [input for side in sides.values() for input in side.inputs]
        if sides.keys() == self.options.keys():
            refuse_unused_columns(common, inputs)
        sides = {name: side.without_copies_of(inputs) for name, side in sides.items()}
        shared = None
        if files := common.get("links"):
            sources = _merge_levels(sides, [relation.source for relation in needed])
            targets = _merge_levels(sides, [relation.target for relation in needed])
            shared = join_sides(sources, targets, files, common)
        loaded = {
            relation: self._join_relation(relation, sides, shared, common) for relation in needed
        }
        if shared:
            _refuse_unrelated_links(shared.links, loaded.values())
        return [loaded[relation] for relation in selected]

    def read_unselected(self, common: InputOptions) -> list[Artifacts]:
        """Read the artifacts of each level that `between` leaves out."""
        selected = _level_names(self.select_relations(common.get("between")))
        sides = (self._read_level(name, common) for name in self.options if name not in selected)
        return [join_sides(side, SideInputs([]), None).sources for side in sides]

    def _read_level(self, name: str, common: InputOptions) -> SideInputs:
        own = {key: value for key, value in self.options[name].items() if key not in _KINDS}
        kind = option = next(kind for kind in _KINDS if kind in self.options[name])
        if kind == "documents":
            is_source = any(relation.source == name for relation in self.links)
            option = "sources" if is_source else "targets"
        paths = self._named_paths(name, kind)
        # A named range may be that of another level's repository.
        owners = {None, *(owner for owner, _ in paths)}
        ranges = parse_named_paths(common.get("range"))
        options = {
            **common,
            **own,
            option: [join_name(owner, path) for owner, path in paths],
            "range": [join_name(owner, range_) for owner, range_ in ranges if owner in owners],
        }
        needs_links = any(r.target == name and r.required != "source" for r in self.links)
        others = self.paths() + input_paths(common)
        side = read_side(cast(InputOptions, options), others, [option], needs_links=needs_links)
        prefix = f"{config_place(f'level {name}')}: "
        refuse_unused_columns(cast(InputOptions, own), side.inputs, prefix)
        return side

    def _named_paths(self, level: str, kind: str) -> list[tuple[str, str]]:
        """List a level's paths of one kind. One without a name of its own gets the level's."""
        paths = parse_named_paths(self.options[level].get(kind))
        return [(name or level, path) for name, path in paths]

    def _input_names(self, *kinds: str) -> set[str]:
        return {name for kind in kinds for name, _ in self.list_inputs(kind)}

    def _refuse_stray_ranges(self, common: InputOptions) -> None:
        repositories = self._input_names("commits")
        for name, revisions in parse_named_paths(common.get("range")):
            if not repositories:
                raise InputError(
                    "--range needs a level of commits here; "
                    "only check, export, review and accept compare documents"
                )
            if name and name not in repositories:
                raise InputError(
                    f"--range {quoted(revisions)}: no repository is named {quoted(name)}; "
                    f"use {' or '.join(sorted(repositories))}"
                )

    def _join_relation(
        self,
        relation: Relation,
        sides: Mapping[str, SideInputs],
        shared: LoadedInputs | None,
        common: InputOptions,
    ) -> LoadedInputs:
        """Join a relation's two levels, and add its part of the links that `shared` has for all."""
        sources, targets = sides[relation.source], sides[relation.target]
        loaded = join_sides(sources, targets, self.links[relation], common)
        if shared:
            own = shared.links.filter(
                pl.col("source").is_in(loaded.sources["id"].implode()),
                loaded.functions.files_of(shared.links["target"]).is_in(
                    loaded.targets["id"].implode()
                ),
            )
            files = [input for input in shared.inputs if input.option == "links"]
            links = pl.concat([loaded.links, own])
            loaded = replace(loaded, links=links, inputs=loaded.inputs + files)
        return replace(loaded, relation=relation, levels=self._input_names(*_KINDS))


def _parse_level(name: str, table: object) -> dict[str, Any]:
    """Check a level, and return its options under their names in Python."""
    from tracemend.readers.validation import NAMED_STRINGS, schema_for_option, validate_table

    within = f"level {name}"
    if not _LEVEL_NAME.fullmatch(name):
        raise config_error(within, "name it with letters, digits, dots and dashes only")
    if name == "id":
        raise config_error(within, "the matrix has a column of that name; choose another")
    schemas = dict.fromkeys(_KINDS, NAMED_STRINGS)
    for option, spec in INPUT_OPTIONS.items():
        if spec.per_level:
            schemas[dashed(option)] = schema_for_option(spec)
    table = table if isinstance(table, dict) else {"documents": table}
    level = validate_table(table, schemas, config_place(within))
    kinds = [kind for kind in _KINDS if kind in level]
    if len(kinds) != 1 or not level[kinds[0]]:
        raise config_error(within, f"give one of {', '.join(_KINDS)}")
    return {key.replace("-", "_"): value for key, value in level.items()}


def _parse_relation(
    entry: object, levels: Mapping[str, Mapping[str, Any]], within: str
) -> tuple[Relation, NamedPaths]:
    """Check a relation, and return it with its files of known links."""
    from tracemend.readers import validation

    schemas = {
        "source": validation.one_of(levels),
        "target": validation.one_of(levels),
        "relation": validation.ANY_STRING,
        "required": validation.schema_for_type(RequiredSide),
        "where": validation.ANYTHING,
        "links": validation.schema_for_option(INPUT_OPTIONS["links"]),
    }
    place = config_place(within)
    table = validation.validate_table(entry, schemas, place, required=("source", "target"))
    if "commits" in levels[table["source"]]:
        raise config_error(within, "commits can only be targets; swap source and target")
    if "issues" in levels[table["target"]]:
        raise config_error(within, "issues can only be sources; give their export as documents")
    relation = Relation(
        source=table["source"],
        target=table["target"],
        name=table.get("relation", "").strip().lower() or None,
        required=table.get("required", "both"),
    )
    return relation, table.get("links", ())


def _sort_top_down(relations: Iterable[Relation]) -> list[str]:
    """Order the levels so that each source comes before its targets."""
    graph: TopologicalSorter[str] = TopologicalSorter()
    for relation in relations:
        graph.add(relation.target, relation.source)
    try:
        return list(graph.static_order())
    except CycleError as error:
        cycle = " → ".join(error.args[1])
        raise config_error("", f"the levels form a cycle, {cycle}; remove a relation") from None


def _level_names(relations: Iterable[Relation]) -> set[str]:
    return {name for relation in relations for name in (relation.source, relation.target)}


def _merge_levels(sides: Mapping[str, SideInputs], names: Sequence[str]) -> SideInputs:
    return SideInputs([input for name in dict.fromkeys(names) for input in sides[name].inputs])


def _refuse_unrelated_links(links: pl.DataFrame, all_loaded: Iterable[LoadedInputs]) -> None:
    related = pl.concat(loaded.links for loaded in all_loaded)
    for source, target, _, origin, _ in links.join(related, ["source", "target"], "anti").rows():
        raise InputError(
            f"{origin}: no relation leads from the level of {quoted(source)} to that of "
            f"{quoted(target)}; add one, or remove the link"
        )
