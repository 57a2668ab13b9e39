"""Narrow the checks to what a range touches, without losing a finding that it brought about."""

from dataclasses import replace

from tracemend.audit.coverage import Coverage
from tracemend.audit.impact.links import RelationChanges
from tracemend.audit.scope import Touched
from tracemend.core.options import SIDES, Side


def narrow_coverage(
    coverage: Coverage, earlier: Coverage, changes: RelationChanges, touched: Touched
) -> Coverage:
    """Keep in scope what is touched, and whatever has a finding that it did not have earlier.

    A requirement may become an orphan without changing, as when its status leaves `draft`.
    """
    in_scope = {"source": set(touched.sources), "target": set(touched.targets)}
    for side, level in zip(SIDES, (changes.sources, changes.targets), strict=True):
        if findings := {
            (id, what) for id, what in _list_findings(coverage, side) if id not in in_scope[side]
        }:
            old = {(level.current_id(id), what) for id, what in _list_findings(earlier, side)}
            in_scope[side].update(id for id, what in findings if (id, what) not in old)
    sources, targets = (frozenset(in_scope[side]) for side in SIDES)
    return replace(coverage, touched=replace(touched, sources=sources, targets=targets))


def _list_findings(coverage: Coverage, side: Side) -> list[tuple[str, str]]:
    """List each artifact of a side that has a finding, and what that finding is about."""
    findings = [(id, "orphan") for id in coverage.states(side).filter(state="orphan")["id"]]
    findings += coverage.dangling.filter(side=side)["id", "key"].rows()
    if side == "source":
        findings += coverage.needs.filter(state="unmet")["id", "type"].rows()
        findings += coverage.links.filter(status="suspect")["source", "target"].rows()
    return findings
