"""The impact of a range: the changes of all levels, what they reach, and what `check` looks at."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from tracemend.audit.coverage import natural_sort_key
from tracemend.audit.impact.changes import Change, LevelChanges, LevelVersion, Status
from tracemend.audit.impact.links import LinkState, RelationChanges, RelationVersion
from tracemend.audit.impact.parts import PartKind
from tracemend.audit.impact.reach import LinkGraph, Node
from tracemend.audit.scope import Touched
from tracemend.core.artifacts import STRING_LIST, WORDS_TYPE
from tracemend.core.options import SIDES, Side
from tracemend.decisions.accepted_text import ChangedEnd
from tracemend.readers.code.index import FunctionIndex
from tracemend.readers.git.ranges import RangeEnds
from tracemend.readers.project import LoadedInputs

_CHANGES_SCHEMA = pl.Schema(
    dict.fromkeys(("level", "id", "kind", "status", "former_id", "title"), pl.String())
    | {"words": WORDS_TYPE, "reaches": STRING_LIST}
)
_LINKS_SCHEMA = dict.fromkeys(("between", *SIDES, "status"), pl.String)
_TESTS_SCHEMA = pl.Schema({"level": pl.String(), "id": pl.String(), "because": STRING_LIST})


@dataclass(frozen=True)
class Impact:
    """All that a range changed in the documents."""

    title: str  # the range as it was written
    ends: Sequence[RangeEnds]
    relations: Sequence[RelationChanges]  # from the top down

    @classmethod
    def from_versions(
        cls,
        title: str,
        ends: Sequence[RangeEnds],
        versions: Sequence[tuple[RelationVersion, RelationVersion]],
    ) -> Self:
        """Compare the earlier and the later version of each relation."""
        sides: dict[str, tuple[LoadedInputs, LoadedInputs, Side]] = {}
        for before, after in versions:
            sides.setdefault(
                level_name(after.loaded, "source"), (before.loaded, after.loaded, "source")
            )
            # As a target, a level has its functions indexed already.
            sides[level_name(after.loaded, "target")] = (before.loaded, after.loaded, "target")
        levels = {name: _compare_level(name, *side) for name, side in sides.items()}
        relations = [
            RelationChanges(before, after, *(levels[level_name(after.loaded, s)] for s in SIDES))
            for before, after in versions
        ]
        return cls(title, ends, relations)

    @cached_property
    def graph(self) -> LinkGraph:
        return LinkGraph(self.relations)

    @cached_property
    def changes(self) -> dict[str, list[Change]]:
        """The changes of each level, in the order of their ids."""
        ordered = {}
        for name, level in self.graph.levels.items():
            ids = pl.DataFrame({"id": [change.id for change in level.changes]}, {"id": pl.String})
            order = ids.select(pl.arg_sort_by(natural_sort_key("id"), maintain_order=True))
            ordered[name] = [level.changes[at] for at in order.to_series()]
        return ordered

    def change_of(self, loaded: LoadedInputs, side: Side, id: str) -> Change | None:
        level = self.graph.levels.get(level_name(loaded, side))
        return level.change_of(id) if level else None

    def touched(self, loaded: LoadedInputs) -> Touched | None:
        """Return what the range touches in a relation, or None if its targets are commits."""
        for relation in self.relations:
            if relation.after.loaded.relation == loaded.relation:
                return self.find_touched(relation)
        return None

    def find_touched(self, relation: RelationChanges) -> Touched:
        links = {
            (source, target)
            for source, target in relation.after.links
            if relation.sources.change_of(source)
            or relation.targets.change_of(target)
            or relation.targets.changes_within(target)
        }
        links.update(relation.gained)
        sources = {change.id for change in relation.sources.changes} | {s for s, _ in links}
        # A link that another relation lost may have been to a test, within a level of code.
        siblings = (each for each in self.relations if each.sources is relation.sources)
        sources |= {relation.sources.current_id(s) or s for each in siblings for s, _ in each.lost}
        # A requirement that a change only reaches is asked for no new link, but its tests count.
        linked = {source for source, _ in relation.after.links}
        sources |= {id for id in linked if Node(relation.sources.name, id) in self._reached}
        targets = {change.id for change in relation.targets.changes} | {t for _, t in links}
        targets |= {relation.targets.current_id(target) or target for _, target in relation.lost}
        targets |= {relation.after.loaded.functions.file_of(id) for id in targets}
        outdated = {
            link: [ChangedEnd("source", change.before, change.after)]
            for link, state in relation.states.items()
            if state is LinkState.OUTDATED and (change := relation.sources.change_of(link[0]))
        }
        stale = {
            (change.former_id or change.id, target): change.id if change.new else None
            for change, target in relation.find_stale_references()
        }
        return Touched(frozenset(sources), frozenset(targets), frozenset(links), outdated, stale)

    @cached_property
    def change_table(self) -> pl.DataFrame:
        """Each change, with its `words` and the ids that it `reaches`."""
        rows = [
            {
                "level": change.level,
                "id": change.id,
                "kind": change.part.kind.value,
                "status": change.status.value,
                "former_id": change.former_id,
                "title": change.part.title or None,
                "words": [span._asdict() for span in change.words] if _has_words(change) else None,
                "reaches": [node.id for node in self.list_reached(change)],
            }
            for changes in self.changes.values()
            for change in changes
        ]
        return pl.DataFrame(rows, _CHANGES_SCHEMA)

    @cached_property
    def link_table(self) -> pl.DataFrame:
        """The links that were gained or lost, and the state of each of a changed requirement."""
        rows = [(r.title, *link, status) for r in self.relations for link, status in _list_links(r)]
        return pl.DataFrame(rows, _LINKS_SCHEMA, orient="row")

    @cached_property
    def test_table(self) -> pl.DataFrame:
        """Each test case to run again, and the changes `because` of which it should."""
        causes = defaultdict(list)
        for change in (change for changes in self.changes.values() for change in changes):
            for test in self.graph.tests.get(change, ()):
                causes[test].append(change.id)
        rows = [(*test, because) for test, because in causes.items()]
        return pl.DataFrame(rows, _TESTS_SCHEMA, orient="row").sort(natural_sort_key("id"), "id")

    def list_reached(self, *changes: Change) -> list[Node]:
        """List what some changes reach, from the top level down and then by id."""
        return sorted(set().union(*map(self.reached_by, changes)), key=self._places.__getitem__)

    def reached_by(self, change: Change) -> frozenset[Node]:
        reach = self.graph.reaches.get(change)
        return reach.above | reach.below if reach else frozenset()

    @cached_property
    def _reached(self) -> set[Node]:
        return set().union(*map(self.reached_by, self.graph.reaches))

    @cached_property
    def _places(self) -> dict[Node, int]:
        nodes = pl.DataFrame(
            list(self._reached), dict.fromkeys(Node._fields, pl.String), orient="row"
        )
        level = pl.col("level").cast(pl.Enum(list(self.graph.levels)))
        rows = nodes.sort(level, natural_sort_key("id"), "id").iter_rows()
        return {Node(*row): place for place, row in enumerate(rows)}


def level_name(loaded: LoadedInputs, side: Side) -> str:
    """Return a side's level, or without levels `sources` or `targets`."""
    if relation := loaded.relation:
        return relation.source if side == "source" else relation.target
    return f"{side}s"


def _compare_level(
    name: str, before: LoadedInputs, after: LoadedInputs, side: Side
) -> LevelChanges:
    if side == "source":
        old, new = (LevelVersion(v.sources, FunctionIndex(v.sources)) for v in (before, after))
        return LevelChanges(name, old, new, PartKind.REQUIREMENT)
    old, new = (LevelVersion(v.targets, v.functions) for v in (before, after))
    if after.relation_name == "verifies":
        return LevelChanges(name, old, new, PartKind.TEST)
    inputs = [input for input in after.inputs if input.option == "targets"]
    is_code = not all(input.holds_requirements for input in inputs)
    return LevelChanges(name, old, new, PartKind.FILE if is_code else PartKind.REQUIREMENT)


def _has_words(change: Change) -> bool:
    """Whether a report gives the text. That of added or removed code would only repeat the code."""
    is_whole_text = change.part.is_prose and change.status is not Status.MOVED
    return change.status is Status.CHANGED or is_whole_text


def _list_links(relation: RelationChanges) -> Iterator[tuple[tuple[str, str], str]]:
    for link, state in relation.states.items():
        if state is not LinkState.NEW:
            yield link, state.value
    yield from ((link, "gained") for link in relation.gained)
    yield from ((link, "lost") for link in relation.lost)
