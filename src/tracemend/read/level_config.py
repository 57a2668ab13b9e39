"""The config's `[levels]` and `[[relations]]`, checked."""

import re
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, cast, get_args

from tracemend.core.errors import quoted
from tracemend.core.links import Relation, Required
from tracemend.core.options import Places
from tracemend.read.config import check_keys, config_error, options_in

KINDS = ("documents", "issues", "commits")
_LEVEL_KEYS = (*KINDS, "include", "exclude", "split", "column", "date-order", "all-branches")
_RELATION_KEYS = ("source", "target", "relation", "required", "links")
_NAME = re.compile(r"[\w.-]+")


def levels_in(
    config: Mapping[str, Any],
) -> tuple[dict[str, dict[str, Any]], dict[Relation, Places]]:
    """Each level's options, from the top down, and each relation's files of known links."""
    tables, entries = config.get("levels"), config.get("relations")
    if not (tables and isinstance(tables, dict) and entries and isinstance(entries, list)):
        raise config_error("", "levels need a [levels] table and [[relations]]; give both")
    options = {name: _level(name, table) for name, table in tables.items()}
    links: dict[Relation, Places] = {}
    for number, entry in enumerate(entries, 1):
        relation, files = _relation(entry, options, f"relation {number}")
        if str(relation) in map(str, links):
            raise config_error(f"relation {number}", f"{relation} stands twice; keep one")
        links[relation] = files
    order = _in_order(list(links))
    if unused := [name for name in options if name not in order]:
        raise config_error(f"level {unused[0]}", "it is in no relation; add one, or remove it")
    return {name: options[name] for name in order}, links


def _level(name: str, table: object) -> dict[str, Any]:
    within = f"level {name}"
    if not _NAME.fullmatch(name):
        raise config_error(within, "name it with letters, digits, dots and dashes only")
    if name == "id":
        raise config_error(within, "the matrix has a column of that name; choose another")
    keys = table if isinstance(table, dict) else {"documents": table}
    check_keys(keys, _LEVEL_KEYS, within)
    if sum(bool(keys.get(kind)) for kind in KINDS) != 1 or len(keys.keys() & KINDS) != 1:
        raise config_error(within, f"give one of {', '.join(KINDS)}")
    return options_in(keys, within)


def _relation(
    entry: dict[str, Any], levels: Mapping[str, Mapping[str, Any]], within: str
) -> tuple[Relation, Places]:
    check_keys(entry, _RELATION_KEYS, within)
    given = {"required": "both"} | options_in(entry, within)
    for key, choices in (("source", levels), ("target", levels), ("required", get_args(Required))):
        if given.get(key) not in choices:
            found = f", not {quoted(given[key])}" if key in given else ""
            raise config_error(within, f"{key} must be one of {', '.join(choices)}{found}")
    if "commits" in levels[given["source"]]:
        raise config_error(within, "commits can only be targets; swap source and target")
    if "issues" in levels[given["target"]]:
        raise config_error(within, "issues can only be sources; give their export as documents")
    required = cast(Required, given["required"])
    meaning = given.get("relation", "").strip().lower() or None
    relation = Relation(given["source"], given["target"], meaning, required)
    return relation, given.get("links", ())


def _in_order(relations: Sequence[Relation]) -> list[str]:
    graph: TopologicalSorter[str] = TopologicalSorter()
    for relation in relations:
        graph.add(relation.target, relation.source)
    try:
        return list(graph.static_order())
    except CycleError as error:
        cycle = " → ".join(error.args[1])
        raise config_error("", f"the levels form a cycle, {cycle}; remove a relation") from None
