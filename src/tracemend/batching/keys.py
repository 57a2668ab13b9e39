"""The keys that a project may have, which are `link`'s options, and the values that they take."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any, get_args, get_type_hints

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Inputs, Learning, Representation, Settings

_HINTS: dict[str, Any] = {
    **get_type_hints(Inputs),
    **get_type_hints(Settings),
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


def suggestion(word: str, known: Collection[str]) -> str | None:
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
    return suggestion(key, [*_OPTIONS, *also]) or "use the options of `tracemend link`"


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
