"""What is kept of an artifact, to tell later whether it has changed or moved."""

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

# MERGED:
# What is kept of an artifact, to tell later whether it has changed or moved.


class Fingerprints:
    """Those of one side, each computed when it is first needed."""

    def __init__(self, artifacts: Artifacts) -> None:
        self.artifacts = artifacts
        self.rows = {identifier: row for row, identifier in enumerate(artifacts["id"])}
        self._columns = artifacts.table.select(
            "kind", "title", "body", "change", "email", pl.col("created").dt.epoch("s")
        )

    def fingerprint(self, identifier: str) -> Fingerprint:
        content, authored = self.hashes(identifier)
        if not authored:
            return Fingerprint(identifier, content, has_twin=self._hash_counts[content] > 1)
        # A commit without changed lines goes by its message, which many share.
        changes = self.artifacts["change"]
        change = changes[self.rows[identifier]]
        return Fingerprint(
            identifier, content, authored, not change or (changes == change).sum() > 1
        )

    def hashes(self, identifier: str) -> tuple[str, str | None]:
        """The hash of the content, and for a commit that of its authorship."""
        return _compute_hashes(*self._columns.row(self.rows[identifier]))

    @cached_property
    def table(self) -> pl.DataFrame:
        """`id`, `hash` and `authored` for all."""
        prints = pl.DataFrame(
            [_compute_hashes(*row) for row in self._columns.iter_rows()],
            {"hash": pl.String, "authored": pl.String},
            orient="row",
        )
        return prints.with_columns(self.artifacts["id"])

    @cached_property
    def copies(self) -> dict[str, list[str]]:
        """For a commit that was cherry-picked, or rebased and kept, all that are the same."""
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


# MERGED:
# Find the artifact that a decision was about, after renames and rebases.


@dataclass(frozen=True)
class ArtifactMatch:
    id: str
    has_changed: bool


class ArtifactMatcher:
    """The sources or the targets as they are now."""

    def __init__(
        self, artifacts: Artifacts, documents: list[Input], levels: Collection[str]
    ) -> None:
        self.fingerprints, self._documents, self._levels = (
            Fingerprints(artifacts),
            documents,
            levels,
        )
        self._matches: dict[Fingerprint, ArtifactMatch | None] = {}

    def find(self, end: Fingerprint) -> ArtifactMatch | None:
        if end not in self._matches:
            self._matches[end] = self._search(end)
        return self._matches[end]

    def _search(self, end: Fingerprint) -> ArtifactMatch | None:
        if now := end.id if end.id in self.fingerprints.rows else self._find_in_renamed_input(end):
            # A commit's id is the hash of its content, however little of that this clone has.
            return ArtifactMatch(
                now, not end.authored and self.fingerprints.hashes(now)[0] != end.hash
            )
        now = self._find_rebased(end) if end.authored else self._find_moved(end)
        return (
            None
            if now is None
            else ArtifactMatch(now, self.fingerprints.hashes(now)[0] != end.hash)
        )

    def _find_in_renamed_input(self, end: Fingerprint) -> str | None:
        present = self.fingerprints.rows.keys()
        if now := _only(self._id_variants(end.id) & present):
            return now
        old, _, own = end.id.partition(":")
        if old in self._input_names or old in self._levels:
            return None
        fits = {f"{name}:{own}" for name in self._input_names if name} & present
        # Without levels that input may just be left out today, and `web:a.py` is no `api:a.py`.
        if not (self._levels or end.authored):
            fits = {
                now
                for now in fits
                if self.fingerprints.hashes(now)[0] == end.hash and not end.has_twin
            }
        return _only(fits)

    def _id_variants(self, identifier: str) -> set[str]:
        """An input may have gained or lost its name, as when a config gains levels."""
        gained = {f"{name}:{identifier}" for name in self._input_names if name}
        return {identifier, *gained, *[identifier.partition(":")[2]] * (None in self._input_names)}

    def _find_rebased(self, end: Fingerprint) -> str | None:
        same_change = self._ids_with("hash", end.hash, end)
        same_author = self._ids_with("authored", end.authored, end)
        if copies := same_change & same_author:
            return min(copies)
        # The merge of a single commit has that commit's change.
        reworded = None if end.has_twin else _only(same_change - self._merges)
        return reworded or _only(same_author)

    def _find_moved(self, end: Fingerprint) -> str | None:
        same = None if end.has_twin else _only(self._ids_with("hash", end.hash, end))
        if same:
            return same
        renamed = {self._renames[old] for old in self._id_variants(end.id) & self._renames.keys()}
        return _only(renamed & self.fingerprints.rows.keys())

    def _ids_with(self, column: str, value: str | None, end: Fingerprint) -> set[str]:
        """Those with this fingerprint. Under another name lies another repository or level."""
        return {
            identifier
            for identifier, name in self._index.get((column, value), ())
            if end.id.startswith(f"{name}:") or ":" not in end.id or name is None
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
            part.prefix + old: part.prefix + new
            for part in self._documents
            if part.path.is_dir()
            for old, new in find_renames(part.path).items()
        }


def _only(ids: set[str]) -> str | None:
    return next(iter(ids)) if len(ids) == 1 else None
