"""Find the missing links between issues, commits, requirements, tests and code."""

from importlib import import_module
from typing import TYPE_CHECKING

from tracemend.core.errors import InputError
from tracemend.core.options import Learning, Representation

if TYPE_CHECKING:
    from tracemend.api.inspect import Inspection, inspect
    from tracemend.api.link import Links, link
    from tracemend.api.train import Training, train

__all__ = [
    "InputError",
    "Inspection",
    "Learning",
    "Links",
    "Representation",
    "Training",
    "inspect",
    "link",
    "train",
]

# Imported on first use, so that the command line starts without numpy and polars.
_MODULES = {
    "link": "link",
    "Links": "link",
    "inspect": "inspect",
    "Inspection": "inspect",
    "train": "train",
    "Training": "train",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'tracemend' has no attribute {name!r}")
        return getattr(import_module(f"tracemend.api.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
