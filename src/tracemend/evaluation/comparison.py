"""Run several methods on the same folds, and tabulate their metrics."""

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

_PAPER_ONLY = "paper's MAP@3"


@dataclass(frozen=True)
class Method:
    """A model together with a learner."""

    model: str
    learner: Learner | None  # None for a model that cannot learn

    def __str__(self) -> str:
        return self.model if self.learner in (None, "auto") else f"{self.model}, {self.learner}"


@dataclass(frozen=True, eq=False)
class FoldResult:
    """How one method did on one fold."""

    pairs: Pairs  # those that were scored, in the order of the predictions
    scorecard: Scorecard
    learner: str | None  # the one that was used; None for a model that cannot learn
    pseudo_links: tuple[int, ...]
    seconds: float


@dataclass(frozen=True, eq=False)
class Comparison:
    """The results of several methods on the same folds."""

    design: EvaluationDesign
    folds: list[Fold]
    results: Mapping[Method, Sequence[FoldResult]]  # one for each fold
    seed: int

    @cached_property
    def pooled(self) -> dict[Method, Scorecard]:
        """Each method's predictions in all folds, as one scorecard."""
        return {
            method: Scorecard(
                Predictions.concat([result.scorecard.predictions for result in results]),
                is_calibrated=results[0].scorecard.is_calibrated,
            )
            for method, results in self.results.items()
        }

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row for each method and measure, with its value and interval.

        The paper's protocol averages its folds. The others pool them, because a small fold's own
        best threshold would flatter.
        """
        rows = []
        for method, results in self.results.items():
            is_paper = self.design.protocol == "paper"
            scorecards = (
                [result.scorecard for result in results] if is_paper else [self.pooled[method]]
            )
            estimates = estimate_intervals(scorecards, self.seed)
            rows += [
                (method.model, method.learner, name, *estimates[name])
                for name in self._reported_measures(estimates)
            ]
            seconds = sum(result.seconds for result in results) / len(results)
            rows.append((method.model, method.learner, "seconds", seconds, nan, nan))
        names = dict.fromkeys(["model", "learner", "measure"], pl.String())
        values = dict.fromkeys(["value", "low", "high"], pl.Float64())
        return pl.DataFrame(rows, names | values, orient="row").fill_nan(None)

    @cached_property
    def fold_table(self) -> pl.DataFrame:
        """A row for each method and fold, with a column for each measure."""
        rows = [
            {
                "model": method.model,
                "learner": method.learner,
                "fold": number,
                "learner used": result.learner,
                "labels": len(fold.project.known),
                "hidden": len(fold.hidden),
                **{name: metrics[name] for name in self._reported_measures(metrics)},
                "seconds": result.seconds,
            }
            for method, results in self.results.items()
            for number, (fold, result) in enumerate(zip(self.folds, results, strict=True), 1)
            for metrics in [result.scorecard.metrics()]
        ]
        texts = dict.fromkeys(["learner", "learner used"], pl.String)
        return pl.DataFrame(rows, schema_overrides=texts).fill_nan(None)

    def _reported_measures(self, measures: Iterable[str]) -> list[str]:
        return [name for name in measures if self.design.protocol == "paper" or name != _PAPER_ONLY]


def find_models(
    names: Iterable[str], options: Representation, seed: int
) -> dict[str, ModelFactory]:
    """Load each model with the options that apply to it. Refuse an option that applies to none."""
    models: dict[str, ModelFactory] = {}
    refusals: list[InapplicableOptionError] = []
    for name in names:
        applicable = options
        while name not in models:
            try:
                models[name] = load_model(name, applicable, seed)
            except InapplicableOptionError as refusal:
                refusals.append(refusal)
                without: dict[str, Any] = {refusal.option: None}
                applicable = replace(applicable, **without)
    for refused in refusals:
        if sum(other.option == refused.option for other in refusals) == len(models):
            raise refused
    return models


def compare_methods(
    folds: list[Fold],
    design: EvaluationDesign,
    models: Mapping[str, ModelFactory],
    learners: Sequence[Learner],
    settings: LinkSettings,
) -> Comparison:
    """Run each model under each learner on every fold."""
    results: dict[Method, list[FoldResult]] = defaultdict(list)
    with progress("Evaluating", len(folds) * len(models)) as advance:
        for name, make_model in models.items():
            for by_learner in _run_folds(folds, make_model, learners, settings, len(models) == 1):
                for learner, result in by_learner.items():
                    results[Method(name, learner)].append(result)
                advance(1)
    return Comparison(design=design, folds=folds, results=dict(results), seed=settings.seed)


def run_fold(fold: Fold, make_model: ModelFactory, settings: LinkSettings) -> FoldResult:
    """Fit and score one fold, through the same steps as `link`."""
    start = perf_counter()
    fitted = fit(fold.project, make_model, fold.linked, settings, pool=fold.pool)
    blocks = _blocks_to_judge(fold, fitted, settings)
    pairs = Pairs.concat(*(block.pairs for block in blocks))
    scored = [fitted.score_block(block) for block in blocks]
    scores, predicted = map(np.concatenate, zip(*scored, strict=True))
    seconds = perf_counter() - start
    changes = fold.project.changes
    # A merged branch counts once, by its best commit, whichever of its commits is linked.
    is_best = changes.is_best_of_change(pairs, scores)
    pairs, scores, predicted = pairs[is_best], scores[is_best], predicted[is_best]
    hidden = changes.lift(fold.hidden).unique()
    links = _count_by_source(fold, hidden)
    predictions = Predictions(
        sources=np.searchsorted(fold.test_sources, pairs.sources),
        scores=scores,
        predicted=predicted,
        truths=changes.lift(pairs).is_in(hidden),
        links=links,
        non_links=_count_possible_targets(fold) - links,
    )
    return FoldResult(
        pairs=pairs,
        scorecard=Scorecard(predictions, is_calibrated=fitted.model.is_calibrated),
        learner=fitted.choice.learner if fitted.choice else None,
        pseudo_links=fitted.pseudo_links,
        seconds=seconds,
    )


def _run_folds(
    folds: list[Fold],
    make_model: ModelFactory,
    learners: Sequence[Learner],
    settings: LinkSettings,
    is_alone: bool,
) -> Iterator[dict[Learner | None, FoldResult]]:
    """Yield each fold's results by learner. Shared work is done once, and counts in each time."""

    def run(learner: Learner, model: Scorer, fold: Fold) -> FoldResult:
        return run_fold(fold, lambda _: model, replace(settings, learner=learner))

    for fold in folds:
        start = perf_counter()
        model = make_model(fold.project)
        setup_seconds = perf_counter() - start
        if isinstance(model, Model):  # learning leaves it as it was, so all learners start from it
            by_learner = {learner: run(learner, model, fold) for learner in learners}
            yield {
                learner: replace(result, seconds=result.seconds + setup_seconds)
                for learner, result in by_learner.items()
            }
            continue
        # A similarity sees no labels, so one search serves all the folds. Beside other models it
        # is a baseline. Alone, `fit` refuses it a learner.
        results = [run(learners[-1] if is_alone else "none", model, each) for each in folds]
        for result in results:
            yield {None: replace(result, seconds=setup_seconds + results[0].seconds)}
        return


def _blocks_to_judge(fold: Fold, fitted: FittedModel, settings: LinkSettings) -> list[PairBlock]:
    """Return the pairs to judge, ordered by source and target so that ties break by id."""
    if fold.test_pairs is not None:
        return [PairBlock(fold.test_pairs, np.ones(len(fold.test_pairs), bool))]
    is_test_source = indices_to_mask(fold.test_sources, len(fold.project.sources))
    blocks: list[PairBlock] = []
    ignored = _find_ignored(fold)
    for block in iter_blocks(
        fitted.model, fold.project, fold.linked, fold.is_test_target, settings
    ):
        keep = is_test_source[block.pairs.sources] & ~block.pairs.is_in(ignored)
        if keep.any() or not blocks:
            blocks.append(block[keep])
    return blocks


def _count_possible_targets(fold: Fold) -> Indices:
    """Count the targets that each test source could have been given."""
    changes = fold.project.changes
    if fold.test_pairs is not None:
        return _count_by_source(fold, changes.lift(fold.test_pairs).unique())
    excluded = _find_ignored(fold) | fold.project.self_pairs
    excluded = changes.lift(excluded[fold.is_test_target[excluded.targets]]).unique()
    targets = len(np.unique(changes.numbers[fold.is_test_target]))
    return np.asarray(targets - _count_by_source(fold, excluded))


def _find_ignored(fold: Fold) -> Pairs:
    """Return the pairs that count as neither right nor wrong: whole changes, unless hidden."""
    changes = fold.project.changes
    return changes.expand(changes.lift(fold.ignored) - changes.lift(fold.hidden))


def _count_by_source(fold: Fold, pairs: Pairs) -> Indices:
    return np.bincount(pairs.sources, minlength=len(fold.project.sources))[fold.test_sources]
