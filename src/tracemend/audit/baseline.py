"""Tell which findings an earlier revision had too, for `check --since`.

Both revisions are checked under today's config. A finding is old only if the earlier check has the
same one, by today's ids. Whatever cannot be shown to be the same is new.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from typing import NamedTuple

import polars as pl

from tracemend.audit import counts
from tracemend.audit.checks import AuditReport, Check, RelationChecks
from tracemend.audit.impact.changes import LevelChanges, Status
from tracemend.audit.impact.links import RelationChanges
from tracemend.audit.impact.moves import pair_by
from tracemend.audit.impact.report import Impact
from tracemend.audit.places import Finding, list_findings
from tracemend.audit.scope import IS_ISSUE
from tracemend.audit.unread_digests import UnreadDigests
from tracemend.audit.verification.results import NO_TEST, select_verifying_links
from tracemend.core.options import SIDES

# The notes of these say what the finding is about. Others' notes only explain it.
_IDENTIFIED_BY_NOTE = (counts.DANGLING, counts.SUSPECT, counts.DELETED_END, counts.DISPUTED)
_NEEDS = (counts.UNMET_NEED, counts.UNCHECKED_NEED)


class CheckedRevision(NamedTuple):
    report: AuditReport
    digests: UnreadDigests


class _Identity(NamedTuple):
    """What makes two findings of one check the same: their ends, and no detail that is new."""

    source: str | None
    target: str | None
    details: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Baseline:
    """The check of an earlier revision, and how its artifacts have moved since."""

    now: CheckedRevision
    then: CheckedRevision
    changes: Impact  # with a relation for each of the reports'
    time: datetime  # of the earlier revision

    def mark_old_findings(self) -> AuditReport:
        """Return today's report, in which each check keeps its old findings apart."""
        report = self.now.report
        versions = zip(
            report.relations, self.then.report.relations, self.changes.relations, strict=True
        )
        relations = [
            replace(now, find_old=partial(self._find_old, now, then, changes))
            for now, then, changes in versions
        ]
        return replace(report, relations=relations, since=self.changes.title)

    def _find_old(
        self, now: RelationChecks, then: RelationChecks, changes: RelationChanges, check: Check
    ) -> list[bool]:
        """Tell for each finding whether it is old. An earlier one accounts for only one."""
        earlier = defaultdict(list)
        later_issues = self._list_later_issues(then)
        moved = _pair_empty_files(changes.targets)
        for own in (each for each in then.checks if each.name == check.name):
            for source, target, details in filter(None, _identify(then, own, self.then.digests)):
                if (source is None or target is None) and (source or target) in later_issues:
                    continue
                source = source and (changes.sources.current_id(source) or source)
                target = target and (
                    changes.targets.current_id(target) or moved.get(target, target)
                )
                if not (check.counted is counts.UNVERIFIED and source in self._lost_a_test):
                    earlier[source, target].append(details)

        def take_earlier(identity: _Identity) -> bool:
            candidates = earlier.get(identity[:2], [])
            found = next((each for each in candidates if identity.details <= each), None)
            if found is not None:
                candidates.remove(found)
            return found is not None

        identities = _identify(now, check, self.now.digests)
        return [identity is not None and take_earlier(identity) for identity in identities]

    def _list_later_issues(self, relation: RelationChecks) -> set[str]:
        """List the issues that needed no link yet. A tracker has no revisions, so dates decide."""
        coverage = relation.coverage
        columns = ("closed", "created") if coverage.targets_are_commits else ("created",)
        is_later = (pl.coalesce(columns) > self.time).fill_null(True)
        sides = coverage.loaded.sources.table, coverage.loaded.targets.table
        return {id for side in sides for id in side.filter(IS_ISSUE, is_later)["id"]}

    @cached_property
    def _lost_a_test(self) -> set[str | None]:
        """The requirements that lost a link which may have been to a test.

        The earlier revision has no test results, without which some tests are not known as such.
        """
        found = set()
        for then, changes in zip(self.then.report.relations, self.changes.relations, strict=True):
            verifying = set(select_verifying_links(then.coverage).select(SIDES).iter_rows())
            found |= {changes.sources.current_id(s) for s, _ in verifying & set(changes.lost)}
        return found


def _pair_empty_files(level: LevelChanges) -> dict[str, str]:
    """Give the later id of each empty file that moved, as an `__init__.py` does with its package.

    It has no content by which `LevelChanges` could have followed it.
    """
    empty = [each for each in level.changes if not (each.part.text or each.part.has_members)]
    gone, new = (
        [each.part for each in empty if each.status is status and not each.part.holder]
        for status in (Status.REMOVED, Status.ADDED)
    )
    return {old.id: part.id for old, part in pair_by(lambda p: p.short_name, gone, new).items()}


def _identify(
    relation: RelationChecks, check: Check, digests: UnreadDigests
) -> Iterator[_Identity | None]:
    """Yield the identity of each finding, or None for one that can never be old."""
    untested: Collection[str] = ()
    if check.counted is counts.UNVERIFIED and relation.verification is not None:
        untested = set(relation.verification.filter(result=NO_TEST)["id"])
    for finding in list_findings(check.findings):
        source, target, note = finding.source, finding.target, finding.note or ""
        if check.counted is counts.UNREAD:
            yield _identify_unread(finding, digests.by_place)
        elif check.counted is counts.UNVERIFIED:
            # Nothing says how a test ended at the earlier revision, or whether it was run.
            yield _Identity(source, target) if source in untested else None
        elif check.counted in _IDENTIFIED_BY_NOTE:
            yield _Identity(source, target, frozenset([note]))
        elif check.counted in _NEEDS:
            yield _Identity(source, target, frozenset(note.removeprefix("needs ").split(", ")))
        else:
            yield _Identity(source, target)


def _identify_unread(finding: Finding, digests: Mapping[tuple[str, str], str]) -> _Identity | None:
    """Identify what was not read by its digest alone, so that its file may have moved."""
    digest = digests.get((finding.place or "", finding.note or ""))
    return _Identity(None, None, frozenset([digest])) if digest else None
