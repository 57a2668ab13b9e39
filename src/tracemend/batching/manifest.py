"""Read `projects.toml`. All that is wrong with the file itself is found before any work starts."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, cast

from tracemend.batching import urls
from tracemend.core.errors import InputError, quoted
from tracemend.core.model_names import ALL_MODELS, DEFAULT_MODEL
from tracemend.core.options import (
    INPUT_OPTIONS,
    PATH_OPTIONS,
    InputOptions,
    Learning,
    LinkSettings,
    Representation,
    dashed,
)
from tracemend.readers.files import read_toml
from tracemend.readers.input import as_sequence, join_name, parse_named_paths, split_name
from tracemend.readers.project import SOURCE_OPTIONS, TARGET_OPTIONS
from tracemend.readers.remote.addresses import address_from_clone, address_from_url, parse_address
from tracemend.readers.remote.sync import is_address

LocationKind: TypeAlias = Literal["path", "url", "tracker"]

MODEL_FILE_OPTIONS = ("model", "vectors", "encoder", "code_encoder")  # each may also be a name

_REPEATABLE = {"revision", *(name for name, spec in INPUT_OPTIONS.items() if spec.repeatable)}
_COMMAND_OPTIONS = ("out", "workers", "scheduler", "sample")
_SYNONYMS = {
    **dict.fromkeys(("repo", "repos", "repository", "url", "git", "clone"), "commits"),
    **dict.fromkeys(("rev", "ref", "branch", "tag", "sha"), "revision"),
    **dict.fromkeys(("tracker", "jira", "github"), "issues"),
}


@dataclass(frozen=True)
class ProjectInput:
    """A file, a folder, a repository or a live tracker that a project reads."""

    option: str
    name: str | None
    kind: LocationKind
    place: str  # as it may be shown: a URL has lost its credentials
    location: str  # an absolute path, a whole URL, or the path of a tracker's snapshot
    revision: str | None = None  # the one asked of a URL


@dataclass(frozen=True)
class BatchProject:
    """One project of a batch, in plain values that can be sent to another process."""

    name: str
    sources: tuple[ProjectInput, ...]  # all that it reads, on either side
    options: Mapping[str, Any]  # the other options of `link`, under their names in Python

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> Self:
        """Rebuild a project from the result of `asdict`."""
        sources = tuple(ProjectInput(**source) for source in plain["sources"])
        return cls(name=plain["name"], sources=sources, options=plain["options"])

    def input_options(self) -> InputOptions:
        """Return the input options. Every source must be on disk by now."""
        inputs = {name: value for name, value in self.options.items() if name in INPUT_OPTIONS}
        for source in self.sources:
            if source.option in _REPEATABLE:
                inputs.setdefault(source.option, []).append(join_name(source.name, source.location))
            elif source.option in INPUT_OPTIONS:
                inputs[source.option] = source.location
        return cast(InputOptions, inputs)

    def path(self, option: str) -> Path | None:
        """Return the first path given for an option."""
        return next((Path(s.location) for s in self.sources if s.option == option), None)

    def first_missing_input(self) -> ProjectInput | None:
        """Return the first of its paths that this machine lacks."""
        paths = (source for source in self.sources if source.kind == "path")
        return next((source for source in paths if not os.path.lexists(source.location)), None)

    def model(self) -> str | Path:
        return self.path("model") or str(self.options.get("model", DEFAULT_MODEL))

    def settings(self) -> LinkSettings:
        learning = Learning(**self._values_for(Learning))
        return LinkSettings(**self._values_for(LinkSettings), learning=learning)

    def representation(self) -> Representation:
        return Representation(**self._values_for(Representation))

    def _values_for(self, record: Any) -> dict[str, Any]:
        given = {**self.options, **{source.option: source.location for source in self.sources}}
        return {field.name: given[field.name] for field in fields(record) if field.name in given}


def read_manifest(file: Path) -> list[BatchProject]:
    """Read and check the projects, each with the shared options filled in."""
    top = read_toml(file, "correct it, with text in quotes and / in paths")
    if not isinstance(defaults := top.get("defaults", {}), dict):
        raise InputError(f"{file}: defaults must be one table; write [defaults]")
    shared = _parse_options(top, str(file), other_keys=("projects", "defaults"))
    with _errors_at(str(file)):
        entries = _list_entries(top.get("projects"))
    shared |= _parse_options(defaults, f"{file}, [defaults]")
    if not entries:
        raise InputError(
            f"{file}: it lists no project; add [projects.NAME] with issues and commits"
        )
    projects: dict[str, BatchProject] = {}
    for number, (name, table) in enumerate(entries, 1):
        place = f"{file}, project {quoted(name) if name else number}"
        if not isinstance(name, str | None):
            raise InputError(f"{place}: name must be text in quotes")
        options = shared | _parse_options(table, place, other_keys=["name"])
        with _errors_at(place):
            project = _build_project(name, options, file.absolute().parent)
        if projects.setdefault(project.name, project) is not project:
            raise InputError(
                f"{place}: an earlier one is called {quoted(project.name)} too; "
                "remove one, or give each a name of its own"
            )
    return list(projects.values())


def _parse_options(
    table: Mapping[str, Any], place: str, other_keys: Collection[str] = ()
) -> dict[str, Any]:
    """Check a table, and return its options, less `other_keys`, under their names in Python.

    No value is quoted in a message, as it may be a URL with a password.
    """
    from tracemend.readers.validation import ANYTHING, validate_table

    schemas = _option_schemas() | dict.fromkeys(other_keys, ANYTHING)
    checked = validate_table(
        table,
        schemas,
        place,
        quote_values=False,
        advise=lambda key, value: _advise_on_key(key, value, schemas),
    )
    options = {}
    for key, value in checked.items():
        if key not in other_keys:
            name = "unlabelled_weight" if key == "lambda" else key.replace("-", "_")
            options[name] = _as_repeated_option(value) if name in _REPEATABLE else value
    return options


def _option_schemas() -> dict[str, Any]:
    """Return the schema of each key of a project: `revision`, and the options of `link`."""
    from tracemend.readers import validation

    schemas = {"model": validation.STRING, "revision": validation.NAMED_STRINGS}
    for name, spec in INPUT_OPTIONS.items():
        if spec.in_batch:
            schemas[dashed(name)] = validation.schema_for_option(spec)
    for field in (*fields(LinkSettings), *fields(Learning), *fields(Representation)):
        if field.type is not Learning:
            key = "lambda" if field.name == "unlabelled_weight" else dashed(field.name)
            schemas[key] = validation.schema_for_type(field.type)
    return schemas


def _as_repeated_option(value: str | list[str] | dict[str, str]) -> list[str]:
    """Write a string, a list or a table as a list of `[NAME=]VALUE`."""
    if isinstance(value, dict):
        return [join_name(name, item.strip()) for name, item in value.items()]
    return [item.strip() for item in as_sequence(value)]


def _advise_on_key(key: str, value: object, known: Collection[str]) -> str:
    if key in _COMMAND_OPTIONS:
        return f"give it to the command, as --{key}"
    if key == "projects":
        return "move it above the first [table]"
    if key in _SYNONYMS:
        return f"did you mean {_SYNONYMS[key]}?"
    if isinstance(value, dict) and "commits" in value:
        return 'a project is [projects.NAME], or with a dot in its name [projects."NA.ME"]'
    return _suggest_spelling(key, known) or "use the options of `tracemend link`"


def _suggest_spelling(word: str, known: Collection[str]) -> str | None:
    close = get_close_matches(word.lower(), known, n=1, cutoff=0.7)
    return f"did you mean {close[0]}?" if close else None


@contextmanager
def _errors_at(place: str) -> Iterator[None]:
    """Start the message of an InputError with `place`, and spell an option in it as a key."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {str(error).removeprefix('--')}") from None


def _list_entries(projects: object) -> list[tuple[Any, dict[str, Any]]]:
    """List each project's name, if it has one, and its table. A bare string is its repository."""
    if not isinstance(projects, dict | list | None):
        raise InputError("projects must be a list of repositories, or tables like [projects.NAME]")
    if isinstance(projects, dict) and isinstance(projects.get("commits"), str):
        raise InputError("[projects] lacks a name; write [projects.NAME], or [[projects]]")
    named = projects.items() if isinstance(projects, dict) else ((None, p) for p in projects or ())
    tables = ((name, p if isinstance(p, dict) else {"commits": p}) for name, p in named)
    return [(table.get("name", name), table) for name, table in tables]


def _build_project(name: str | None, options: dict[str, Any], folder: Path) -> BatchProject:
    """Move the options that name files, URLs or trackers into the sources of a project."""
    revisions = dict(parse_named_paths(options.pop("revision", [])))
    # The targets come first, since a project without a name is called after them.
    sources = [
        _parse_source(option, value, folder, revisions)
        for option in (*TARGET_OPTIONS, *SOURCE_OPTIONS, *PATH_OPTIONS)
        for value in as_sequence(options.pop(option, []))
    ]
    if stray := revisions.keys() - {key for s in sources if s.revision for key in (s.name, None)}:
        which = f" named {quoted(stray_name)}" if (stray_name := stray.pop()) else ""
        raise InputError(
            f"revision is for a URL, and commits has none{which}; "
            "check the revision out in your clone, or give the clone as a file:// URL"
        )
    given = {source.option for source in sources}
    if len(given.intersection(TARGET_OPTIONS)) != 1:
        raise InputError("give either commits or targets")
    if given.isdisjoint(SOURCE_OPTIONS):
        sources += _find_trackers(sources)
    for option in MODEL_FILE_OPTIONS:
        if option in options and _names_a_file(option, options[option], folder):
            sources.append(_path_source(option, None, options.pop(option), folder))
    if not name:  # `owner/repo` for a URL, and a path as it is written
        first = sources[0]
        name = urls.repository_path(first.place) if first.kind == "url" else first.place
    project = BatchProject(name=name, sources=tuple(sources), options=options)
    project.settings()  # these two refuse values that are out of range
    project.representation()
    return project


def _parse_source(
    option: str, value: str, folder: Path, revisions: dict[str | None, str]
) -> ProjectInput:
    name, place = split_name(value, folder)
    if option == "issues" and is_address(place):
        parse_address(place)  # refuses a malformed one
        return _tracker_source(name, place)
    if option == "commits" and urls.is_url(place):
        return ProjectInput(
            option=option,
            name=name,
            kind="url",
            place=urls.strip_credentials(place),
            location=place,
            revision=revisions.get(name, revisions.get(None)),
        )
    if "://" in place:
        remedy = "put github:, gitlab: or jira: before it" if option == "issues" else "give a path"
        raise InputError(f"{option} cannot be a bare URL; {remedy}")
    return _path_source(option, name, place, folder)


def _path_source(option: str, name: str | None, path: str, folder: Path) -> ProjectInput:
    location = str(folder / os.path.expanduser(path))  # noqa: PTH111
    return ProjectInput(option=option, name=name, kind="path", place=path, location=location)


def _tracker_source(name: str | None, address: str) -> ProjectInput:
    return ProjectInput(option="issues", name=name, kind="tracker", place=address, location="")


def _find_trackers(sources: list[ProjectInput]) -> list[ProjectInput]:
    """Take the issues from where the repositories are hosted, as `link` does."""
    trackers = []
    for source in (source for source in sources if source.option == "commits"):
        if source.kind == "url":
            address = address_from_url(source.place)
        elif os.path.lexists(source.location):
            address = address_from_clone(Path(source.location))
        else:
            raise InputError(f"{source.location}: no such folder; give a clone, or a whole URL")
        if address:
            trackers.append(_tracker_source(source.name, address))
    if not trackers:
        raise InputError("give issues or sources, as it has no repository on GitHub or GitLab")
    return trackers


def _names_a_file(option: str, value: str, folder: Path) -> bool:
    """Tell a file or folder from the name of a model or an encoder, and refuse an unknown model."""
    if option == "model" and value in ALL_MODELS:
        return False
    if option == "vectors" or value.startswith((".", "/", "~")) or os.path.lexists(folder / value):
        return True
    if option == "model" and not Path(value).suffix:
        all_choices = f"use {', '.join(ALL_MODELS)}, or a saved model"
        advice = _suggest_spelling(value, ALL_MODELS) or all_choices
        raise InputError(f"unknown model {quoted(value)}; {advice}")
    return option == "model"
