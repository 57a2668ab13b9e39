"""One method on one trial, through the same steps as `link`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

from tracemend.core.arrays import Indices
from tracemend.core.options import Design, Inapplicable, Learner, Representation, Settings
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.evaluation.protocols import Trial, marks
from tracemend.linking.fit import Fitted, fit
from tracemend.linking.pair_selection import Block, rows_to_score
from tracemend.metrics.summary import Answers, Scorecard, estimates
from tracemend.models.base import Model, Scorer
from tracemend.models.registry import Unbound, find_model

# MERGED:
# One method on one trial, through the same steps as `link`.


@dataclass(frozen=True, eq=False)
class Attempt:
    pairs: Pairs  # those of the card's answers
    card: Scorecard
    learner: str | None  # the one that was used; None for a model that cannot learn
    pseudo_links: tuple[int, ...]
    seconds: float


def attempt(trial: Trial, bind: Unbound, settings: Settings) -> Attempt:
    start = perf_counter()
    fitted = fit(trial.project, bind, trial.linked, settings, pool=trial.pool)
    blocks = _blocks(trial, fitted, settings)
    pairs = Pairs.concat(*(block.pairs for block in blocks))
    scores = np.concatenate([fitted.score(block.pairs) for block in blocks]).astype(float)
    claimable = np.concatenate([block.claimable for block in blocks])
    claimed = claimable & fitted.model.claims(pairs, scores)
    seconds = perf_counter() - start
    links = _counts(trial, trial.hidden)
    answers = Answers(
        np.searchsorted(trial.asked, pairs.sources),
        *(scores, claimed, pairs.within(trial.hidden)),
        *(links, _possible(trial) - links),
    )
    card = Scorecard(answers, is_calibrated=fitted.model.is_calibrated)
    learner = fitted.choice.learner if fitted.choice else None
    return Attempt(pairs, card, learner, fitted.pseudo_links, seconds)


def _blocks(trial: Trial, fitted: Fitted, settings: Settings) -> list[Block]:
    """The pairs to judge, ordered by source and target, so that ties break by id."""
    if trial.pairs is not None:
        return [Block(trial.pairs, np.ones(len(trial.pairs), bool))]
    is_asked = marks(trial.asked, len(trial.project.sources))
    blocks: list[Block] = []
    for block in rows_to_score(fitted.model, trial.project, trial.linked, trial.searched, settings):
        keep = is_asked[block.pairs.sources] & ~block.pairs.within(trial.neutral)
        if keep.any() or not blocks:
            blocks.append(Block(block.pairs[keep], block.claimable[keep]))
    return blocks


def _possible(trial: Trial) -> Indices:
    """How many targets each source could have been given."""
    if trial.pairs is not None:
        return _counts(trial, trial.pairs)
    barred = trial.neutral | trial.project.selves
    return np.asarray(trial.searched.sum() - _counts(trial, barred[trial.searched[barred.targets]]))


def _counts(trial: Trial, pairs: Pairs) -> Indices:
    return np.bincount(pairs.sources, minlength=len(trial.project.sources))[trial.asked]


# MERGED:
# What is compared: a model under a learner.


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


# MERGED:
# Several methods on the same trials.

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
