"""Libraries that the base install leaves out."""

import shlex
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from tracemend.core.errors import InputError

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
    "starlette": "review",
    "uvicorn": "review",
}


def optional(module: str) -> Any:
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
