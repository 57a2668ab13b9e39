"""What a `--range` did to one relation between documents, as the review page asks for it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

from tracemend.audit.impact.changes import Change, Status
from tracemend.audit.impact.links import RelationChanges
from tracemend.audit.impact.report import Impact
from tracemend.core.options import Side
from tracemend.decisions.accepted_text import LinkIds
from tracemend.readers.project import LoadedInputs


class RelationRange:
    """The artifacts that a range touches, and how. Ids are those at its later end."""

    def __init__(self, impact: Impact, relation: RelationChanges) -> None:
        self.title, self._relation = impact.title, relation
        self._touched = impact.find_touched(relation)
        self._levels = {"source": relation.sources, "target": relation.targets}

    @classmethod
    def from_impact(cls, impact: Impact, loaded: LoadedInputs) -> Self | None:
        """Return the range of this relation, or None if its targets are commits."""
        own = (each for each in impact.relations if each.after.loaded.relation == loaded.relation)
        return next((cls(impact, relation) for relation in own), None)

    def describe_touched(self, side: Side) -> dict[str, str | None]:
        """Map each id that the range touches to what became of it, if anything did."""
        ids = self._touched.sources if side == "source" else self._touched.targets
        level = self._levels[side]
        within = {id: Status.CHANGED.value if level.changes_within(id) else None for id in ids}
        return within | {id: c.status.value for id in ids if (c := level.change_of(id))}

    @cached_property
    def outdated(self) -> set[LinkIds]:
        """The links on which `check` fails until they are approved, also by their files."""
        file_of, links = self._relation.after.loaded.functions.file_of, self._touched.outdated
        return {*links, *((source, file_of(target)) for source, target in links)}

    def list_edits(self, side: Side, identifier: str) -> Sequence[Change]:
        """List the changes to an artifact's text, or to its functions. A new one has none."""
        level = self._levels[side]
        own = level.change_of(identifier)
        return () if own and own.status is Status.ADDED else level.changes_within(identifier)

    def list_facts(self, side: Side, identifier: str) -> list[tuple[str, str]]:
        """Return an artifact's former id and the links that it gained and lost, if any."""
        level, at = self._levels[side], 0 if side == "source" else 1
        file_of = self._relation.after.loaded.functions.file_of
        own = level.change_of(identifier)

        def list_partners(links: Sequence[LinkIds]) -> str:
            ends = ((level.current_id(link[at]) or link[at], link[1 - at]) for link in links)
            return ", ".join(other for end, other in ends if identifier in (end, file_of(end)))

        facts = {
            "formerly": own.former_id if own else None,
            "gained links to": list_partners(self._relation.gained),
            "lost links to": list_partners(self._relation.lost),
        }
        return [(name, value) for name, value in facts.items() if value]
