"""What a model is allowed to see."""

from dataclasses import dataclass
from functools import cached_property

from tracemend.core.arrays import Mask
from tracemend.core.artifacts import Artifacts
from tracemend.core.pairs import Pairs
from tracemend.core.timeline import Timeline
from tracemend.pairing.retrieval import retrieve
from tracemend.text.views import Views


@dataclass(frozen=True, eq=False)
class Project:
    """Both sides, with references already masked, and what is derived from them once."""

    sources: Artifacts
    targets: Artifacts
    known: Pairs
    cites_unknown: Mask  # targets that cite an issue which is not among the sources

    @cached_property
    def views(self) -> Views:
        return Views.of(self.sources, self.targets)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.sources, self.targets)

    @cached_property
    def candidates(self) -> Pairs:
        """Found without the known links, so that hiding a link does not change them."""
        return retrieve(self.views, self.timeline)
