"""Build the tables of one project's pairs, artifacts and faults."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from tracemend.core.arrays import Indices
from tracemend.core.artifacts import Artifacts, display_title
from tracemend.core.options import Side, Tokens
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.explanation.diagnosis import Diagnosis
from tracemend.explanation.measures import MeasureColumns, PairMeasures
from tracemend.linking.fit import FittedModel
from tracemend.linking.forecast import Forecast
from tracemend.linking.task import LinkingTask
from tracemend.models.similarity.base import TextFeatures
from tracemend.text.preprocessing import artifact_texts

TokenChoice: TypeAlias = Tokens | Literal["given"]


class ProjectAnalysis:
    """Builds the tables of one project's pairs, artifacts and faults, for one choice of tokens."""

    def __init__(
        self,
        task: LinkingTask,
        tokens: TokenChoice = "conventional",
        seed: int = 0,
        fit_model: Callable[[], FittedModel] | None = None,
    ) -> None:
        """`fit_model` gives the model to diagnose, which is else the default one."""
        self.task, self.project, self.tokens, self.seed = task, task.project, tokens, seed
        self.diagnosis = Diagnosis(
            self.project,
            lambda: Forecast.from_model(
                task.project, task.linked, fit_model() if fit_model else None
            ),
        )
        self.reported = task.targets.in_range
        self.links = self.keep_reported(task.linked).unique()

    @cached_property
    def features(self) -> TextFeatures:
        if self.tokens == "conventional":
            return self.diagnosis.texts.features
        if self.tokens != "given":
            return TextFeatures(self.project, self.seed, self.tokens)
        texts = pl.concat(artifact_texts(self.unmasked(side)) for side in ("source", "target"))
        return TextFeatures(self.project, self.seed, given=texts.str.extract_all(r"\S+"))

    @cached_property
    def measures(self) -> PairMeasures:
        if self.tokens == "conventional":
            return self.diagnosis.texts.measures
        return PairMeasures(self.features.bags, self.project.self_pairs)

    def unmasked(self, side: Side) -> Artifacts:
        """Return a side's artifacts as they were read, in the same order as the masked ones."""
        return self.task.sources if side == "source" else self.task.targets.artifacts

    def keep_reported(self, pairs: Pairs) -> Pairs:
        """Drop the pairs outside `--range`, and a document's pair with itself."""
        return pairs[self.reported[pairs.targets]] - self.project.self_pairs

    def pair_table(self, pairs: Pairs, columns: MeasureColumns | None = None) -> pl.DataFrame:
        """Return the pairs' ids and measures. `linked` is 1 or 0, or null if no link is known."""
        linked = pl.Series(pairs.is_in(self.task.linked), dtype=pl.Int8)
        ids = {
            "source": self.project.sources["id"].gather(pairs.sources),
            "target": self.project.targets["id"].gather(pairs.targets),
            "linked": linked if len(self.task.linked) else linked.clear(len(pairs)),
        }
        table = pl.DataFrame(ids | (columns or self.measures.compute(pairs)), nan_to_null=True)
        return table.cast({"shared_terms": pl.Int64})

    def iter_pair_tables(self, sources: Indices) -> Iterator[pl.DataFrame]:
        """Yield the `pair_table` of these sources with every target, a few sources at a time."""
        with progress("Measuring pairs", len(sources) * len(self.reported)) as advance:
            for pairs, columns in self.measures.with_all_targets(sources):
                kept = self.reported[pairs.targets] & ~pairs.is_in(self.project.self_pairs)
                yield self.pair_table(pairs, columns).filter(kept)
                advance(len(pairs))

    def artifact_table(self, side: Side) -> pl.DataFrame:
        """Return a row for each artifact of a side, measured on conventional tokens."""
        measures, artifacts = self.diagnosis.texts.measures, self.unmasked(side)
        texts = measures.sources if side == "source" else measures.targets
        linked_rows = self.task.linked.sources if side == "source" else self.task.linked.targets
        table = artifacts.table.select(
            "id",
            display_title(),
            known_links=np.bincount(linked_rows, minlength=len(artifacts)),
            terms=np.diff(texts.counts.indptr),
            entropy=texts.entropies,
        )
        if side == "source":
            table = table.with_columns(
                bits_given=measures.posterior.summary.bits_given,
                chance=self.diagnosis.forecast.chance,
                has_target=self.diagnosis.forecast.has_target,
            )
        faults = self.diagnosis.faults(side).group_by("index").agg(faults=pl.col("fault").cast(str))
        table = table.with_row_index().join(faults, "index", "left", maintain_order="left")
        table = table.drop("index").with_columns(pl.col("faults").fill_null([]))
        return table if side == "source" else table.filter(self.reported)

    def fault_table(self) -> pl.DataFrame:
        """Return the faults of both sides, those with the highest gain first."""

        def side_faults(side: Side) -> pl.DataFrame:
            found = self.diagnosis.faults(side)
            if side == "target":
                found = found.filter(self.reported[found["index"].to_numpy()])
            ids, titles = self.unmasked(side).table["id", "title"][found["index"]]
            advice = pl.concat_str("evidence", "remedy", separator=" ").alias("advice")
            first = pl.lit(side).alias("side"), ids, "fault", "words", advice
            return found.select(*first, titles, "evidence", "remedy", "terms", "action", "gain")

        return pl.concat([side_faults("source"), side_faults("target")]).sort(
            "gain", descending=True, maintain_order=True
        )
