"""Diagnose why artifacts are hard to trace, and tabulate that for a whole project."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices
from tracemend.core.artifacts import Artifacts
from tracemend.core.options import OTHER_SIDE, Side, Tokens
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.explanation.faults import FaultFinder, quote_words
from tracemend.explanation.measures import MeasureColumns, PairMeasures
from tracemend.explanation.success_forecast import SuccessModel
from tracemend.linking.task import LinkingTask
from tracemend.models.base import Project
from tracemend.models.similarity.base import TextFeatures
from tracemend.text.preprocessing import artifact_texts

TokenChoice: TypeAlias = Tokens | Literal["given"]


class Diagnosis:
    """Says why each artifact is hard to trace, without using any known link.

    It always uses conventional tokens, because its advice must be about whole words.
    """

    def __init__(self, project: Project) -> None:
        self.project, self.features = project, TextFeatures(project)
        self._fault_finders: dict[Side, FaultFinder] = {}

    @cached_property
    def measures(self) -> PairMeasures:
        return PairMeasures(self.features.bags, self.project.self_pairs)

    @cached_property
    def success_probabilities(self) -> Floats:
        """For each source, the probability that `link` ranks a right target first, if it has one.

        Read this before `measures`: its working memory is then free again when they need theirs.
        """
        model, project = SuccessModel.load_shipped(self.project.kind), copy(self.project)
        if project.kind == "history":
            return model.predict_history(project)
        return model.predict_documents(project, self.measures)

    def faults(self, side: Side) -> pl.DataFrame:
        """Return a row for each fault of a side: `index`, `fault`, `words` and `advice`."""
        return self._fault_finder(side).faults

    def describe(self, side: Side, index: int) -> list[str]:
        """Return the diagnosis of one artifact as one or more plain sentences."""
        found = self.faults(side).filter(index=index).select("fault", "advice").rows()
        sentences = [f"{fault.capitalize()}. {advice}" for fault, advice in found]
        sentences = sentences or [self._describe_no_fault(side, index)]
        return [*sentences, self._describe_bits_given(index)] if side == "source" else sentences

    def _describe_no_fault(self, side: Side, index: int) -> str:
        finder = self._fault_finder(side)
        words = finder.unmatched_words(index)
        unmatched = f", though no {finder.other_side} has {quote_words(words)}" if words else ""
        return f"Its wording has no clear fault{unmatched}."

    def _fault_finder(self, side: Side) -> FaultFinder:
        if side not in self._fault_finders:
            project, bags, other = self.project, self.features.bags, OTHER_SIDE[side]
            artifacts = {"source": project.sources, "target": project.targets}
            counts = {"source": bags.sources, "target": bags.targets}
            self._fault_finders[side] = FaultFinder(
                side=side,
                artifacts=artifacts[side],
                counts=counts[side],
                others=artifacts[other],
                other_counts=counts[other],
                words=bags.words,
            )
        return self._fault_finders[side]

    def _describe_bits_given(self, source: int) -> str:
        posterior, targets = self.measures.posterior, len(self.project.targets)
        given = posterior.summary.bits_given[source]
        remaining = round(float(np.exp2(posterior.bits_needed - given)))
        return (
            f"Its words give {given:.1f} of the {posterior.bits_needed:.1f} bits that single out a "
            f"target: they narrow {targets:,} down to about {remaining:,}."
        )


class ProjectAnalysis:
    """Builds the tables of one project's pairs, artifacts and faults, for one choice of tokens."""

    def __init__(
        self, task: LinkingTask, tokens: TokenChoice = "conventional", seed: int = 0
    ) -> None:
        self.task, self.project, self.tokens, self.seed = task, task.project, tokens, seed
        self.diagnosis = Diagnosis(self.project)
        self.reported = task.targets.in_range
        self.links = self.keep_reported(task.linked).unique()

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
        probabilities = self.diagnosis.success_probabilities if side == "source" else None
        measures, artifacts = self.diagnosis.measures, self.unmasked(side)
        texts = measures.sources if side == "source" else measures.targets
        linked_rows = self.task.linked.sources if side == "source" else self.task.linked.targets
        table = artifacts.table.select(
            "id",
            title=_title_or_first_words(),
            known_links=np.bincount(linked_rows, minlength=len(artifacts)),
            terms=np.diff(texts.counts.indptr),
            entropy=texts.entropies,
        )
        if probabilities is not None:
            table = table.with_columns(
                bits_given=measures.posterior.summary.bits_given, chance=probabilities
            )
        faults = self.diagnosis.faults(side).group_by("index").agg(faults=pl.col("fault").cast(str))
        table = table.with_row_index().join(faults, "index", "left", maintain_order="left")
        table = table.drop("index").with_columns(pl.col("faults").fill_null([]))
        return table if side == "source" else table.filter(self.reported)

    def fault_table(self) -> pl.DataFrame:
        """Return the faults of both sides, each with its artifact's side and id."""

        def side_faults(side: Side) -> pl.DataFrame:
            found = self.diagnosis.faults(side)
            if side == "target":
                found = found.filter(self.reported[found["index"].to_numpy()])
            ids = self.unmasked(side)["id"].gather(found["index"])
            return found.select(pl.lit(side).alias("side"), ids, pl.exclude("index"))

        return pl.concat([side_faults("source"), side_faults("target")])


def _title_or_first_words() -> pl.Expr:
    """Select the title, or the first words of a file that has none."""
    opening = pl.col("body").str.head(400).str.extract_all(r"\w\S*").list.join(" ")
    return pl.when(pl.col("title") != "").then("title").otherwise(opening.str.head(120))
