"""Fingerprint artifacts, and find them again after renames and rebases."""

import hashlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.decisions.store import Fingerprint
from tracemend.readers.files import normalize_newlines
from tracemend.readers.git.repository import find_renames
from tracemend.readers.input import Input


@dataclass(frozen=True)
class ArtifactMatch:
    """An artifact's current id, and whether its content differs from the fingerprint."""

    id: str
    has_changed: bool


class ArtifactMatcher:
    """Finds, among today's sources or targets, the artifact that a decision was about."""

    def __init__(self, artifacts: Artifacts, inputs: list[Input], levels: Collection[str]) -> None:
        self.fingerprints = Fingerprints(artifacts)
        self._inputs, self._levels = inputs, levels
        self._matches: dict[Fingerprint, ArtifactMatch | None] = {}

    def find(self, stored: Fingerprint) -> ArtifactMatch | None:
        """Return the artifact with this fingerprint, or None if it is gone or ambiguous."""
        if stored not in self._matches:
            self._matches[stored] = self._search(stored)
        return self._matches[stored]

    def _search(self, stored: Fingerprint) -> ArtifactMatch | None:
        found = (
            stored.id
            if stored.id in self.fingerprints.rows
            else self._find_in_renamed_input(stored)
        )
        if found:
            # A commit's id is the hash of its content, however little of that this clone has.
            return ArtifactMatch(found, not stored.authored and self._has_changed(found, stored))
        found = self._find_rebased(stored) if stored.authored else self._find_moved(stored)
        return None if found is None else ArtifactMatch(found, self._has_changed(found, stored))

    def _has_changed(self, identifier: str, stored: Fingerprint) -> bool:
        return self.fingerprints.hashes(identifier)[0] != stored.hash

    def _find_in_renamed_input(self, stored: Fingerprint) -> str | None:
        present = self.fingerprints.rows.keys()
        if found := _only(self._id_variants(stored.id) & present):
            return found
        old_name, _, own_id = stored.id.partition(":")
        if old_name in self._input_names or old_name in self._levels:
            return None
        candidates = {f"{name}:{own_id}" for name in self._input_names if name} & present
        # Without levels, that input may just be left out today: `web:a.py` is not `api:a.py`.
        if not (self._levels or stored.authored):
            candidates = {
                id for id in candidates if not (stored.has_twin or self._has_changed(id, stored))
            }
        return _only(candidates)

    def _id_variants(self, identifier: str) -> set[str]:
        """Return the id with and without an input's name, which adding levels may change."""
        variants = {identifier, *(f"{name}:{identifier}" for name in self._input_names if name)}
        if None in self._input_names:
            variants.add(identifier.partition(":")[2])
        return variants

    def _find_rebased(self, stored: Fingerprint) -> str | None:
        same_change = self._ids_with("hash", stored.hash, stored)
        same_author = self._ids_with("authored", stored.authored, stored)
        if copies := same_change & same_author:
            return min(copies)
        # The merge of a single commit has that commit's change.
        reworded = None if stored.has_twin else _only(same_change - self._merges)
        return reworded or _only(same_author)

    def _find_moved(self, stored: Fingerprint) -> str | None:
        same = None if stored.has_twin else _only(self._ids_with("hash", stored.hash, stored))
        if same:
            return same
        renamed = {
            self._renames[old] for old in self._id_variants(stored.id) & self._renames.keys()
        }
        return _only(renamed & self.fingerprints.rows.keys())

    def _ids_with(self, column: str, value: str | None, stored: Fingerprint) -> set[str]:
        """Return the ids with this hash, except those of another repository or level."""
        return {
            identifier
            for identifier, name in self._index.get((column, value), ())
            if stored.id.startswith(f"{name}:") or ":" not in stored.id or name is None
        }

    @cached_property
    def _input_names(self) -> set[str | None]:
        return set(self.fingerprints.artifacts["collection"].unique())

    @cached_property
    def _merges(self) -> set[str]:
        return set(self.fingerprints.artifacts.table.filter(pl.col("parents").list.len() > 1)["id"])

    @cached_property
    def _index(self) -> dict[tuple[str, str | None], list[tuple[str, str | None]]]:
        artifacts = self.fingerprints.artifacts
        index: dict[tuple[str, str | None], list[tuple[str, str | None]]] = {}
        # Issues keep their ids. One that is absent was left out of the export.
        if "issue" not in artifacts["kind"]:
            table = self.fingerprints.table.with_columns(artifacts["collection"])
            for content, authored, identifier, name in table.iter_rows():
                for key in (("hash", content), ("authored", authored)):
                    index.setdefault(key, []).append((identifier, name))
        return index

    @cached_property
    def _renames(self) -> dict[str, str]:
        return {
            input.prefix + old: input.prefix + new
            for input in self._inputs
            if input.path.is_dir()
            for old, new in find_renames(input.path).items()
        }


class Fingerprints:
    """The fingerprints of one side's artifacts, each computed when it is first needed."""

    def __init__(self, artifacts: Artifacts) -> None:
        self.artifacts = artifacts
        self.rows = {identifier: row for row, identifier in enumerate(artifacts["id"])}
        self._columns = artifacts.table.select(
            "kind", "title", "body", "change", "email", pl.col("created").dt.epoch("s")
        )

    def fingerprint(self, identifier: str) -> Fingerprint:
        content, authored = self.hashes(identifier)
        if authored:
            # A commit without changed lines is hashed by its message, which many share.
            changes = self.artifacts["change"]
            change = changes[self.rows[identifier]]
            has_twin = not change or (changes == change).sum() > 1
        else:
            has_twin = self._hash_counts[content] > 1
        return Fingerprint(id=identifier, hash=content, authored=authored, has_twin=has_twin)

    def hashes(self, identifier: str) -> tuple[str, str | None]:
        """Return the content's hash and, for a commit, that of its author, time and subject."""
        return _compute_hashes(*self._columns.row(self.rows[identifier]))

    @cached_property
    def table(self) -> pl.DataFrame:
        """The `hash`, `authored` and `id` of every artifact."""
        hashes = pl.DataFrame(
            [_compute_hashes(*row) for row in self._columns.iter_rows()],
            {"hash": pl.String, "authored": pl.String},
            orient="row",
        )
        return hashes.with_columns(self.artifacts["id"])

    @cached_property
    def copies(self) -> dict[str, list[str]]:
        """For each commit that was cherry-picked, or rebased and kept, all its copies."""
        groups = (
            self.artifacts.table.filter(pl.col("change").is_not_null())
            .group_by("collection", "change", "email", "created", "title")
            .agg("id")
            .filter(pl.col("id").list.len() > 1)
        )
        return {identifier: group for group in groups["id"].to_list() for identifier in group}

    @cached_property
    def _hash_counts(self) -> Counter[str]:
        return Counter(self.table["hash"])


def _compute_hashes(
    kind: str, title: str, body: str, change: str | None, email: str | None, created: int | None
) -> tuple[str, str | None]:
    if kind != "commit":
        return _digest(title, body), None
    content = _digest(change) if change else _digest(title, body)
    return content, _digest(email or "", str(created), title)


def _digest(*texts: str) -> str:
    # Checkouts and exports differ in their line ends, with nothing changed.
    plain = "\0".join(normalize_newlines(text).strip() for text in texts)
    return hashlib.sha256(plain.encode()).hexdigest()[:20]


def _only(ids: set[str]) -> str | None:
    return next(iter(ids)) if len(ids) == 1 else None
