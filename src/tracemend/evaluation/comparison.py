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
from tracemend.core.options import (
    EvaluationDesign,
    InapplicableOptionError,
    Learner,
    LinkSettings,
    Representation,
)
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.evaluation.protocols import Fold, indices_to_mask
from tracemend.linking.fit import FittedModel, fit
from tracemend.linking.pair_selection import PairBlock, iter_blocks
from tracemend.metrics.summary import Predictions, Scorecard, estimate_intervals
from tracemend.models.base import Model, Scorer
from tracemend.models.registry import ModelFactory, load_model

# MERGED:
# One method on one trial, through the same steps as `link`.


@dataclass(frozen=True, eq=False)
class FoldResult:
    pairs: Pairs  # those of the card's answers
    scorecard: Scorecard
    learner: str | None  # the one that was used; None for a model that cannot learn
    pseudo_links: tuple[int, ...]
    seconds: float


def run_fold(trial: Fold, bind: ModelFactory, settings: LinkSettings) -> FoldResult:
    start = perf_counter()
    fitted = fit(trial.project, bind, trial.linked, settings, pool=trial.pool)
    blocks = _blocks_to_judge(trial, fitted, settings)
    pairs = Pairs.concat(*(block.pairs for block in blocks))
    scores = np.concatenate([fitted.score(block.pairs) for block in blocks]).astype(float)
    claimable = np.concatenate([block.suggestible for block in blocks])
    claimed = claimable & fitted.model.predict(pairs, scores)
    seconds = perf_counter() - start
    links = _count_by_source(trial, trial.hidden)
    answers = Predictions(
        np.searchsorted(trial.test_sources, pairs.sources),
        *(scores, claimed, pairs.is_in(trial.hidden)),
        *(links, _count_possible_targets(trial) - links),
    )
    card = Scorecard(answers, is_calibrated=fitted.model.is_calibrated)
    learner = fitted.choice.learner if fitted.choice else None
    return FoldResult(pairs, card, learner, fitted.pseudo_links, seconds)


def _blocks_to_judge(trial: Fold, fitted: FittedModel, settings: LinkSettings) -> list[PairBlock]:
    """The pairs to judge, ordered by source and target, so that ties break by id."""
    if trial.test_pairs is not None:
        return [PairBlock(trial.test_pairs, np.ones(len(trial.test_pairs), bool))]
    is_asked = indices_to_mask(trial.test_sources, len(trial.project.sources))
    blocks: list[PairBlock] = []
    for block in iter_blocks(
        fitted.model, trial.project, trial.linked, trial.is_test_target, settings
    ):
        keep = is_asked[block.pairs.sources] & ~block.pairs.is_in(trial.ignored)
        if keep.any() or not blocks:
            blocks.append(PairBlock(block.pairs[keep], block.suggestible[keep]))
    return blocks


def _count_possible_targets(trial: Fold) -> Indices:
    """How many targets each source could have been given."""
    if trial.test_pairs is not None:
        return _count_by_source(trial, trial.test_pairs)
    barred = trial.ignored | trial.project.self_pairs
    return np.asarray(
        trial.is_test_target.sum()
        - _count_by_source(trial, barred[trial.is_test_target[barred.targets]])
    )


def _count_by_source(trial: Fold, pairs: Pairs) -> Indices:
    return np.bincount(pairs.sources, minlength=len(trial.project.sources))[trial.test_sources]


# MERGED:
# What is compared: a model under a learner.


@dataclass(frozen=True)
class Method:
    model: str
    learner: Learner | None  # None for a model that cannot learn

    def __str__(self) -> str:
        return self.model if self.learner in (None, "auto") else f"{self.model}, {self.learner}"


def find_models(
    names: Iterable[str], options: Representation, seed: int
) -> dict[str, ModelFactory]:
    """Each model gets those of the options that it takes. One that none takes is refused."""
    models: dict[str, ModelFactory] = {}
    refusals: list[InapplicableOptionError] = []
    for name in names:
        own = options
        while name not in models:
            try:
                models[name] = load_model(name, own, seed)
            except InapplicableOptionError as refusal:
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
    design: EvaluationDesign
    folds: list[Fold]
    results: Mapping[Method, Sequence[FoldResult]]  # one for each trial
    seed: int

    @cached_property
    def pooled(self) -> dict[Method, Scorecard]:
        """Each method's answers in all folds, as one set."""
        return {
            method: Scorecard(
                Predictions.concat([each.scorecard.predictions for each in attempts]),
                is_calibrated=attempts[0].scorecard.is_calibrated,
            )
            for method, attempts in self.results.items()
        }

    @cached_property
    def table(self) -> pl.DataFrame:
        """The paper averages its folds. Otherwise they are pooled: a small fold's own best
        threshold would flatter."""
        rows = []
        for method, attempts in self.results.items():
            is_paper = self.design.protocol == "paper"
            cards = [each.scorecard for each in attempts] if is_paper else [self.pooled[method]]
            found = estimate_intervals(cards, self.seed)
            rows += [
                (method.model, method.learner, name, *found[name])
                for name in self._reported_measures(found)
            ]
            seconds = sum(each.seconds for each in attempts) / len(attempts)
            rows.append((method.model, method.learner, "seconds", seconds, nan, nan))
        schema = dict.fromkeys(["model", "learner", "measure"], pl.String()) | dict.fromkeys(
            ["value", "low", "high"], pl.Float64()
        )
        return pl.DataFrame(rows, schema, orient="row").fill_nan(None)

    @cached_property
    def fold_table(self) -> pl.DataFrame:
        rows = [
            {
                "model": method.model,
                "learner": method.learner,
                "fold": fold,
                "learner used": each.learner,
                "labels": len(trial.project.known),
                "hidden": len(trial.hidden),
                **{name: figures[name] for name in self._reported_measures(figures)},
                "seconds": each.seconds,
            }
            for method, attempts in self.results.items()
            for fold, (trial, each) in enumerate(zip(self.folds, attempts, strict=True), 1)
            for figures in [each.scorecard.metrics()]
        ]
        texts = dict.fromkeys(["learner", "learner used"], pl.String)
        return pl.DataFrame(rows, schema_overrides=texts).fill_nan(None)

    def _reported_measures(self, measures: Iterable[str]) -> list[str]:
        return [name for name in measures if self.design.protocol == "paper" or name != _PAPER_ONLY]


def compare_methods(
    trials: list[Fold],
    design: EvaluationDesign,
    models: Mapping[str, ModelFactory],
    learners: Sequence[Learner],
    settings: LinkSettings,
) -> Comparison:
    attempts: dict[Method, list[FoldResult]] = defaultdict(list)
    with progress("Evaluating", len(trials) * len(models)) as advance:
        for name, bind in models.items():
            for made in _run_folds(trials, bind, learners, settings, len(models) == 1):
                for learner, each in made.items():
                    attempts[Method(name, learner)].append(each)
                advance(1)
    return Comparison(design, trials, dict(attempts), settings.seed)


def _run_folds(
    trials: list[Fold],
    bind: ModelFactory,
    learners: Sequence[Learner],
    settings: LinkSettings,
    is_alone: bool,
) -> Iterator[dict[Learner | None, FoldResult]]:
    """Work that attempts share is done once, and counts in the seconds of each."""

    def under(learner: Learner, model: Scorer, trial: Fold) -> FoldResult:
        return run_fold(trial, lambda _: model, replace(settings, learner=learner))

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
