"""Which experiments answer which question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from tracemend.core.options import EvaluationDesign, Learner, Pairing
from tracemend.models.similarity.techniques import TECHNIQUES

FOLDS = 5
LABELS = ("10", "10%", "30%", "50%", "70%")
LEARNERS: tuple[Learner, ...] = ("none", "self-training", "label-propagation", "tracefun")

_FEW_LABELS = ("10%", "30%")
_SEMI_SUPERVISED: tuple[Learner, ...] = ("self-training", "label-propagation")


@dataclass(frozen=True)
class Experiment:
    """One method under one condition. Each of its folds is run and recorded on its own."""

    model: str
    learner: Learner
    labels: str = "10%"
    text_only: bool = False  # times and people are left out
    pool: Pairing | None = None
    unlabelled_ratio: int | None = None

    @property
    def design(self) -> EvaluationDesign:
        if self.text_only:
            return EvaluationDesign(
                "paper", FOLDS, self.labels, ("times", "people"), self.unlabelled_ratio
            )
        return EvaluationDesign("paper", FOLDS, self.labels, (), self.unlabelled_ratio)


def list_experiments(
    model: str, learners: Sequence[Learner], *, full: bool
) -> Iterator[Experiment]:
    """The cells with 10% labels, or all."""
    if model in TECHNIQUES:
        yield Experiment(model, "none", text_only=True)
        return
    # The deep models read only text. To the default one, closing times all but give the answers.
    usual = Experiment(model, "none", text_only=model == "evidence")
    if model == "evidence":
        yield from (replace(usual, learner="auto", text_only=only) for only in (True, False))
    yield from (replace(usual, learner=learner) for learner in learners)
    if not full:
        return
    for labels, learner in product(LABELS, learners):
        yield replace(usual, learner=learner, labels=labels)
    for labels, learner in product(_FEW_LABELS, _SEMI_SUPERVISED):
        if learner in learners:
            cell = replace(usual, learner=learner, labels=labels)
            yield replace(cell, unlabelled_ratio=1)
            yield replace(cell, pool="random")
            if cell.text_only:  # otherwise the window is the usual pool
                yield replace(cell, pool="window")
