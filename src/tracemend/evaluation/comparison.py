"""Several methods on the same trials."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from time import perf_counter

import polars as pl

from tracemend.core.options import Learner, Settings
from tracemend.core.progress import progress
from tracemend.evaluation.attempts import Attempt, attempt
from tracemend.evaluation.methods import Method
from tracemend.evaluation.options import Design
from tracemend.evaluation.trials import Trial
from tracemend.metrics.scorecard import Answers, Scorecard, estimates
from tracemend.models.catalogue import Unbound
from tracemend.models.protocol import Model, Scorer

_PAPER_ONLY = "paper's MAP@3"


@dataclass(frozen=True, eq=False)
class Comparison:
    design: Design
    trials: list[Trial]
    attempts: Mapping[Method, Sequence[Attempt]]  # one for each trial
    seed: int

    @cached_property
    def pooled(self) -> dict[Method, Scorecard]:
        """Each method's answers in all folds, as one set."""
        return {
            method: Scorecard(
                Answers.concat([each.card.answers for each in attempts]),
                is_calibrated=attempts[0].card.is_calibrated,
            )
            for method, attempts in self.attempts.items()
        }

    @cached_property
    def table(self) -> pl.DataFrame:
        """The paper averages its folds. Otherwise they are pooled: a small fold's own best
        threshold would flatter."""
        rows = []
        for method, attempts in self.attempts.items():
            is_paper = self.design.protocol == "paper"
            cards = [each.card for each in attempts] if is_paper else [self.pooled[method]]
            found = estimates(cards, self.seed)
            rows += [(method.model, method.learner, name, *found[name]) for name in self._of(found)]
            seconds = sum(each.seconds for each in attempts) / len(attempts)
            rows.append((method.model, method.learner, "seconds", seconds, nan, nan))
        schema = dict.fromkeys(["model", "learner", "measure"], pl.String()) | dict.fromkeys(
            ["value", "low", "high"], pl.Float64()
        )
        return pl.DataFrame(rows, schema, orient="row").fill_nan(None)

    @cached_property
    def folds(self) -> pl.DataFrame:
        rows = [
            {
                "model": method.model,
                "learner": method.learner,
                "fold": fold,
                "learner used": each.learner,
                "labels": len(trial.project.known),
                "hidden": len(trial.hidden),
                **{name: figures[name] for name in self._of(figures)},
                "seconds": each.seconds,
            }
            for method, attempts in self.attempts.items()
            for fold, (trial, each) in enumerate(zip(self.trials, attempts, strict=True), 1)
            for figures in [each.card.figures()]
        ]
        texts = dict.fromkeys(["learner", "learner used"], pl.String)
        return pl.DataFrame(rows, schema_overrides=texts).fill_nan(None)

    def _of(self, measures: Iterable[str]) -> list[str]:
        return [name for name in measures if self.design.protocol == "paper" or name != _PAPER_ONLY]


def compare(
    trials: list[Trial],
    design: Design,
    models: Mapping[str, Unbound],
    learners: Sequence[Learner],
    settings: Settings,
) -> Comparison:
    attempts: dict[Method, list[Attempt]] = defaultdict(list)
    with progress("Evaluating", len(trials) * len(models)) as advance:
        for name, bind in models.items():
            for made in _by_trial(trials, bind, learners, settings, len(models) == 1):
                for learner, each in made.items():
                    attempts[Method(name, learner)].append(each)
                advance(1)
    return Comparison(design, trials, dict(attempts), settings.seed)


def _by_trial(
    trials: list[Trial],
    bind: Unbound,
    learners: Sequence[Learner],
    settings: Settings,
    is_alone: bool,
) -> Iterator[dict[Learner | None, Attempt]]:
    """Work that attempts share is done once, and counts in the seconds of each."""

    def under(learner: Learner, model: Scorer, trial: Trial) -> Attempt:
        return attempt(trial, lambda _: model, replace(settings, learner=learner))

    for trial in trials:
        start = perf_counter()
        model = bind(trial.project)
        binding = perf_counter() - start
        if isinstance(model, Model):  # learning leaves it as it was, so all learners start from it
            made = {learner: under(learner, model, trial) for learner in learners}
            yield {by: replace(one, seconds=one.seconds + binding) for by, one in made.items()}
            continue
        # A similarity sees no labels, so one search serves all the trials. Beside other models it
        # is a baseline. Alone, `fit` refuses it a learner.
        answers = [under(learners[-1] if is_alone else "none", model, t) for t in trials]
        for one in answers:
            yield {None: replace(one, seconds=binding + answers[0].seconds)}
        return
