"""Read and write saved models, and keep model downloads off the network when asked.

A saved model is a safetensors file, with a JSON description under the key `tracemend`.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tracemend.core import limits
from tracemend.core.errors import InputError, import_optional
from tracemend.core.files import atomic_write

NEWEST_FORMAT = 2  # only deep models need it, so the others are still saved as format 1


def is_saved_model(path: Path) -> bool:
    """Tell whether a file starts as safetensors do: with the length of a JSON object, then `{`."""
    with path.open("rb") as file:
        return file.read(9)[7:] == b"\0{"


def saved_model_name(path: Path) -> str:
    with open_saved_model(path) as (about, _):
        return str(about["model"])


@contextmanager
def open_saved_model(path: Path) -> Iterator[tuple[dict[str, Any], Any]]:
    """Yield the description and the open file. A key that either lacks is reported as damage."""
    if path.is_file():
        limits.MODEL.check(path, path.stat().st_size)
    try:
        with safe_open(path, "numpy") as file:
            about = json.loads((file.metadata() or {})["tracemend"])
            if about["format"] <= NEWEST_FORMAT:
                yield about, file
                return
    except (OSError, SafetensorError, KeyError, RecursionError, TypeError, ValueError):
        raise InputError(f"{path}: not a tracemend model, or damaged; save it again") from None
    raise InputError(f"{path}: saved in the newer format {about['format']}; upgrade tracemend")


def save_model(path: Path, about: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
    """Write the arrays and their description atomically."""
    try:
        with atomic_write(path) as file:
            file.write(save(arrays, {"tracemend": json.dumps({"format": 1} | about)}))
    except OSError as error:
        raise InputError(
            f"{path}: cannot be saved ({error.strerror}); choose another place"
        ) from None


@contextmanager
def hub_offline(offline: bool) -> Iterator[None]:
    """Keep Hugging Face's libraries off the network, if `offline`.

    Told only to use local files, they would still ask their server for settings of their own.
    """
    constants = import_optional("huggingface_hub.constants")
    before = constants.HF_HUB_OFFLINE
    constants.HF_HUB_OFFLINE = before or offline
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = before
