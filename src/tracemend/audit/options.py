"""What a user can choose. Nothing heavy is imported here, so that `--help` starts at once."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from tracemend.core.options import Place

Values: TypeAlias = str | Sequence[str] | None
Files: TypeAlias = Place | Sequence[Place] | None

CheckFormat: TypeAlias = Literal["text", "json", "junit"]
ExportFormat: TypeAlias = Literal[
    "matrix",
    "links",
    "trec-run",
    "trec-qrels",
    "pyszz",
    "git-notes",
    "reqif",
    "strictdoc",
    "doorstop",
    "sphinx-needs",
]
