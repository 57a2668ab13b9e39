"""Find the missing links between issues, commits, requirements, tests and code.

Each command is a function of the same name; start with `init` or `link`. All but `init` and `batch`
take these input options as keywords, and `tracemend.toml` supplies those that are left out:

- What to read: `issues` or `sources`; `commits` or `targets`; `links`; `decisions`.
- Which part of it: `range`, `all_branches`, `include`, `exclude`, `between`.
- How to read it: `date_order`, `split`, `unit`, `encoding`, `column`, `offline`.

A polars or pandas data frame can stand in the place of a file of issues, commits, documents or
links. `tracemend.core.options.InputOptions` describes each option, as does "Input options" in the
manual. The examples run in the repository that `examples/make_shop.py` makes.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tracemend.core.errors import InputError
from tracemend.core.options import Learning, Representation

if TYPE_CHECKING:
    from tracemend.api.batch import Batch, batch
    from tracemend.api.check import Audit, check
    from tracemend.api.decide import Decided, accept, reject, waive, withdraw
    from tracemend.api.evaluate import Evaluation, evaluate
    from tracemend.api.explain import Explanation, explain
    from tracemend.api.export import Export, export
    from tracemend.api.hook import Hint, hook
    from tracemend.api.init import Setup, init
    from tracemend.api.inspect import Inspection, inspect
    from tracemend.api.link import Links, link
    from tracemend.api.review import review
    from tracemend.api.train import Training, train

__all__ = [
    "Audit",
    "Batch",
    "Decided",
    "Evaluation",
    "Explanation",
    "Export",
    "Hint",
    "InputError",
    "Inspection",
    "Learning",
    "Links",
    "Representation",
    "Setup",
    "Training",
    "accept",
    "batch",
    "check",
    "evaluate",
    "explain",
    "export",
    "hook",
    "init",
    "inspect",
    "link",
    "reject",
    "review",
    "train",
    "waive",
    "withdraw",
]

# Imported on first use, so that the command line starts without numpy and polars.
_MODULES = {
    "batch": ("Batch", "batch"),
    "check": ("Audit", "check"),
    "decide": ("Decided", "accept", "reject", "waive", "withdraw"),
    "evaluate": ("Evaluation", "evaluate"),
    "explain": ("Explanation", "explain"),
    "export": ("Export", "export"),
    "hook": ("Hint", "hook"),
    "init": ("Setup", "init"),
    "inspect": ("Inspection", "inspect"),
    "link": ("Links", "link"),
    "review": ("review",),
    "train": ("Training", "train"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"tracemend.api.{module}"), name)
        raise AttributeError(f"module 'tracemend' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
