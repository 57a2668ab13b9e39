"""Libraries that the base install leaves out."""

from importlib import import_module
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
            f"this needs the extra {extra!r}; in tracemend's folder, run: pip install '.[{extra}]'"
        ) from None
