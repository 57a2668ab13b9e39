"""The one error that users are meant to see."""

import re
import shlex
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

# MERGED:
# The one error that users are meant to see.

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


# MERGED:
# Libraries that the base install leaves out.

_EXTRAS = {
    "gensim": "vectors",
    "ot": "vectors",
    "sentencepiece": "vectors",
    "huggingface_hub": "embeddings",
    "onnxruntime": "embeddings",
    "psutil": "deep",
    "torch": "deep",
    "transformers": "deep",
    "distributed": "cluster",
    "faiss": "propagation",
    "starlette": "review",
    "uvicorn": "review",
}


def import_optional(module: str) -> Any:
    """The module, or an error that says how to install it."""
    extra = _EXTRAS[module.partition(".")[0]]
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise InputError(
            f"this needs the extra {extra!r}; run: {_install_command(extra)}"
        ) from None


def _install_command(extra: str) -> str:
    """It names the libraries, as tracemend is on no index and its wheel or clone may be gone."""
    from importlib.metadata import requires  # slow to import

    parts = (line.replace('"', "'").partition(";") for line in requires("tracemend") or [])
    libraries = [name.strip() for name, _, marker in parts if f"extra == '{extra}'" in marker]
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *libraries])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *libraries])
