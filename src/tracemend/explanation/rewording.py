"""Try another wording of a source, and compare how the source is traced before and after."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from tracemend.core.arrays import rank_within
from tracemend.core.pairs import Pairs
from tracemend.explanation.analysis import ProjectAnalysis
from tracemend.linking.fit import FittedModel
from tracemend.linking.forecast import format_probability
from tracemend.linking.pipeline import prepare
from tracemend.linking.task import LinkingTask

_SHOWN_TARGETS = 5


@dataclass(frozen=True)
class Rewording:
    """What a new text does to a source. Each pair of values is that before and that after."""

    text: str
    bits_given: tuple[float, float]
    chance: tuple[float, float]
    has_target: tuple[float, float]
    # The best targets with either text, and the linked ones: `target`, `linked`, and their `rank`
    # and `score`, each with `_before` and `_after`.
    ranking: pl.DataFrame
    sentences: list[str]  # on the faults of the new text

    @classmethod
    def from_text(
        cls,
        before: ProjectAnalysis,
        fit_model: Callable[[LinkingTask], FittedModel],
        source: int,
        target: int | None,
        text: str,
    ) -> Self:
        """Fit and diagnose the project again with this text. A `target` is listed in any case."""
        task = _reword_source(before.task, source, text)
        after = ProjectAnalysis(task, seed=before.seed, fit_model=lambda: fit_model(task))
        pairs = before.keep_reported(
            Pairs.grid(np.array([source]), np.arange(len(before.project.targets)))
        )
        table = pl.DataFrame(
            {
                "target": before.project.targets["id"].gather(pairs.targets),
                "linked": pairs.is_in(before.links),
            }
        )
        for name, analysis in (("before", before), ("after", after)):
            scores = fit_model(analysis.task).score(pairs).astype(float)
            ranks = rank_within(np.zeros(len(pairs), int), scores) + 1
            table = table.with_columns(**{f"rank_{name}": ranks, f"score_{name}": scores})
        is_best = pl.min_horizontal("rank_before", "rank_after") <= _SHOWN_TARGETS
        table = table.filter(is_best | pl.col("linked") | pl.Series(pairs.targets == target))
        (old_bits, old_chance, old_target), (bits, chance, has_target) = (
            _measure_source(analysis, source) for analysis in (before, after)
        )
        return cls(
            text=text,
            bits_given=(old_bits, bits),
            chance=(old_chance, chance),
            has_target=(old_target, has_target),
            ranking=table.sort("rank_after"),
            sentences=after.diagnosis.describe_faults("source", source),
        )

    def format_measures(self) -> list[tuple[str, str, str]]:
        """Return each measure's name, and its value before and after."""
        probabilities = {
            "Chance of a right first suggestion": self.chance,
            "Probability that it has a target": self.has_target,
        }
        return [
            ("Bits given", f"{self.bits_given[0]:.1f}", f"{self.bits_given[1]:.1f}"),
            *(
                (name, format_probability(before), format_probability(after))
                for name, (before, after) in probabilities.items()
            ),
        ]


def _reword_source(task: LinkingTask, source: int, text: str) -> LinkingTask:
    """Return the task with another text under one source's title. The known links stay."""
    is_chosen = pl.col("id") == task.sources["id"][source]
    body = pl.when(is_chosen).then(pl.lit(text)).otherwise("body")
    loaded = replace(task.loaded, sources=task.loaded.sources.with_columns(body=body))
    return prepare(loaded, task.known, replace(task.targets, loaded=loaded))


def _measure_source(analysis: ProjectAnalysis, source: int) -> tuple[float, float, float]:
    forecast, posterior = analysis.diagnosis.forecast, analysis.diagnosis.texts.measures.posterior
    bits, chance = posterior.summary.bits_given[source], forecast.chance[source]
    return float(bits), float(chance), float(forecast.has_target[source])
