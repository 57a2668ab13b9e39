"""The task of linking: the masked artifacts, and what is known of their links."""

from dataclasses import dataclass
from typing import Self

from tracemend.core.artifacts import Artifacts
from tracemend.core.pairs import Pairs
from tracemend.decisions.known_links import KnownLinks
from tracemend.linking.units import RankedLinks, RankedTargets
from tracemend.models.base import Project
from tracemend.readers.project import LoadedInputs


@dataclass(frozen=True, eq=False)
class LinkingTask:
    """The artifacts to link and their known links, before any model is fitted."""

    sources: Artifacts  # the linkable ones, as read; `project` has them masked, row for row
    targets: RankedTargets  # likewise
    project: Project
    known: KnownLinks
    links: RankedLinks

    @classmethod
    def from_known(
        cls, known: KnownLinks, sources: Artifacts, targets: RankedTargets, project: Project
    ) -> Self:
        """Give the project the labels that follow from the known links."""
        links = RankedLinks.from_known(known, sources, targets)
        project = project.with_labels(
            links.labels, rejected=links.rejected, accepted=links.accepted
        )
        return cls(sources=sources, targets=targets, project=project, known=known, links=links)

    @property
    def loaded(self) -> LoadedInputs:
        return self.targets.loaded

    @property
    def linked(self) -> Pairs:
        return self.links.linked

    def with_decisions(self, known: KnownLinks) -> Self:
        """Return this task after further decisions. No text is read or tokenised again."""
        return self.from_known(known, self.sources, self.targets, self.project)
