"""Read `projects.toml`. All that is wrong with the file itself is found before any work starts."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, Self, cast, get_args, get_type_hints

from tracemend.batching import urls
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import (
    DateOrder,
    InputOptions,
    Learning,
    LinkSettings,
    Representation,
    Split,
    require_choice,
)
from tracemend.models.registry import DEEP_MODELS
from tracemend.models.similarity.techniques import TECHNIQUES
from tracemend.readers.files import read_toml
from tracemend.readers.input import as_sequence, parse_named_paths, split_name
from tracemend.readers.project import SOURCE_OPTIONS, TARGET_OPTIONS
from tracemend.readers.remote.addresses import address_from_clone, address_from_url, parse_address
from tracemend.readers.remote.sync import is_address

# MERGED:
# The keys that a project may have, which are `link`'s options, and the values that they take.

_HINTS: dict[str, Any] = {
    **get_type_hints(InputOptions),
    **get_type_hints(LinkSettings),
    **get_type_hints(Learning),
    **get_type_hints(Representation),
    "model": str,
}
del _HINTS["between"], _HINTS["learning"]  # a project has one pair of sides, and flat keys

_BY_NAME = ("issues", "commits", "sources", "targets", "range", "column", "revision")
_REPEATABLE = (*_BY_NAME, "links", "include", "exclude")
_OPTIONS = {
    "lambda" if option == "unlabelled_weight" else option.replace("_", "-"): option
    for option in (*_HINTS, "revision")
}
_SYNONYMS = {
    **dict.fromkeys(("repo", "repos", "repository", "url", "git", "clone"), "commits"),
    **dict.fromkeys(("rev", "ref", "branch", "tag", "sha"), "revision"),
    **dict.fromkeys(("tracker", "jira", "github"), "issues"),
}
_OF_THE_COMMAND = ("out", "workers", "scheduler", "sample")


def options_of(table: Mapping[str, Any], also: Collection[str] = ()) -> dict[str, Any]:
    """A table's options under their names in Python. The keys in `also` are passed over.

    A repeatable option becomes a list of `[NAME=]VALUE`. No value is quoted in a message, as it
    may be a URL with a password.
    """
    options = {}
    for key, value in table.items():
        if key in also:
            continue
        if (option := _OPTIONS.get(key.replace("_", "-"))) is None:
            raise InputError(f"unknown key {quoted(key)}; {_advice(key, value, also)}")
        checked = _repeated if option in _REPEATABLE else _single
        options[option] = checked(key, option, value)
    return options


def suggest_spelling(word: str, known: Collection[str]) -> str | None:
    close = get_close_matches(word.lower(), known, n=1, cutoff=0.7)
    return f"did you mean {close[0]}?" if close else None


def _advice(key: str, value: object, also: Collection[str]) -> str:
    if key in _OF_THE_COMMAND:
        return f"give it to the command, as --{key}"
    if key == "projects":
        return "move it above the first [table]"
    if key in _SYNONYMS:
        return f"did you mean {_SYNONYMS[key]}?"
    if isinstance(value, dict) and "commits" in value:
        return 'a project is [projects.NAME], or with a dot in its name [projects."NA.ME"]'
    return suggest_spelling(key, [*_OPTIONS, *also]) or "use the options of `tracemend link`"


def _repeated(key: str, option: str, value: Any) -> list[str]:
    is_named = isinstance(value, dict) and option in _BY_NAME
    items = value.values() if is_named else value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) and item.strip() and "\0" not in item for item in items):
        raise InputError(f"{key} must be text in quotes, or a list of such, and not empty")
    names = [f"{name}=" for name in value] if is_named else [""] * len(items)
    return [name + item.strip() for name, item in zip(names, items, strict=True)]


def _single(key: str, option: str, value: Any) -> Any:
    kinds = {_HINTS[option], *get_args(_HINTS[option])}
    if bool in kinds:
        fits, wanted = isinstance(value, bool), "true or false, without quotes"
    elif float in kinds:
        fits, wanted = type(value) in (int, float), "a number, without quotes"
    elif option == "top":
        fits, wanted = type(value) is int or value == "all", 'a whole number, or "all"'
    elif int in kinds:
        fits, wanted = type(value) is int, "a whole number, without quotes"
    else:
        fits, wanted = isinstance(value, str) and value != "", "text in quotes, and not empty"
    if not fits:
        raise InputError(f"{key} must be {wanted}")
    return value


# MERGED:
# One project of a batch, in plain values that can be sent to another process.

LocationKind = Literal["path", "url", "tracker"]

MODEL_FILE_OPTIONS = ("model", "vectors", "encoder", "code_encoder")  # each may also be a name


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
    name: str
    sources: tuple[ProjectInput, ...]
    options: Mapping[str, Any]  # those of `link` that name no source, under their names in Python

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> Self:
        """The reverse of `asdict`."""
        return cls(
            plain["name"], tuple(ProjectInput(**s) for s in plain["sources"]), plain["options"]
        )

    def input_options(self) -> InputOptions:
        """The input options, once every source is a path."""
        inputs = {
            key: self.options[key] for key in self.options.keys() & InputOptions.__annotations__
        }
        for source in self.sources:
            if source.option not in MODEL_FILE_OPTIONS:
                place = f"{source.name}={source.location}" if source.name else source.location
                inputs.setdefault(source.option, []).append(place)
        return cast(InputOptions, inputs)

    def path(self, option: str) -> Path | None:
        return next((Path(s.location) for s in self.sources if s.option == option), None)

    def first_missing_input(self) -> ProjectInput | None:
        """The first of its paths that this machine lacks."""
        paths = (source for source in self.sources if source.kind == "path")
        return next((source for source in paths if not os.path.lexists(source.location)), None)

    def model(self) -> str | Path:
        return self.path("model") or str(self.options.get("model", "evidence"))

    def settings(self) -> LinkSettings:
        return LinkSettings(
            **self._fields_of(LinkSettings), learning=Learning(**self._fields_of(Learning))
        )

    def representation(self) -> Representation:
        return Representation(**self._fields_of(Representation))

    def _fields_of(self, kind: Any) -> dict[str, Any]:
        given = {**self.options, **{source.option: source.location for source in self.sources}}
        return {field.name: given[field.name] for field in fields(kind) if field.name in given}


# MERGED:
# Read `projects.toml`. All that is wrong with the file itself is found before any work starts.

_MODELS = ("evidence", *DEEP_MODELS, *TECHNIQUES, "sentence-encoder")


def read_manifest(file: Path) -> list[BatchProject]:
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
    projects: dict[str, BatchProject] = {}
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


def _project(name: str | None, options: dict[str, Any], folder: Path) -> BatchProject:
    revisions = dict(parse_named_paths(options.pop("revision", [])))
    sources = [
        _source(option, *split_name(place, folder), folder, revisions)
        for option in (*TARGET_OPTIONS, *SOURCE_OPTIONS, "links", "decisions")
        for place in as_sequence(options.pop(option, []))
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
        sources += _trackers_of(sources)
    for option in MODEL_FILE_OPTIONS:
        if option in options and _is_path(option, options[option], folder):
            sources.append(_on_disk(option, None, options.pop(option), folder))
    project = BatchProject(name or _name_of(sources[0]), tuple(sources), options)
    project.settings(), project.representation()  # they check themselves
    for key, choices in (("date-order", DateOrder), ("split", Split)):
        if value := options.get(key.replace("-", "_")):
            require_choice(key, value, choices)
    return project


def _source(
    option: str, name: str | None, place: str, folder: Path, revisions: dict[str | None, str]
) -> ProjectInput:
    if option == "issues" and is_address(place):
        parse_address(place)
        return ProjectInput(option, name, "tracker", place, location="")
    if option == "commits" and urls.is_url(place):
        revision = revisions.get(name, revisions.get(None))
        return ProjectInput(option, name, "url", urls.strip_credentials(place), place, revision)
    if "://" in place:
        remedy = "put github:, gitlab: or jira: before it" if option == "issues" else "give a path"
        raise InputError(f"{option} cannot be a bare URL; {remedy}")
    return _on_disk(option, name, place, folder)


def _on_disk(option: str, name: str | None, place: str, folder: Path) -> ProjectInput:
    return ProjectInput(option, name, "path", place, str(folder / os.path.expanduser(place)))  # noqa: PTH111


def _trackers_of(sources: list[ProjectInput]) -> list[ProjectInput]:
    """As `link` does, take the issues from where the repositories are hosted."""
    found = []
    for source in (source for source in sources if source.option == "commits"):
        is_url = source.kind == "url"
        if not is_url and not os.path.lexists(source.location):
            raise InputError(f"{source.location}: no such folder; give a clone, or a whole URL")
        if (
            address := address_from_url(source.place)
            if is_url
            else address_from_clone(Path(source.location))
        ):
            found.append(ProjectInput("issues", source.name, "tracker", address, location=""))
    if not found:
        raise InputError("give issues or sources, as it has no repository on GitHub or GitLab")
    return found


def _is_path(option: str, value: str, folder: Path) -> bool:
    if option == "model" and value in _MODELS:
        return False
    if option == "vectors" or value.startswith((".", "/", "~")) or os.path.lexists(folder / value):
        return True
    if option == "model" and not Path(value).suffix:
        advice = suggest_spelling(value, _MODELS) or f"use {', '.join(_MODELS)}, or a saved model"
        raise InputError(f"unknown model {quoted(value)}; {advice}")
    return option == "model"


def _name_of(source: ProjectInput) -> str:
    """`owner/repo` for a URL, and a path as it is written."""
    return urls.repository_path(source.place) if source.kind == "url" else source.place
