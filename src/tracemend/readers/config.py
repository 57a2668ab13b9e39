"""The `tracemend.toml` of the working directory, or of the clone around it."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, cast, get_args

from tracemend.core.artifacts import Relation, RequiredSide
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import InputOptions, NamedPaths
from tracemend.readers.files import guard_parsing, read_toml
from tracemend.readers.git.repository import find_work_tree
from tracemend.readers.input import join_name, parse_named_paths, split_name
from tracemend.readers.project import SOURCE_OPTIONS, TARGET_OPTIONS
from tracemend.readers.remote.sync import is_address

# MERGED:
# The paths in a config, as seen from a folder below it.

_PATH_KEYS = ("issues", "commits", "sources", "targets", "links", "decisions")
_LEVEL_PATH_KEYS = ("documents", "issues", "commits")


def anchor_paths(config: dict[str, Any], folder: Path) -> dict[str, Any]:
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
            return join_name(name, place)
    return places


# MERGED:
# The `tracemend.toml` of the working directory, or of the clone around it.

CONFIG_FILE = Path("tracemend.toml")

_OPTIONS = [option.replace("_", "-") for option in InputOptions.__annotations__]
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


def folders_up_to_clone_root() -> list[Path]:
    """The folders from here to the top of the clone, as relative paths. None outside a clone."""
    here = Path.cwd()
    folders = [Path(os.path.relpath(folder)) for folder in (here, *here.parents)]
    tops = [number for number, folder in enumerate(folders) if (folder / ".git").exists()]
    return folders[: tops[0] + 1] if tops else []


def find_config_file(given: InputOptions) -> Path:
    """The one here, which need not exist, or else the nearest further up in the clone.

    A command that names a side may be about another project, whose links and limits differ.
    """
    if CONFIG_FILE.is_file() or any(map(given.get, (*SOURCE_OPTIONS, *TARGET_OPTIONS))):
        return CONFIG_FILE
    above = next(
        filter(Path.is_file, (folder / CONFIG_FILE for folder in folders_up_to_clone_root())), None
    )
    # Git disowns a `.git` that another user has put into a shared folder such as /tmp.
    return above if above and find_work_tree(Path()) else CONFIG_FILE


def load_config(given: InputOptions) -> dict[str, Any]:
    return read_config(find_config_file(given))


def read_config(path: Path) -> dict[str, Any]:
    """All that the file says, with paths that hold from here, or nothing if there is none."""
    if not path.is_file():
        return {}
    config = read_toml(path, "correct it, with / in paths")
    check_keys(config, _OPTIONS + _SECTIONS)
    with guard_parsing(path):
        return config if path == CONFIG_FILE else anchor_paths(config, path.parent)


def check_keys(table: object, known: Collection[str], within: str = "") -> None:
    """Refuse a misspelt key, which would otherwise be without effect."""
    if not isinstance(table, dict):
        raise config_error(within, f"{quoted(table)} is not a table; give keys with their values")
    for key in table:
        if key not in known:
            raise config_error(within, f"unknown key {quoted(key)}; use {', '.join(known)}")


def config_error(within: str, problem: str) -> InputError:
    return InputError(f"{CONFIG_FILE}{within and ', '}{within}: {problem}")


def options_in(table: Mapping[str, Any], within: str = "") -> dict[str, Any]:
    """A table of options, checked, under their names in Python."""
    for key, value in table.items():
        if wanted := _wanted_instead(key, value):
            raise config_error(within, f"{key} cannot be {quoted(value)}; give {wanted}")
    return {key.replace("-", "_"): value for key, value in table.items()}


def merge_options(given: InputOptions, config: Mapping[str, Any]) -> InputOptions:
    """The given options, completed from the config."""
    stored = options_in({key: value for key, value in config.items() if key in _OPTIONS})
    chosen = {option: value for option, value in given.items() if value is not None}
    # Naming one side anew replaces all that the file says of it.
    replaced = {
        option
        for side in (SOURCE_OPTIONS, TARGET_OPTIONS)
        if chosen.keys() & side
        for option in side
    }
    if not replaced.isdisjoint(TARGET_OPTIONS):
        replaced.add("range")
    return cast(InputOptions, {key: stored[key] for key in stored.keys() - replaced} | chosen)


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

LEVEL_KINDS = ("documents", "issues", "commits")
_LEVEL_KEYS = (*LEVEL_KINDS, "include", "exclude", "split", "column", "date-order", "all-branches")
_RELATION_KEYS = ("source", "target", "relation", "required", "links")
_NAME = re.compile(r"[\w.-]+")


def parse_levels(
    config: Mapping[str, Any],
) -> tuple[dict[str, dict[str, Any]], dict[Relation, NamedPaths]]:
    """Each level's options, from the top down, and each relation's files of known links."""
    tables, entries = config.get("levels"), config.get("relations")
    if not (tables and isinstance(tables, dict) and entries and isinstance(entries, list)):
        raise config_error("", "levels need a [levels] table and [[relations]]; give both")
    options = {name: _level(name, table) for name, table in tables.items()}
    links: dict[Relation, NamedPaths] = {}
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
    if (
        sum(bool(keys.get(kind)) for kind in LEVEL_KINDS) != 1
        or len(keys.keys() & LEVEL_KINDS) != 1
    ):
        raise config_error(within, f"give one of {', '.join(LEVEL_KINDS)}")
    return options_in(keys, within)


def _relation(
    entry: dict[str, Any], levels: Mapping[str, Mapping[str, Any]], within: str
) -> tuple[Relation, NamedPaths]:
    check_keys(entry, _RELATION_KEYS, within)
    given = {"required": "both"} | options_in(entry, within)
    for key, choices in (
        ("source", levels),
        ("target", levels),
        ("required", get_args(RequiredSide)),
    ):
        if given.get(key) not in choices:
            found = f", not {quoted(given[key])}" if key in given else ""
            raise config_error(within, f"{key} must be one of {', '.join(choices)}{found}")
    if "commits" in levels[given["source"]]:
        raise config_error(within, "commits can only be targets; swap source and target")
    if "issues" in levels[given["target"]]:
        raise config_error(within, "issues can only be sources; give their export as documents")
    required = cast(RequiredSide, given["required"])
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

DECISIONS_FILE = Path(".tracemend/decisions.jsonl")


def default_decisions_file(config_file: Path) -> Path:
    """A clone has one file, wherever in it a command runs, unless a folder has its own config."""
    if config_file.is_file():
        return config_file.parent / DECISIONS_FILE
    for folder in folders_up_to_clone_root():
        if any((folder / mark).exists() for mark in (DECISIONS_FILE, CONFIG_FILE, ".git")):
            return folder / DECISIONS_FILE
    return DECISIONS_FILE


def require_decisions_file(given: InputOptions) -> None:
    """For a verb whose result others rely on, and which would count rejected links as true.

    The config's file may be absent: every verb goes by that name, so a slip in it loses nothing.
    """
    if (named := given.get("decisions")) and not Path(named).expanduser().exists():
        raise InputError(
            f"{named}: no such decisions file; correct the path, or create it empty if nothing "
            "has been decided yet"
        )


def fill_from_clone(options: InputOptions) -> InputOptions:
    """Without targets, the commits of this clone. Without sources, the issues of its remote."""
    if options.get("sources") or options.get("targets"):
        return options
    options = options.copy()
    if not options.get("commits") and (folders := folders_up_to_clone_root()):
        for folder in folders[1:]:
            if (folder / CONFIG_FILE).is_file() and not options.get("issues"):
                raise InputError(
                    f"input is missing; run this in {folder}, which has a {CONFIG_FILE}"
                )
        options["commits"] = folders[-1]
    if not options.get("issues"):
        from tracemend.readers.remote.addresses import address_from_clone

        clones = [(name, Path(place)) for name, place in parse_named_paths(options.get("commits"))]
        options["issues"] = [
            join_name(name, address)
            for name, clone in clones
            if clone.is_dir() and (address := address_from_clone(clone))
        ]
    return options
