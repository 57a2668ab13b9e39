"""Why an artifact is hard to trace, found without any known link."""

from copy import copy
from functools import cached_property

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats
from tracemend.core.options import Per
from tracemend.explanation.faults import Examination
from tracemend.explanation.measures import Measures
from tracemend.explanation.outlook.forecast import Outlook
from tracemend.explanation.wording import listed
from tracemend.models.project import Project
from tracemend.models.similarity.material import Material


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
