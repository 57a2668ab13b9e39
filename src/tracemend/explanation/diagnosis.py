"""Why an artifact is hard to trace, found without any known link."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices
from tracemend.core.artifacts import Artifacts
from tracemend.core.options import Side, Tokens
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.explanation.faults import FaultFinder, quote_words
from tracemend.explanation.measures import MeasureColumns, PairMeasures
from tracemend.explanation.success_forecast import SuccessModel
from tracemend.linking.pipeline import LinkingTask
from tracemend.models.base import Project
from tracemend.models.similarity.base import TextFeatures
from tracemend.text.preprocessing import artifact_texts

# MERGED:
# Why an artifact is hard to trace, found without any known link.


class Diagnosis:
    """Always of conventional tokens, as advice must be about words. Parts are made when needed."""

    def __init__(self, project: Project) -> None:
        self.project, self.features = project, TextFeatures(project)
        self._fault_finders: dict[Side, FaultFinder] = {}

    @cached_property
    def measures(self) -> PairMeasures:
        return PairMeasures(self.features.bags, self.project.self_pairs)

    @cached_property
    def success_probabilities(self) -> Floats:
        """By source: that `link` ranks a right target first, if it has one.

        Ask for these first. What they take of memory is then free again before `measures` need it.
        """
        outlook, project = SuccessModel.load_shipped(self.project.kind), copy(self.project)
        if project.kind == "history":
            return outlook.predict_history(project)
        return outlook.predict_documents(project, self.measures)

    def faults(self, side: Side) -> pl.DataFrame:
        """A row for each fault of each artifact of a side, with `faults.COLUMNS`."""
        return self._fault_finder(side).faults

    def describe(self, side: Side, index: int) -> list[str]:
        """The diagnosis of one artifact in plain words. It is never empty."""
        found = self.faults(side).filter(index=index).select("fault", "advice").rows()
        said = [f"{fault.capitalize()}. {advice}" for fault, advice in found]
        said = said or [self._describe_no_fault(side, index)]
        return [*said, self._describe_bits_given(index)] if side == "source" else said

    def _describe_no_fault(self, side: Side, index: int) -> str:
        examination = self._fault_finder(side)
        words = examination.unmatched_words(index)
        unmatched = (
            f", though no {examination.other_side} has {quote_words(words)}" if words else ""
        )
        return f"Its wording has no clear fault{unmatched}."

    def _fault_finder(self, side: Side) -> FaultFinder:
        if side not in self._fault_finders:
            project, bags = self.project, self.features.bags
            sides = [(project.sources, bags.sources), (project.targets, bags.targets)]
            own, other = sides if side == "source" else sides[::-1]
            self._fault_finders[side] = FaultFinder(side, *own, *other, bags.words)
        return self._fault_finders[side]

    def _describe_bits_given(self, source: int) -> str:
        pointing, targets = self.measures.posterior, len(self.project.targets)
        given = pointing.summary.bits_given[source]
        left = round(float(np.exp2(pointing.bits_needed - given)))
        return (
            f"Its words give {given:.1f} of the {pointing.bits_needed:.1f} bits that single out a "
            f"target: they narrow {targets:,} down to about {left:,}."
        )


# MERGED:
# One project under one choice of tokens: its pairs and its artifacts, as tables.

TokenChoice: TypeAlias = Tokens | Literal["given"]


class ProjectAnalysis:
    def __init__(
        self, problem: LinkingTask, tokens: TokenChoice = "conventional", seed: int = 0
    ) -> None:
        self.task, self.project, self.tokens, self.seed = problem, problem.project, tokens, seed
        self.diagnosis = Diagnosis(self.project)
        self.reported = problem.loaded.in_range_mask()
        self.links = self.keep_reported(problem.linked).unique()

    @cached_property
    def features(self) -> TextFeatures:
        if self.tokens == "conventional":
            return self.diagnosis.features
        if self.tokens != "given":
            return TextFeatures(self.project, self.seed, self.tokens)
        texts = pl.concat(artifact_texts(self.unmasked(side)) for side in ("source", "target"))
        return TextFeatures(self.project, self.seed, given=texts.str.extract_all(r"\S+"))

    @cached_property
    def measures(self) -> PairMeasures:
        if self.tokens == "conventional":
            return self.diagnosis.measures
        return PairMeasures(self.features.bags, self.project.self_pairs)

    def unmasked(self, side: Side) -> Artifacts:
        """Row for row the project's, without the masking."""
        return self.task.sources if side == "source" else self.task.loaded.targets

    def keep_reported(self, pairs: Pairs) -> Pairs:
        """Without those outside `--range`, and without a document's pair with itself."""
        return pairs[self.reported[pairs.targets]] - self.project.self_pairs

    def pair_table(self, pairs: Pairs, columns: MeasureColumns | None = None) -> pl.DataFrame:
        """`linked` is 1 or 0, or null throughout if no link is known."""
        linked = pl.Series(pairs.is_in(self.task.linked), dtype=pl.Int8)
        ends = {
            "source": self.project.sources["id"].gather(pairs.sources),
            "target": self.project.targets["id"].gather(pairs.targets),
            "linked": linked if len(self.task.linked) else linked.clear(len(pairs)),
        }
        table = pl.DataFrame(ends | (columns or self.measures.compute(pairs)), nan_to_null=True)
        return table.cast({"shared_terms": pl.Int64})

    def iter_pair_tables(self, sources: Indices) -> Iterator[pl.DataFrame]:
        """These sources with every target."""
        with progress("Measuring pairs", len(sources) * len(self.reported)) as advance:
            for pairs, columns in self.measures.with_all_targets(sources):
                kept = self.reported[pairs.targets] & ~pairs.is_in(self.project.self_pairs)
                yield self.pair_table(pairs, columns).filter(kept)
                advance(len(pairs))

    def artifact_table(self, side: Side) -> pl.DataFrame:
        """Of conventional tokens, as the diagnosis is."""
        chances = self.diagnosis.success_probabilities if side == "source" else None
        measures, artifacts = self.diagnosis.measures, self.unmasked(side)
        texts = measures.sources if side == "source" else measures.targets
        own = self.task.linked.sources if side == "source" else self.task.linked.targets
        table = artifacts.table.select(
            "id",
            title=_title_or_first_words(),
            known_links=np.bincount(own, minlength=len(artifacts)),
            terms=np.diff(texts.counts.indptr),
            entropy=texts.entropies,
        )
        if chances is not None:
            table = table.with_columns(
                bits_given=measures.posterior.summary.bits_given, chance=chances
            )
        faults = self.diagnosis.faults(side).group_by("index").agg(faults=pl.col("fault").cast(str))
        table = table.with_row_index().join(faults, "index", "left", maintain_order="left")
        table = table.drop("index").with_columns(pl.col("faults").fill_null([]))
        return table if side == "source" else table.filter(self.reported)

    def fault_table(self) -> pl.DataFrame:
        def of(side: Side) -> pl.DataFrame:
            found = self.diagnosis.faults(side)
            if side == "target":
                found = found.filter(self.reported[found["index"].to_numpy()])
            ids = self.unmasked(side)["id"].gather(found["index"])
            return found.select(pl.lit(side).alias("side"), ids, pl.exclude("index"))

        return pl.concat([of("source"), of("target")])


def _title_or_first_words() -> pl.Expr:
    """A plain file has no title, so its first words stand in."""
    opening = pl.col("body").str.head(400).str.extract_all(r"\w\S*").list.join(" ")
    return pl.when(pl.col("title") != "").then("title").otherwise(opening.str.head(120))
