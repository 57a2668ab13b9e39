"""What a user can choose. Nothing heavy is imported here, so that `--help` starts at once."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from tracemend.core.options import Place

Values: TypeAlias = str | Sequence[str] | None
Files: TypeAlias = Place | Sequence[Place] | None

# Of the guesses for an artifact without a link, how many are shown, and from what score.
MOST_LIKELY, LEAST_SCORE = 3, 0.05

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
