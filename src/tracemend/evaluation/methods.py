"""What is compared: a model under a learner."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from tracemend.core.options import Inapplicable, Learner, Representation
from tracemend.models.catalogue import Unbound, find_model


@dataclass(frozen=True)
class Method:
    model: str
    learner: Learner | None  # None for a model that cannot learn

    def __str__(self) -> str:
        return self.model if self.learner in (None, "auto") else f"{self.model}, {self.learner}"


def find_models(names: Iterable[str], options: Representation, seed: int) -> dict[str, Unbound]:
    """Each model gets those of the options that it takes. One that none takes is refused."""
    models: dict[str, Unbound] = {}
    refusals: list[Inapplicable] = []
    for name in names:
        own = options
        while name not in models:
            try:
                models[name] = find_model(name, own, seed)
            except Inapplicable as refusal:
                refusals.append(refusal)
                without: dict[str, Any] = {refusal.option: None}
                own = replace(own, **without)
    for each in refusals:
        if sum(other.option == each.option for other in refusals) == len(models):
            raise each
    return models
