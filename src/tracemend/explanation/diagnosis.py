"""Why an artifact is hard to trace, found without any known link."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices
from tracemend.core.artifacts import Artifacts
from tracemend.core.options import Per, Tokens
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.explanation.faults import Examination, listed
from tracemend.explanation.measures import Columns, Measures
from tracemend.explanation.success_forecast import Outlook
from tracemend.linking.pipeline import Problem
from tracemend.models.base import Project
from tracemend.models.similarity.base import Material
from tracemend.text.preprocessing import texts_of

# MERGED:
# Why an artifact is hard to trace, found without any known link.


class Diagnosis:
    """Always of conventional tokens, as advice must be about words. Parts are made when needed."""

    def __init__(self, project: Project) -> None:
        self.project, self.material = project, Material(project)
        self._examinations: dict[Per, Examination] = {}

    @cached_property
    def measures(self) -> Measures:
        return Measures(self.material.bags, self.project.selves)

    @cached_property
    def chances(self) -> Floats:
        """By source: that `link` ranks a right target first, if it has one.

        Ask for these first. What they take of memory is then free again before `measures` need it.
        """
        outlook, project = Outlook.shipped(self.project.kind), copy(self.project)
        if project.kind == "history":
            return outlook.of_history(project)
        return outlook.of_documents(project, self.measures)

    def faults(self, side: Per) -> pl.DataFrame:
        """A row for each fault of each artifact of a side, with `faults.COLUMNS`."""
        return self._examination(side).faults

    def sentences(self, side: Per, index: int) -> list[str]:
        """The diagnosis of one artifact in plain words. It is never empty."""
        found = self.faults(side).filter(index=index).select("fault", "advice").rows()
        said = [f"{fault.capitalize()}. {advice}" for fault, advice in found]
        said = said or [self._aside(side, index)]
        return [*said, self._reach(index)] if side == "source" else said

    def _aside(self, side: Per, index: int) -> str:
        examination = self._examination(side)
        words = examination.unmatched_words(index)
        unmatched = f", though no {examination.other_side} has {listed(words)}" if words else ""
        return f"Its wording has no clear fault{unmatched}."

    def _examination(self, side: Per) -> Examination:
        if side not in self._examinations:
            project, bags = self.project, self.material.bags
            sides = [(project.sources, bags.sources), (project.targets, bags.targets)]
            own, other = sides if side == "source" else sides[::-1]
            self._examinations[side] = Examination(side, *own, *other, bags.words)
        return self._examinations[side]

    def _reach(self, source: int) -> str:
        pointing, targets = self.measures.pointing, len(self.project.targets)
        given = pointing.beliefs.bits_given[source]
        left = round(float(np.exp2(pointing.bits_needed - given)))
        return (
            f"Its words give {given:.1f} of the {pointing.bits_needed:.1f} bits that single out a "
            f"target: they narrow {targets:,} down to about {left:,}."
        )


# MERGED:
# One project under one choice of tokens: its pairs and its artifacts, as tables.

Tokenising: TypeAlias = Tokens | Literal["given"]


class Study:
    def __init__(
        self, problem: Problem, tokens: Tokenising = "conventional", seed: int = 0
    ) -> None:
        self.problem, self.project, self.tokens, self.seed = problem, problem.project, tokens, seed
        self.diagnosis = Diagnosis(self.project)
        self.reported = problem.reading.reported()
        self.links = self.wanted(problem.linked).unique()

    @cached_property
    def material(self) -> Material:
        if self.tokens == "conventional":
            return self.diagnosis.material
        if self.tokens != "given":
            return Material(self.project, self.seed, self.tokens)
        texts = pl.concat(texts_of(self.as_read(side)) for side in ("source", "target"))
        return Material(self.project, self.seed, given=texts.str.extract_all(r"\S+"))

    @cached_property
    def measures(self) -> Measures:
        if self.tokens == "conventional":
            return self.diagnosis.measures
        return Measures(self.material.bags, self.project.selves)

    def as_read(self, side: Per) -> Artifacts:
        """Row for row the project's, without the masking."""
        return self.problem.sources if side == "source" else self.problem.reading.targets

    def wanted(self, pairs: Pairs) -> Pairs:
        """Without those outside `--range`, and without a document's pair with itself."""
        return pairs[self.reported[pairs.targets]] - self.project.selves

    def pair_table(self, pairs: Pairs, columns: Columns | None = None) -> pl.DataFrame:
        """`linked` is 1 or 0, or null throughout if no link is known."""
        linked = pl.Series(pairs.within(self.problem.linked), dtype=pl.Int8)
        ends = {
            "source": self.project.sources["id"].gather(pairs.sources),
            "target": self.project.targets["id"].gather(pairs.targets),
            "linked": linked if len(self.problem.linked) else linked.clear(len(pairs)),
        }
        table = pl.DataFrame(ends | (columns or self.measures.of(pairs)), nan_to_null=True)
        return table.cast({"shared_terms": pl.Int64})

    def pair_blocks(self, sources: Indices) -> Iterator[pl.DataFrame]:
        """These sources with every target."""
        with progress("Measuring pairs", len(sources) * len(self.reported)) as advance:
            for pairs, columns in self.measures.with_all_targets(sources):
                kept = self.reported[pairs.targets] & ~pairs.within(self.project.selves)
                yield self.pair_table(pairs, columns).filter(kept)
                advance(len(pairs))

    def artifact_table(self, side: Per) -> pl.DataFrame:
        """Of conventional tokens, as the diagnosis is."""
        chances = self.diagnosis.chances if side == "source" else None
        measures, artifacts = self.diagnosis.measures, self.as_read(side)
        texts = measures.sources if side == "source" else measures.targets
        own = self.problem.linked.sources if side == "source" else self.problem.linked.targets
        table = artifacts.table.select(
            "id",
            title=_heading(),
            known_links=np.bincount(own, minlength=len(artifacts)),
            terms=np.diff(texts.counts.indptr),
            entropy=texts.entropies,
        )
        if chances is not None:
            table = table.with_columns(
                bits_given=measures.pointing.beliefs.bits_given, chance=chances
            )
        faults = self.diagnosis.faults(side).group_by("index").agg(faults=pl.col("fault").cast(str))
        table = table.with_row_index().join(faults, "index", "left", maintain_order="left")
        table = table.drop("index").with_columns(pl.col("faults").fill_null([]))
        return table if side == "source" else table.filter(self.reported)

    def fault_table(self) -> pl.DataFrame:
        def of(side: Per) -> pl.DataFrame:
            found = self.diagnosis.faults(side)
            if side == "target":
                found = found.filter(self.reported[found["index"].to_numpy()])
            ids = self.as_read(side)["id"].gather(found["index"])
            return found.select(pl.lit(side).alias("side"), ids, pl.exclude("index"))

        return pl.concat([of("source"), of("target")])


def _heading() -> pl.Expr:
    """A plain file has no title, so its first words stand in."""
    opening = pl.col("body").str.head(400).str.extract_all(r"\w\S*").list.join(" ")
    return pl.when(pl.col("title") != "").then("title").otherwise(opening.str.head(120))
