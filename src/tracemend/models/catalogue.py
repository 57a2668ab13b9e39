"""Models by name or file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Place
from tracemend.models.evidence.model import EvidenceModel
from tracemend.models.evidence.weights import Weights
from tracemend.models.project import Project
from tracemend.models.protocol import Model

SHIPPED = Path(__file__).parent / "evidence" / "history.safetensors"


def find_model(name: Place) -> Callable[[Project], Model]:
    """Load a model now, so that a wrong name fails early, and bind it to a project later."""
    path = SHIPPED if name == "evidence" else Path(name)
    if not path.is_file():
        raise InputError(
            f"--model must be evidence or the file of a saved model, not {quoted(name)}"
        )
    return partial(EvidenceModel, Weights.load(path))
