"""Turn the requirement tasks into projects as a model sees them, with their true links."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from benchmarks.datasets.tasks import Task
from tracemend.core.pairs import Pairs
from tracemend.linking.pipeline import join_linked_names, prepare
from tracemend.linking.units import RankedTargets
from tracemend.models.base import Project
from tracemend.readers.project import read_inputs

# These families had no part in choosing features and settings.
UNSEEN_FAMILIES = ("aws", "doorstop")


@dataclass(frozen=True)
class RequirementSet:
    """One task's project, with no link known, and its true links."""

    task: Task
    project: Project
    links: Pairs

    @classmethod
    def from_task(cls, task: Task) -> Self:
        project = prepare(read_inputs(task.options)).project
        return cls(task, project, task.link_pairs(project.sources, project.targets))

    @property
    def is_complete(self) -> bool:
        """Whether a source without a link has none. In a tagged project it may only lack a tag."""
        return "include" not in self.task.options

    def sample_known_links(self, count: int, seed: int) -> Pairs:
        """Return every link of some random linked sources."""
        linked = np.random.default_rng(seed).permutation(np.unique(self.links.sources))
        return self.links[self.links.has_source_in(linked[:count])]

    def count_linked_sources(self, share: float) -> int:
        return round(share * len(np.unique(self.links.sources)))

    def without_history(self) -> Project:
        return replace(self.project, read_history=lambda: None)

    def with_other_level(self, tasks: Sequence[Task]) -> Project | None:
        """Return the project with the links of its code known if it has tests, and the reverse."""
        name = self.task.name
        names = {
            name.replace("-code", "-tests"),
            name.replace("-tests", "-code"),
            name.replace("-tests", ""),
        }
        for other in (task for task in tasks if task.name in names - {name}):
            targets = RankedTargets.from_inputs(read_inputs(other.options)).artifacts
            links = pl.DataFrame(other.links, ["source", "target"], orient="row")
            texts = join_linked_names(links, self.project.sources, targets)
            return replace(self.project, read_linked_names=texts.clone)
        return None
