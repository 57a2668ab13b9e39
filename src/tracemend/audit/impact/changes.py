"""Compare the documents of one level in two revisions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import polars as pl

from tracemend.audit.impact.moves import find_moves, pair_by
from tracemend.audit.impact.parts import Part, PartKind, divide_files, list_documents
from tracemend.core.artifacts import Artifacts
from tracemend.core.differences import Span, diff_words
from tracemend.readers.code.index import FunctionIndex
from tracemend.readers.id_lookup import without_overload

_COMPARED_COLUMNS = ("title", "body", "attributes")


class Status(StrEnum):
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"
    MOVED = "moved"  # or renamed, with the same content


@dataclass(frozen=True, eq=False)
class Change:
    """What became of one part between the two revisions."""

    level: str
    status: Status
    old: Part | None
    new: Part | None

    @property
    def part(self) -> Part:
        """Its latest version."""
        part = self.new or self.old
        assert part is not None
        return part

    @property
    def id(self) -> str:
        return self.part.id

    @property
    def former_id(self) -> str | None:
        return self.old.id if self.old and self.old.id != self.id else None

    @property
    def before(self) -> str:
        return self.old.text if self.old else ""

    @property
    def after(self) -> str:
        return self.new.text if self.new else ""

    @cached_property
    def words(self) -> list[Span]:
        return diff_words(self.before, self.after)


@dataclass(frozen=True)
class LevelVersion:
    """A level, or a side, in one revision."""

    artifacts: Artifacts
    functions: FunctionIndex


class LevelChanges:
    """The changes of one level. `item_kind` says what its documents are, unless they are code."""

    def __init__(
        self, name: str, before: LevelVersion, after: LevelVersion, item_kind: PartKind
    ) -> None:
        self.name = name
        old_ids, new_ids = _find_differing(before.artifacts, after.artifacts)
        gone = list_documents(before.artifacts, old_ids, item_kind)
        new = list_documents(after.artifacts, new_ids, item_kind)
        old_parts = divide_files(gone, before.functions)
        new_parts = divide_files(new, after.functions)
        documents = pair_by(lambda part: part.id, gone, new) | find_moves(gone, new)

        pairs: dict[Part, Part] = {}
        removed = [old_parts[document.id][0] for document in gone]
        added = [new_parts[document.id][0] for document in new]
        gone = [part for document in gone for part in old_parts[document.id][1:]]
        new = [part for document in new for part in new_parts[document.id][1:]]
        for old_document, new_document in documents.items():
            (old_rest, *olds), (new_rest, *news) = (
                old_parts[old_document.id],
                new_parts[new_document.id],
            )
            pairs |= {old_rest: new_rest} | _pair_within_file(olds, news)
            gone += olds
            new += news
        pairs |= find_moves(gone, new)

        self._pairs = pairs
        self._new_ids = {old.id: part.id for old, part in pairs.items()}
        self._removed_ids = {part.id for part in (*removed, *gone)}
        self.changes = [
            *self._compare_pairs(),
            *(Change(name, Status.ADDED, None, part) for part in (*added, *new)),
            *(Change(name, Status.REMOVED, part, None) for part in (*removed, *gone)),
        ]

    def current_id(self, former: str) -> str | None:
        """Return the later id of what had this one, or None if it was removed."""
        return None if former in self._removed_ids else self._new_ids.get(former, former)

    def change_of(self, id: str) -> Change | None:
        return self._by_id.get(id)

    def changes_within(self, id: str) -> Sequence[Change]:
        """List the changes of content to an item, or anywhere in a function, class or file."""
        return self._by_holder.get(id, ())

    def list_holders(self, change: Change) -> list[str]:
        """List the later ids of the classes and the file that hold a change, or held it."""
        former = (self._pairs.get(each) for each in change.old.holders) if change.old else ()
        holders = (*(change.new.holders if change.new else ()), *former)
        return list(dict.fromkeys(holder.id for holder in holders if holder))

    def _compare_pairs(self) -> Iterator[Change]:
        for old, new in self._pairs.items():
            if not old.is_like(new):
                yield Change(self.name, Status.CHANGED, old, new)
            elif old.id != new.id and not self._went_with_holder(old, new):
                yield Change(self.name, Status.MOVED, old, new)

    def _went_with_holder(self, old: Part, new: Part) -> bool:
        has_stayed = old.holder is not None and self._pairs.get(old.holder) is new.holder
        return has_stayed and old.short_name == new.short_name

    @cached_property
    def _by_id(self) -> dict[str, Change]:
        return {change.id: change for change in reversed(self.changes)}

    @cached_property
    def _by_holder(self) -> dict[str, list[Change]]:
        within = defaultdict(list)
        for change in self.changes:
            if change.status is not Status.MOVED:
                for id in (*([change.id] if change.new else []), *self.list_holders(change)):
                    within[id].append(change)
        return within


def _find_differing(before: Artifacts, after: Artifacts) -> tuple[list[str], list[str]]:
    """Return the documents of each revision that the other does not have just so."""
    old, new = (
        side.table.filter(kind="document").select("id", hash=pl.struct(_COMPARED_COLUMNS).hash())
        for side in (before, after)
    )
    return (
        old.join(new, ["id", "hash"], "anti")["id"].to_list(),
        new.join(old, ["id", "hash"], "anti")["id"].to_list(),
    )


def _pair_within_file(gone: list[Part], new: list[Part]) -> dict[Part, Part]:
    """Pair the parts that kept their names. Overloads may be numbered anew, so text comes first."""
    pairs = pair_by(lambda part: (without_overload(part.name), part.body), gone, new)
    pairs |= pair_by(lambda part: part.name, gone, new)
    return pairs | pair_by(lambda part: without_overload(part.name), gone, new)
