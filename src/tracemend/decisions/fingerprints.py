"""Hash an artifact's content, so that a later change to it can be told."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import Artifacts, is_whole_file
from tracemend.decisions.attributes import covered, hash_attributes
from tracemend.decisions.code_text import strip_tags
from tracemend.decisions.store import Fingerprint, digest
from tracemend.readers.input import Input
from tracemend.readers.tools.cited_files import base_folder


class Fingerprints:
    """The fingerprints of one side's artifacts, each computed when it is first needed."""

    def __init__(self, artifacts: Artifacts) -> None:
        self.artifacts = artifacts
        self.rows = {identifier: row for row, identifier in enumerate(artifacts["id"])}
        self._columns = artifacts.table.select(
            "kind", "title", "body", "change", "email", pl.col("created").dt.epoch("s")
        )
        self._details = artifacts.table.select(
            "kind", "title", "body", "attributes", "blobs", is_file=is_whole_file()
        )

    def fingerprint(self, identifier: str, *, is_detailed: bool = True) -> Fingerprint:
        """Return what finds an artifact again and, if detailed, all that tells a change to it."""
        content, authored = self.hashes(identifier)
        if authored:
            # A commit without changed lines is hashed by its message, which many share.
            changes = self.artifacts["change"]
            change = changes[self.rows[identifier]]
            has_twin = not change or (changes == change).sum() > 1
        else:
            has_twin = self._hash_counts[content] > 1
        if not is_detailed:
            return Fingerprint(id=identifier, hash=content, authored=authored, has_twin=has_twin)
        kind, title, body, attributes, blobs, is_file = self._details.row(self.rows[identifier])
        is_item = kind == "document" and not is_file
        return Fingerprint(
            id=identifier,
            hash=content,
            authored=authored,
            has_twin=has_twin,
            # An empty table is stored too, or an attribute that is filled in later would be missed.
            attributes=hash_attributes(attributes) if is_item else None,
            untagged=digest(strip_tags(body)) if is_file else None,
            words=_hash_words(title, body) if is_item else None,
            blobs=blobs and digest(blobs),
        )

    def has_changed(self, identifier: str, stored: Fingerprint) -> bool:
        """Whether an artifact differs from a fingerprint, in anything that this has a hash of."""
        _, title, body, attributes, blobs, _ = self._details.row(self.rows[identifier])
        if stored.blobs and blobs and stored.blobs != digest(blobs):
            return True
        if stored.attributes is not None and (
            covered(stored.attributes) != hash_attributes(attributes)
        ):
            return True
        if self.hashes(identifier)[0] == stored.hash:
            return False
        if stored.words:
            return stored.words != _hash_words(title, body)
        return not stored.untagged or stored.untagged != digest(strip_tags(body))

    def is_file(self, identifier: str) -> bool:
        """Whether an id is that of a whole file, and not of an item or a function in one."""
        return identifier in self.rows and self._details["is_file"][self.rows[identifier]]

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


class DocumentPaths:
    """Knows the file of each document on one side, by its path from the decisions file's folder.

    Ids start at their input, so only such a path tells which input a decision was made on.
    """

    def __init__(self, inputs: Sequence[Input], decisions: Path | None) -> None:
        self.inputs = [input for input in inputs if "paths" in input.rows.columns]
        self._folder = (decisions or Path("decisions")).resolve().parent

    def path_of(self, identifier: str) -> str | None:
        """Return the path to store. One from outside the project would mean nothing in a clone."""
        file = self.file_of(identifier)
        if not (file and file.is_relative_to(self._folder.parent)):
            return None
        return Path(os.path.relpath(file, self._folder)).as_posix()

    def file_of(self, identifier: str) -> Path | None:
        return Path(*self._files[identifier]) if identifier in self._files else None

    def locate(self, path: str) -> Path:
        """Return the file that a stored path stands for."""
        return Path(os.path.normpath(self._folder / path))

    def input_of(self, path: str) -> Input | None:
        """Return the input that is this file, or a folder above it."""
        file = self.locate(path)
        return next((i for i in self.inputs if file.is_relative_to(i.path.resolve())), None)

    def was_read(self, path: str) -> bool:
        return str(self.locate(path)) in self._ids_by_file

    def whole_file_at(self, path: str | None) -> str | None:
        """Return today's id of a file, which changes with the name and the top of its input."""
        return self._ids_by_file.get(str(self.locate(path))) if path else None

    def is_left_out(self, path: str | None) -> bool:
        """Whether a file is still there, but gave none of today's documents."""
        return path is not None and not self.was_read(path) and os.path.lexists(self.locate(path))

    @cached_property
    def _files(self) -> dict[str, tuple[Path, str]]:
        files = {}
        for input in filter(lambda input: not input.frame, self.inputs):
            folder = base_folder(input)
            for own_id, path in input.rows.select("id", pl.col("paths").list.first()).iter_rows():
                if path:
                    files[input.prefix + own_id] = (folder, path)
        return files

    @cached_property
    def _ids_by_file(self) -> dict[str, str]:
        files = self._files.items()
        return {os.path.normpath(f"{folder}/{path}"): id for id, (folder, path) in files}


def _hash_words(title: str, body: str) -> str:
    return digest(" ".join(title.split()), " ".join(body.split()))


def _compute_hashes(
    kind: str, title: str, body: str, change: str | None, email: str | None, created: int | None
) -> tuple[str, str | None]:
    if kind != "commit":
        return digest(title, body), None
    content = digest(change) if change else digest(title, body)
    return content, digest(email or "", str(created), title)
