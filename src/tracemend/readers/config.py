"""Find and read `tracemend.toml`, and fill in the options that a caller left out.

The sections `[levels]` and `[[relations]]` are parsed in `readers.levels`, and `[check]` in
`audit.policy`.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from tracemend.core.errors import InputError
from tracemend.core.options import INPUT_OPTIONS, PATH_OPTIONS, InputOptions, dashed
from tracemend.readers.files import guard_parsing, read_toml
from tracemend.readers.git.repository import find_work_tree
from tracemend.readers.input import join_name, parse_named_paths, split_name
from tracemend.readers.project import SOURCE_OPTIONS, TARGET_OPTIONS
from tracemend.readers.remote.sync import is_address

CONFIG_FILE = Path("tracemend.toml")

_DECISIONS_FILE = Path(".tracemend/decisions.jsonl")
_SECTIONS = ("levels", "relations", "check")
# Those of the options, of a level and of [check].
_PATH_KEYS = {*map(dashed, PATH_OPTIONS), "documents", "results"}


def find_config_file(given: InputOptions) -> Path:
    """Return the nearest config up to the clone's root, or else the path that one here would have.

    If `given` names a side, only this folder is searched: the command may be about another
    project, whose links and limits differ.
    """
    if CONFIG_FILE.is_file() or any(map(given.get, (*SOURCE_OPTIONS, *TARGET_OPTIONS))):
        return CONFIG_FILE
    candidates = (folder / CONFIG_FILE for folder in _folders_up_to_clone_root())
    above = next(filter(Path.is_file, candidates), None)
    # Git ignores a `.git` that another user has put into a shared folder such as /tmp.
    return above if above and find_work_tree(Path()) else CONFIG_FILE


def read_config(path: Path) -> dict[str, Any]:
    """Read a config and check its options. Its paths are made relative to the working directory.

    The result is empty if there is no such file.
    """
    if not path.is_file():
        return {}
    from tracemend.readers.validation import ANYTHING, schema_for_option, validate_table

    schemas = {dashed(name): schema_for_option(spec) for name, spec in INPUT_OPTIONS.items()}
    schemas |= dict.fromkeys(_SECTIONS, ANYTHING)
    table = read_toml(path, "correct it, with / in paths")
    config = validate_table(table, schemas, config_place())
    with guard_parsing(path):
        return config if path == CONFIG_FILE else _anchor_config(config, path.parent)


def merge_options(given: InputOptions, config: Mapping[str, Any]) -> InputOptions:
    """Complete the given options from the config. A side that is given replaces the config's."""
    stored = {name: config[dashed(name)] for name in INPUT_OPTIONS if dashed(name) in config}
    chosen = {name: value for name, value in given.items() if value is not None}
    replaced: set[str] = set()
    if chosen.keys() & SOURCE_OPTIONS:
        replaced.update(SOURCE_OPTIONS)
    if chosen.keys() & TARGET_OPTIONS:
        replaced.update(TARGET_OPTIONS, ["range"])
    return cast(InputOptions, {name: stored[name] for name in stored.keys() - replaced} | chosen)


def fill_from_clone(options: InputOptions) -> InputOptions:
    """Default the targets to the commits of this clone, and the sources to its remote's issues."""
    if options.get("sources") or options.get("targets"):
        return options
    options = options.copy()
    if not options.get("commits") and (folders := _folders_up_to_clone_root()):
        for folder in folders[1:]:
            if (folder / CONFIG_FILE).is_file() and not options.get("issues"):
                raise InputError(
                    f"input is missing; run this in {folder}, which has a {CONFIG_FILE}"
                )
        options["commits"] = folders[-1]
    if not options.get("issues"):
        from tracemend.readers.remote.addresses import address_from_clone

        clones = [(name, Path(path)) for name, path in parse_named_paths(options.get("commits"))]
        options["issues"] = [
            join_name(name, address)
            for name, clone in clones
            if clone.is_dir() and (address := address_from_clone(clone))
        ]
    return options


def default_decisions_file(config_file: Path) -> Path:
    """Return the decisions file for a run that names none.

    A clone has one such file, wherever in it a command runs, unless a folder has its own config.
    """
    if config_file.is_file():
        return config_file.parent / _DECISIONS_FILE
    for folder in _folders_up_to_clone_root():
        if any((folder / mark).exists() for mark in (_DECISIONS_FILE, CONFIG_FILE, ".git")):
            return folder / _DECISIONS_FILE
    return _DECISIONS_FILE


def require_decisions_file(given: InputOptions) -> None:
    """Refuse a `decisions` option that names no file, since rejected links would count as true.

    A file named in the config may be absent: every verb uses that name, so a typo loses nothing.
    """
    if (named := given.get("decisions")) and not Path(named).expanduser().exists():
        raise InputError(
            f"{named}: no such decisions file; correct the path, or create it empty if nothing "
            "has been decided yet"
        )


def config_place(within: str = "") -> str:
    """Name the config, or a part of it such as `[check]`, for the start of a message."""
    return f"{CONFIG_FILE}, {within}" if within else str(CONFIG_FILE)


def config_error(within: str, problem: str) -> InputError:
    return InputError(f"{config_place(within)}: {problem}")


def _folders_up_to_clone_root() -> list[Path]:
    """List the folders from here to the clone's root as relative paths, or none outside a clone."""
    here = Path.cwd()
    folders = [Path(os.path.relpath(folder)) for folder in (here, *here.parents)]
    roots = [index for index, folder in enumerate(folders) if (folder / ".git").exists()]
    return folders[: roots[0] + 1] if roots else []


def _anchor_config(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Put `folder` before each relative path. A malformed section is left for its parser."""
    config = dict(_anchor_table(config, folder))
    if isinstance(levels := config.get("levels"), dict):
        config["levels"] = {
            name: _anchor_table(level, folder)
            if isinstance(level, dict)
            else _anchor_paths(level, folder)
            for name, level in levels.items()
        }
    if isinstance(relations := config.get("relations"), list):
        config["relations"] = [_anchor_table(relation, folder) for relation in relations]
    if "check" in config:
        config["check"] = _anchor_table(config["check"], folder)
    return config


def _anchor_table(table: Any, folder: Path) -> Any:
    if not isinstance(table, dict):
        return table
    return {
        key: _anchor_paths(value, folder) if dashed(key) in _PATH_KEYS else value
        for key, value in table.items()
    }


def _anchor_paths(paths: Any, folder: Path) -> Any:
    match paths:
        case list():
            return [_anchor_paths(path, folder) for path in paths]
        case dict():
            return {name: _anchor_paths(path, folder) for name, path in paths.items()}
        case str() if paths.strip():
            name, path = split_name(paths, folder)
            if not (is_address(path) or "://" in path or path.startswith("~")):
                path = os.fspath(folder / path)
            return join_name(name, path)
    return paths
