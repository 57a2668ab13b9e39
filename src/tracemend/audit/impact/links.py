"""Compare the links of one relation in two revisions, and judge those of changed requirements."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import polars as pl

from tracemend.audit.coverage import IS_WORK
from tracemend.audit.impact.changes import Change, LevelChanges, Status
from tracemend.audit.impact.moves import without_revision
from tracemend.core.options import SIDES
from tracemend.decisions.accepted_text import LinkIds
from tracemend.decisions.known_links import KnownLinks
from tracemend.readers.documents.outline import file_stem
from tracemend.readers.project import LoadedInputs
from tracemend.references.requirement_ids import normalize_id


class LinkState(StrEnum):
    """What became of a link whose requirement has changed."""

    CHANGED_TOO = "changed too"
    APPROVED = "approved again"
    NEW = "new"
    SUSPECT = "suspect"
    OUTDATED = "outdated"


class _Link(NamedTuple):
    status: str
    decided: datetime | None
    origin: str | None


@dataclass(frozen=True)
class RelationVersion:
    """Two sides and their links, in one revision."""

    loaded: LoadedInputs
    known: KnownLinks

    @cached_property
    def links(self) -> dict[LinkIds, _Link]:
        """The links that count, and the suspect ones."""
        rows = self.known.links.filter(IS_WORK | (pl.col("status") != "declared"))
        columns = rows.select(*SIDES, "status", "at", "origin")
        return {(source, target): _Link(*rest) for source, target, *rest in columns.iter_rows()}


@dataclass(frozen=True)
class RelationChanges:
    """The changes to the links between two levels."""

    before: RelationVersion
    after: RelationVersion
    sources: LevelChanges
    targets: LevelChanges

    @property
    def title(self) -> str:
        return f"{self.sources.name} → {self.targets.name}"

    @cached_property
    def gained(self) -> list[LinkIds]:
        return [link for link in self.after.links if link not in self._kept]

    @cached_property
    def lost(self) -> list[LinkIds]:
        """The links that are gone, by their earlier ids."""
        kept = set(self._kept.values())
        return [link for link in self.before.links if link not in kept]

    @cached_property
    def states(self) -> dict[LinkIds, LinkState]:
        """The state of each link of a requirement that has changed."""
        return {
            link: self._judge(link, change)
            for link in self.after.links
            if (change := self.sources.change_of(link[0])) and change.status is Status.CHANGED
        }

    def find_stale_references(self) -> Iterator[tuple[Change, str]]:
        """Yield each source that lost its id, with each target that still names it by that id."""
        gone = {c.old.id: c for c in self.sources.changes if c.old and not c.old.holder}
        gone = {id: c for id, c in gone.items() if c.status is Status.REMOVED or c.former_id}
        names = {id: self._name_of(id) for id in gone}
        found = {
            (source, now): None
            for source, target in self.lost
            if source in gone
            and (now := self.targets.current_id(target))
            and self._still_names(now, names[source], self.before.links[source, target].origin)
        }
        # An unknown reference is known only by its file, but may be new, or spelt in another way.
        files = {(source, self.after.loaded.functions.file_of(end)) for source, end in found}
        by_name = {normalize_id(name): id for id, name in names.items()}
        for target, key in self.after.known.declared.dangling["target", "key"].iter_rows():
            if (source := by_name.get(normalize_id(key))) and (source, target) not in files:
                found[source, target] = None
        return ((gone[source], target) for source, target in sorted(found))

    @cached_property
    def _kept(self) -> dict[LinkIds, LinkIds]:
        """The earlier ids of each link that both revisions have, by its later ids."""
        kept = {}
        for source, target in self.before.links:
            link = self.sources.current_id(source) or "", self.targets.current_id(target) or ""
            if link in self.after.links:
                kept[link] = source, target
        return kept

    @cached_property
    def _sources_of(self) -> dict[str, set[str]]:
        """By the latest id of each target, the sources that it has or had."""
        sources = defaultdict(set)
        for source, target in self.after.links:
            sources[target].add(source)
        for source, target in self.lost:
            later = self.sources.current_id(source) or source
            sources[self.targets.current_id(target) or target].add(later)
        return sources

    def _judge(self, link: LinkIds, change: Change) -> LinkState:
        source, target = link
        if self.after.links[link].status == "suspect":
            return LinkState.SUSPECT
        if link not in self._kept:
            return LinkState.NEW
        file = self.after.loaded.functions.file_of(target)
        if self._was_accepted_anew(link) or self._was_accepted_anew((source, file)):
            return LinkState.APPROVED
        if any(self._is_about(each, link) for each in self.targets.changes_within(target)):
            return LinkState.CHANGED_TOO
        # In OpenFastTrace, a link is approved again by writing the new revision into its tag.
        is_revised = change.former_id and without_revision(source)
        return LinkState.APPROVED if is_revised else LinkState.OUTDATED

    def _was_accepted_anew(self, link: LinkIds) -> bool:
        """Whether an acceptance holds that did not hold before. Format 1 covers no attributes."""
        now = self.after.links.get(link)
        if now is None or now.status != "accepted":
            return False
        earlier = self.before.links[self._kept[link]] if link in self._kept else None
        return earlier is None or (earlier.status, earlier.decided) != (now.status, now.decided)

    def _is_about(self, change: Change, link: LinkIds) -> bool:
        """Whether a change in a linked file or class is not just that of another source's code."""
        source, target = link
        for id in (change.id, *self.targets.list_holders(change)):
            if id != target and (sources := self._sources_of.get(id)):
                return source in sources
            if id == target:
                break
        return True

    def _name_of(self, id: str) -> str:
        """Return what others call a source of the earlier revision."""
        row = self.before.loaded.sources.table.row(by_predicate=pl.col("id") == id, named=True)
        own = id.removeprefix(f"{row['collection']}:")
        return file_stem(own) if own == row["paths"][0] else own

    def _still_names(self, target: str, name: str, origin: str | None) -> bool:
        """Whether a target, whose own tag or field once declared a link, still has that name."""
        loaded = self.after.loaded
        is_function = loaded.functions.file_of(target) != target
        artifacts = loaded.functions.artifacts([target]) if is_function else loaded.targets
        for title, body, cites in artifacts.table.filter(id=target)[
            "title", "body", "cites"
        ].rows():
            if any(cite["id"] == name for cite in cites or ()):
                return True
            if origin and origin.startswith(("line ", "title")):
                return bool(
                    re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-]|\.\d)", f"{title}\n{body}")
                )
        return False
