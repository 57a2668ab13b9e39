"""The one error that users are meant to see, and helpers for its messages."""

import re
import shlex
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

# The libraries that the base install leaves out, and the extra that installs each.
_EXTRAS = {
    "gensim": "vectors",
    "ot": "vectors",
    "sentencepiece": "vectors",
    "huggingface_hub": "embeddings",
    "onnx": "embeddings",
    "onnxruntime": "embeddings",
    "psutil": "deep",
    "torch": "deep",
    "transformers": "deep",
    "distributed": "cluster",
    "faiss": "propagation",
    "starlette": "review",
    "uvicorn": "review",
}


class InputError(ValueError):
    """Input that cannot be used. The message is one line: the file, the place and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """Have IPython and Jupyter show that line alone, as a traceback would only bury it."""
        return [f"InputError: {self}"]


class EmptyInputError(InputError):
    """An input holds nothing to read, which is normal for an earlier revision of it."""


def quoted(value: object, limit: int = 60) -> str:
    """Quote a user's value, made safe and short enough for a one-line message."""
    text = str(value)
    return repr(text if len(text) <= limit else text[: limit - 1] + "…")


def printable(text: str) -> str:
    """Replace line breaks and control codes, which could take over a terminal, by spaces."""
    return _CONTROL.sub(" ", text)


def import_optional(module: str) -> Any:
    """Import a module of an extra, or raise an `InputError` that says how to install it."""
    extra = _EXTRAS[module.partition(".")[0]]
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise InputError(
            f"this needs the extra {extra!r}; run: {_install_command(extra)}"
        ) from None


def _install_command(extra: str) -> str:
    """Return a command that installs an extra's libraries by their names.

    It cannot name tracemend, which is on no index and whose wheel or clone may be gone.
    """
    from importlib.metadata import requires  # slow to import

    parts = (line.replace('"', "'").partition(";") for line in requires("tracemend") or [])
    libraries = [name.strip() for name, _, marker in parts if f"extra == '{extra}'" in marker]
    if find_spec("pip"):
        return _join_command([sys.executable, "-m", "pip", "install", *libraries])
    return _join_command(["uv", "pip", "install", "--python", sys.executable, *libraries])


def _join_command(words: list[str]) -> str:
    """Quote a command for the shell. Windows' command prompt knows only double quotes."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(f'"{word}"' if re.search(r"[\s<>,&^]", word) else word for word in words)
