"""Follow each change along the links through all levels, to the tests that should run again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from tracemend.audit.impact.changes import Change, LevelChanges, Status
from tracemend.audit.impact.links import RelationChanges
from tracemend.audit.impact.parts import PartKind
from tracemend.audit.verification.results import list_needed_tests
from tracemend.core.artifacts import Artifacts
from tracemend.references.citations import find_parent_links


class Node(NamedTuple):
    """An artifact or a function. Without levels, both sides may have one id."""

    level: str
    id: str


@dataclass(frozen=True)
class Reach:
    """What one change reaches, by the later revision's ids."""

    above: frozenset[Node]  # the requirements that it serves, and theirs in turn
    below: frozenset[Node]  # all that serves it


class LinkGraph:
    """The links of all relations, and those within a level from a child to its parent."""

    def __init__(self, relations: Sequence[RelationChanges]) -> None:
        self._relations = relations
        self.levels = {level.name: level for r in relations for level in (r.sources, r.targets)}
        self.below: dict[Node, set[Node]] = defaultdict(set)
        self.above: dict[Node, set[Node]] = defaultdict(set)
        sides: dict[str, Artifacts] = {}
        for relation in relations:
            sources, targets = relation.sources, relation.targets
            sides |= {sources.name: relation.after.loaded.sources}
            sides |= {targets.name: relation.after.loaded.targets}
            for source, target in relation.after.links:
                self._connect(Node(sources.name, source), Node(targets.name, target))
            # What was linked to a change until now is touched by it as well.
            for source, target in relation.lost:
                self._connect(_follow(sources, source), _follow(targets, target))
        for level, artifacts in sides.items():
            for child, parent in find_parent_links(artifacts).iter_rows():
                self._connect(Node(level, parent), Node(level, child))

    @cached_property
    def reaches(self) -> dict[Change, Reach]:
        """What each change of content reaches. A link to a class or a file covers what is in it."""
        reaches = {}
        for level in self.levels.values():
            for change in (c for c in level.changes if c.status is not Status.MOVED):
                ids = {change.id, *level.list_holders(change), *(h.id for h in change.part.holders)}
                start = [Node(level.name, id) for id in ids]
                above, below = (self.walk(start, edges) for edges in (self.above, self.below))
                reaches[change] = Reach(above - self._removed, below - self._removed)
        return reaches

    @cached_property
    def tests(self) -> dict[Change, frozenset[Node]]:
        """The test cases that each change calls for: its own, and those of all that it reaches."""
        ends = {change: self._list_tested_ends(change) for change in self.reaches}
        cases = self._list_cases({end for own in ends.values() for end in own})
        return {
            change: frozenset(case for end in own for case in cases.get(end, ()))
            for change, own in ends.items()
        }

    def walk(self, start: Iterable[Node], edges: Mapping[Node, set[Node]]) -> frozenset[Node]:
        """Return all that the edges lead to from these nodes, in any number of steps."""
        pending = list(start)
        reached: set[Node] = set()
        while pending:
            new = edges.get(pending.pop(), set()) - reached
            reached |= new
            pending += new
        return frozenset(reached)

    def _connect(self, source: Node, target: Node) -> None:
        self.below[source].add(target)
        self.above[target].add(source)

    @cached_property
    def _removed(self) -> set[Node]:
        changes = (change for level in self.levels.values() for change in level.changes)
        return {Node(c.level, c.id) for c in changes if c.status is Status.REMOVED}

    def _list_tested_ends(self, change: Change) -> set[Node]:
        """List what may hold the tests of a change. One test does not call for the others."""
        reach, part = self.reaches[change], change.part
        ends = set(reach.below)
        if change.new and (part.kind is PartKind.TEST or change.status is Status.ADDED):
            ends.add(Node(change.level, change.id))
        elif change.new and _may_affect_neighbours(change):
            holder = part.holder if part.holder and part.kind is PartKind.FUNCTION else part
            ends.add(Node(change.level, holder.id))
        if not self._is_test_code(change):
            ends.update(end for node in reach.above for end in self.below.get(node, ()))
        return ends - self._removed

    def _is_test_code(self, change: Change) -> bool:
        if change.part.kind is PartKind.TEST:
            return True
        file = [change.part, *change.part.holders][-1]
        return Node(change.level, file.id) in self._test_files

    @cached_property
    def _test_files(self) -> set[Node]:
        """The files that are linked only as tests."""
        found = set()
        for relation in self._relations:
            for version in (relation.before, relation.after):
                verifies = (pl.col("relation") == "verifies").all()
                files = version.known.links.group_by("target_file").agg(is_test=verifies)
                found |= {
                    Node(relation.targets.name, id) for id in files.filter("is_test")["target_file"]
                }
        return found

    def _list_cases(self, ends: set[Node]) -> dict[Node, list[Node]]:
        """List the test cases within each of these ends. Code has none."""
        cases = defaultdict(list)
        for level, loaded in {r.targets.name: r.after.loaded for r in self._relations}.items():
            ids = pl.Series("target", [end.id for end in ends if end.level == level], pl.String)
            wanted = ids.to_frame().with_columns(tag_line=0)
            for end, test in list_needed_tests(loaded, wanted, set())["target", "test"].iter_rows():
                if not self._is_helper(Node(level, test)):
                    cases[Node(level, end)].append(Node(level, test))
        return cases

    def _is_helper(self, node: Node) -> bool:
        """Whether it is a changed file of functions, without a test case or a link of its own."""
        change = self.levels[node.level].change_of(node.id)
        is_file = change is not None and change.part.has_members and not change.part.holder
        return is_file and node not in self.above


def _follow(level: LevelChanges, former: str) -> Node:
    return Node(level.name, level.current_id(former) or former)


def _may_affect_neighbours(change: Change) -> bool:
    """Whether the tests beside a changed helper may depend on it. A new import does no harm."""
    if change.part.kind is PartKind.FUNCTION or not change.old or not change.new:
        return True
    remaining = iter(change.new.content[:-1])
    return not change.part.has_members or not all(
        token in remaining for token in change.old.content[:-1]
    )
