"""The one error that users are meant to see."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class InputError(ValueError):
    """Input that cannot be used. The message is one line: the file, the place and the remedy."""


def quoted(value: object, limit: int = 60) -> str:
    """A user's value, made safe and short enough for a one-line message."""
    text = str(value)
    return repr(text if len(text) <= limit else text[: limit - 1] + "…")


def printable(text: str) -> str:
    """One line, without the control codes with which text could take over a terminal."""
    return _CONTROL.sub(" ", text)
