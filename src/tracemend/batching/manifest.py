"""Read `projects.toml`. All that is wrong with the file itself is found before any work starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tracemend.batching import urls
from tracemend.batching.keys import options_of, suggestion
from tracemend.batching.projects import MODEL_FILES, Project, Source
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import DateOrder, Split, require_choice
from tracemend.models.catalogue import DEEP_MODELS
from tracemend.models.similarity.techniques import TECHNIQUES
from tracemend.read.inputs import SOURCES, TARGETS
from tracemend.read.parts import listed, named_places, split_name
from tracemend.read.services.addresses import parse_address
from tracemend.read.services.remotes import address_at, address_of
from tracemend.read.services.sync import is_address
from tracemend.read.toml_values import read_toml

_MODELS = ("evidence", *DEEP_MODELS, *TECHNIQUES, "sentence-encoder")


def read_projects(file: Path) -> list[Project]:
    top = read_toml(file, "correct it, with text in quotes and / in paths")
    with _within(str(file)):
        if not isinstance(defaults := top.get("defaults", {}), dict):
            raise InputError("defaults must be one table; write [defaults]")
        shared = options_of(top, also=("projects", "defaults"))
        entries = _entries(top.get("projects"))
    with _within(f"{file}, [defaults]"):
        shared |= options_of(defaults)
    if not entries:
        raise InputError(
            f"{file}: it lists no project; add [projects.NAME] with issues and commits"
        )
    projects: dict[str, Project] = {}
    for number, (name, table) in enumerate(entries, 1):
        with _within(f"{file}, project {quoted(name) if name else number}"):
            if not isinstance(name, str | None):
                raise InputError("name must be text in quotes")
            project = _project(name, shared | options_of(table, ["name"]), file.absolute().parent)
            if projects.setdefault(project.name, project) is not project:
                raise InputError(
                    f"an earlier one is called {quoted(project.name)} too; "
                    "remove one, or give each a name of its own"
                )
    return list(projects.values())


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {str(error).removeprefix('--')}") from None


def _entries(projects: object) -> list[tuple[Any, dict[str, Any]]]:
    """Each project's name, if it has one, and its table. A bare string is its repository."""
    if not isinstance(projects, dict | list | None):
        raise InputError("projects must be a list of repositories, or tables like [projects.NAME]")
    if isinstance(projects, dict) and isinstance(projects.get("commits"), str):
        raise InputError("[projects] lacks a name; write [projects.NAME], or [[projects]]")
    named = projects.items() if isinstance(projects, dict) else ((None, p) for p in projects or ())
    tables = ((name, p if isinstance(p, dict) else {"commits": p}) for name, p in named)
    return [(table.get("name", name), table) for name, table in tables]


def _project(name: str | None, options: dict[str, Any], folder: Path) -> Project:
    revisions = dict(named_places(options.pop("revision", [])))
    sources = [
        _source(option, *split_name(place, folder), folder, revisions)
        for option in (*TARGETS, *SOURCES, "links", "decisions")
        for place in listed(options.pop(option, []))
    ]
    if stray := revisions.keys() - {key for s in sources if s.revision for key in (s.name, None)}:
        which = f" named {quoted(stray_name)}" if (stray_name := stray.pop()) else ""
        raise InputError(
            f"revision is for a URL, and commits has none{which}; "
            "check the revision out in your clone, or give the clone as a file:// URL"
        )
    given = {source.option for source in sources}
    if len(given.intersection(TARGETS)) != 1:
        raise InputError("give either commits or targets")
    if given.isdisjoint(SOURCES):
        sources += _trackers_of(sources)
    for option in MODEL_FILES:
        if option in options and _is_path(option, options[option], folder):
            sources.append(_on_disk(option, None, options.pop(option), folder))
    project = Project(name or _name_of(sources[0]), tuple(sources), options)
    project.settings(), project.representation()  # they check themselves
    for key, choices in (("date-order", DateOrder), ("split", Split)):
        if value := options.get(key.replace("-", "_")):
            require_choice(key, value, choices)
    return project


def _source(
    option: str, name: str | None, place: str, folder: Path, revisions: dict[str | None, str]
) -> Source:
    if option == "issues" and is_address(place):
        parse_address(place)
        return Source(option, name, "tracker", place, location="")
    if option == "commits" and urls.is_url(place):
        revision = revisions.get(name, revisions.get(None))
        return Source(option, name, "url", urls.without_credentials(place), place, revision)
    if "://" in place:
        remedy = "put github:, gitlab: or jira: before it" if option == "issues" else "give a path"
        raise InputError(f"{option} cannot be a bare URL; {remedy}")
    return _on_disk(option, name, place, folder)


def _on_disk(option: str, name: str | None, place: str, folder: Path) -> Source:
    return Source(option, name, "path", place, str(folder / os.path.expanduser(place)))  # noqa: PTH111


def _trackers_of(sources: list[Source]) -> list[Source]:
    """As `link` does, take the issues from where the repositories are hosted."""
    found = []
    for source in (source for source in sources if source.option == "commits"):
        is_url = source.kind == "url"
        if not is_url and not os.path.lexists(source.location):
            raise InputError(f"{source.location}: no such folder; give a clone, or a whole URL")
        if address := address_at(source.place) if is_url else address_of(Path(source.location)):
            found.append(Source("issues", source.name, "tracker", address, location=""))
    if not found:
        raise InputError("give issues or sources, as it has no repository on GitHub or GitLab")
    return found


def _is_path(option: str, value: str, folder: Path) -> bool:
    if option == "model" and value in _MODELS:
        return False
    if option == "vectors" or value.startswith((".", "/", "~")) or os.path.lexists(folder / value):
        return True
    if option == "model" and not Path(value).suffix:
        advice = suggestion(value, _MODELS) or f"use {', '.join(_MODELS)}, or a saved model"
        raise InputError(f"unknown model {quoted(value)}; {advice}")
    return option == "model"


def _name_of(source: Source) -> str:
    """`owner/repo` for a URL, and a path as it is written."""
    return urls.path_of(source.place) if source.kind == "url" else source.place
