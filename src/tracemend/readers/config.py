"""The `tracemend.toml` of the working directory, or of the clone around it."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, cast, get_args

from tracemend.core.artifacts import Relation, Required
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Inputs, Places
from tracemend.readers.files import parsing, read_toml
from tracemend.readers.git.repository import top_of
from tracemend.readers.input import named_places, split_name, with_name
from tracemend.readers.project import SOURCES, TARGETS
from tracemend.readers.remote.sync import is_address

# MERGED:
# The paths in a config, as seen from a folder below it.

_PATH_KEYS = ("issues", "commits", "sources", "targets", "links", "decisions")
_LEVEL_PATH_KEYS = ("documents", "issues", "commits")


def anchored(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With `folder` before each relative path. What is malformed is left for its reader."""
    config = dict(_table(config, _PATH_KEYS, folder))
    if isinstance(levels := config.get("levels"), dict):
        config["levels"] = {
            name: _table(level, _LEVEL_PATH_KEYS, folder)
            if isinstance(level, dict)
            else _places(level, folder)
            for name, level in levels.items()
        }
    if isinstance(relations := config.get("relations"), list):
        config["relations"] = [_table(relation, ["links"], folder) for relation in relations]
    if "check" in config:
        config["check"] = _table(config["check"], ["results"], folder)
    return config


def _table(table: Any, keys: Collection[str], folder: Path) -> Any:
    if not isinstance(table, dict):
        return table
    return table | {key: _places(table[key], folder) for key in keys if key in table}


def _places(places: Any, folder: Path) -> Any:
    match places:
        case list():
            return [_places(place, folder) for place in places]
        case dict():
            return {name: _places(place, folder) for name, place in places.items()}
        case str() if places:
            name, place = split_name(places, folder)
            if not (is_address(place) or "://" in place or place.startswith("~")):
                place = os.fspath(folder / place)
            return with_name(name, place)
    return places


# MERGED:
# The `tracemend.toml` of the working directory, or of the clone around it.

CONFIG = Path("tracemend.toml")

_OPTIONS = [option.replace("_", "-") for option in Inputs.__annotations__]
_SECTIONS = ["levels", "relations", "check"]
_FLAGS = ("all-branches", "offline")
_SINGLE = (
    "date-order",
    "split",
    "decisions",
    "between",
    "source",
    "target",
    "relation",
    "required",
)


def up_to_clone() -> list[Path]:
    """The folders from here to the top of the clone, as relative paths. None outside a clone."""
    here = Path.cwd()
    folders = [Path(os.path.relpath(folder)) for folder in (here, *here.parents)]
    tops = [number for number, folder in enumerate(folders) if (folder / ".git").exists()]
    return folders[: tops[0] + 1] if tops else []


def config_file(given: Inputs) -> Path:
    """The one here, which need not exist, or else the nearest further up in the clone.

    A command that names a side may be about another project, whose links and limits differ.
    """
    if CONFIG.is_file() or any(map(given.get, (*SOURCES, *TARGETS))):
        return CONFIG
    above = next(filter(Path.is_file, (folder / CONFIG for folder in up_to_clone())), None)
    # Git disowns a `.git` that another user has put into a shared folder such as /tmp.
    return above if above and top_of(Path()) else CONFIG


def load_config(given: Inputs) -> dict[str, Any]:
    """All that the file says, with paths that hold from here, or nothing if there is none."""
    if not (path := config_file(given)).is_file():
        return {}
    config = read_toml(path, "correct it, with / in paths")
    check_keys(config, _OPTIONS + _SECTIONS)
    with parsing(path):
        return config if path == CONFIG else anchored(config, path.parent)


def check_keys(table: object, known: Collection[str], within: str = "") -> None:
    """Refuse a misspelt key, which would otherwise be without effect."""
    if not isinstance(table, dict):
        raise config_error(within, f"{quoted(table)} is not a table; give keys with their values")
    for key in table:
        if key not in known:
            raise config_error(within, f"unknown key {quoted(key)}; use {', '.join(known)}")


def config_error(within: str, problem: str) -> InputError:
    return InputError(f"{CONFIG}{within and ', '}{within}: {problem}")


def options_in(table: Mapping[str, Any], within: str = "") -> dict[str, Any]:
    """A table of options, checked, under their names in Python."""
    for key, value in table.items():
        if wanted := _wanted_instead(key, value):
            raise config_error(within, f"{key} cannot be {quoted(value)}; give {wanted}")
    return {key.replace("-", "_"): value for key, value in table.items()}


def with_config(given: Inputs, config: Mapping[str, Any]) -> Inputs:
    """The given options, completed from the config."""
    stored = options_in({key: value for key, value in config.items() if key in _OPTIONS})
    chosen = {option: value for option, value in given.items() if value is not None}
    # Naming one side anew replaces all that the file says of it.
    replaced = {option for side in (SOURCES, TARGETS) if chosen.keys() & side for option in side}
    if not replaced.isdisjoint(TARGETS):
        replaced.add("range")
    return cast(Inputs, {key: stored[key] for key in stored.keys() - replaced} | chosen)


def _wanted_instead(key: str, value: Any) -> str | None:
    if key in _FLAGS:
        return None if isinstance(value, bool) else "true or false"
    if isinstance(value, str):
        return None
    if key in _SINGLE:
        return "a string"
    items = value.values() if isinstance(value, dict) else value
    fits = isinstance(value, dict | list) and all(isinstance(item, str) for item in items)
    return None if fits else "a string or a list of strings"


# MERGED:
# The config's `[levels]` and `[[relations]]`, checked.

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


# MERGED:
# What the working directory stands for, where the options say nothing.

DECISIONS = Path(".tracemend/decisions.jsonl")


def usual_decisions(given: Inputs) -> Path:
    """A clone has one file, wherever in it a command runs, unless a folder has its own config."""
    if (config := config_file(given)).is_file():
        return config.parent / DECISIONS
    for folder in up_to_clone():
        if any((folder / mark).exists() for mark in (DECISIONS, CONFIG, ".git")):
            return folder / DECISIONS
    return DECISIONS


def require_decisions(given: Inputs) -> None:
    """For a verb whose result others rely on, and which would count rejected links as true.

    The config's file may be absent: every verb goes by that name, so a slip in it loses nothing.
    """
    if (named := given.get("decisions")) and not Path(named).expanduser().exists():
        raise InputError(
            f"{named}: no such decisions file; correct the path, or create it empty if nothing "
            "has been decided yet"
        )


def from_clone(options: Inputs) -> Inputs:
    """Without targets, the commits of this clone. Without sources, the issues of its remote."""
    if options.get("sources") or options.get("targets"):
        return options
    options = options.copy()
    if not options.get("commits") and (folders := up_to_clone()):
        for folder in folders[1:]:
            if (folder / CONFIG).is_file() and not options.get("issues"):
                raise InputError(f"input is missing; run this in {folder}, which has a {CONFIG}")
        options["commits"] = folders[-1]
    if not options.get("issues"):
        from tracemend.readers.remote.addresses import address_of

        clones = [(name, Path(place)) for name, place in named_places(options.get("commits"))]
        options["issues"] = [
            with_name(name, address)
            for name, clone in clones
            if clone.is_dir() and (address := address_of(clone))
        ]
    return options
