"""Find the artifact that a decision was about, also after renames and rebases."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

import polars as pl

from tracemend.core.options import Side
from tracemend.decisions.deletions import DeletionCheck
from tracemend.decisions.earlier_text import WantedText, format_commit
from tracemend.decisions.fingerprints import DocumentPaths, Fingerprints
from tracemend.decisions.functions import FunctionMatcher
from tracemend.decisions.recorded_text import format_code, format_item
from tracemend.decisions.store import Fingerprint
from tracemend.readers.code.index import SEPARATOR
from tracemend.readers.git.repository import find_renames
from tracemend.readers.input import Input
from tracemend.readers.project import SOURCE_OPTIONS, TARGET_OPTIONS, LoadedInputs
from tracemend.readers.tools.cited_files import base_folder


@dataclass(frozen=True)
class ArtifactMatch:
    """An artifact's current id, and whether its content differs from the fingerprint."""

    id: str
    has_changed: bool


class ArtifactMatcher:
    """Finds, among today's sources or targets, the artifact that a decision was about."""

    def __init__(self, loaded: LoadedInputs, side: Side) -> None:
        self._side, self._all_inputs = side, loaded.inputs
        self._inputs = [input for input in loaded.inputs if input.option == f"{side}s"]
        self._levels, self._function_index = loaded.levels, loaded.functions
        self.fingerprints = Fingerprints(loaded.sources if side == "source" else loaded.targets)
        self._paths = DocumentPaths(self._inputs, loaded.decisions)
        self.deletions = DeletionCheck(self._paths, loaded.levels)
        self._functions = FunctionMatcher(loaded.functions, loaded.targets)
        self._matches: dict[Fingerprint, ArtifactMatch | None] = {}

    def fingerprint(self, identifier: str, *, is_detailed: bool = True) -> Fingerprint:
        """Return what a decision stores of an end. A rejection holds without the details."""
        if identifier not in self.fingerprints.rows:
            path = self._paths.path_of(self._function_index.file_of(identifier))
            return replace(self._functions.fingerprint(identifier), path=path)
        found = self.fingerprints.fingerprint(identifier, is_detailed=is_detailed)
        return replace(found, path=self._paths.path_of(identifier)) if is_detailed else found

    def text_of(self, identifier: str, like: Fingerprint) -> str:
        """Return today's text of an artifact, in the parts that a fingerprint covers."""
        if identifier not in self.fingerprints.rows:
            return format_code(self._functions.get(identifier).body)
        row = self.fingerprints.artifacts.table.row(self.fingerprints.rows[identifier], named=True)
        if row["kind"] == "commit":
            return format_commit(row["title"], row["diff"])
        if like.untagged:
            return format_code(row["body"])
        attributes = () if like.attributes is None else row["attributes"]
        return format_item(row["title"], row["body"], attributes)

    def file_of(self, identifier: str) -> Path:
        """Return the file that an artifact was read from, or else its input."""
        file = self._paths.file_of(self._function_index.file_of(identifier))
        return file or self._input_of(identifier).path.resolve()

    def locate_text(self, identifier: str, stored: Fingerprint, decided: datetime) -> WantedText:
        """Say where in git an earlier text of an artifact may be."""
        input, files = self._input_of(identifier), [self.file_of(identifier)]
        is_file = self.fingerprints.is_file(identifier)
        if stored.path:
            files.append(self._paths.locate(stored.path))
        elif is_file:  # format 1 has no path, but a file's id is one
            files.append(base_folder(input) / stored.id.removeprefix(input.prefix))
        return WantedText(stored, decided, input, files, is_file)

    def load_functions(self, ends: Iterable[Fingerprint]) -> None:
        """Parse at once the files of those ends that are functions."""
        files = {self._split_function_id(end.id)[0] for end in ends if end.is_function}
        self._functions.load(files & self.fingerprints.rows.keys())

    def find(self, stored: Fingerprint) -> ArtifactMatch | None:
        """Return the artifact with this fingerprint, or None if it is gone or ambiguous."""
        if stored not in self._matches:
            self._matches[stored] = self._search(stored)
        return self._matches[stored]

    def _input_of(self, identifier: str) -> Input:
        return self._inputs_by_id[self._function_index.file_of(identifier)]

    def _search(self, stored: Fingerprint) -> ArtifactMatch | None:
        if stored.is_function:
            return self._find_function(stored)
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
        return self.fingerprints.has_changed(identifier, stored)

    def _find_function(self, stored: Fingerprint) -> ArtifactMatch | None:
        old_file, name = self._split_function_id(stored.id)
        owner, present = old_file.partition(":")[0], self.fingerprints.rows.keys()
        is_of_another_level = owner in self._levels and owner not in self._input_names
        if is_of_another_level or (
            old_file not in present and self._paths.is_left_out(stored.path)
        ):
            return None
        file = (
            old_file
            if old_file in present
            else _only(self._id_variants(old_file) & present)
            or self._paths.whole_file_at(stored.path)
            or self._find_renamed(old_file)
        )
        found = self._functions.find(stored, file, name)
        return ArtifactMatch(*found) if found else None

    def _split_function_id(self, identifier: str) -> tuple[str, str]:
        """Return the file's id and the name, even if that file is gone."""
        file = self._function_index.file_of(identifier)
        if file == identifier:
            file = identifier.partition(SEPARATOR)[0]
        return file, identifier.removeprefix(file + SEPARATOR)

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
        # A file that has stayed where it was gets another id if its input starts at another folder.
        if stored.untagged and (in_place := self._paths.whole_file_at(stored.path)):
            return in_place
        same = None if stored.has_twin else _only(self._ids_with("hash", stored.hash, stored))
        return same or self._find_renamed(stored.id) or self._find_revised(stored.id)

    def _find_revised(self, identifier: str) -> str | None:
        """Find an OpenFastTrace item under another revision, which is part of its id."""
        name, _, revision = identifier.rpartition("~")
        if not ("~" in name and revision.isdecimal()):
            return None
        return _only({id for id in self.fingerprints.rows if id.rpartition("~")[0] == name})

    def _find_renamed(self, file: str) -> str | None:
        renamed = {self._renames[old] for old in self._id_variants(file) & self._renames.keys()}
        return _only(renamed & self.fingerprints.rows.keys())

    def _ids_with(self, column: str, value: str | None, stored: Fingerprint) -> set[str]:
        """Return the ids with this hash, except those of another repository or level."""
        return {
            identifier
            for identifier, name in self._index.get((column, value), ())
            if stored.id.startswith(f"{name}:") or ":" not in stored.id or name is None
        }

    @cached_property
    def _inputs_by_id(self) -> dict[str, Input]:
        options = SOURCE_OPTIONS if self._side == "source" else TARGET_OPTIONS
        inputs = (input for input in self._all_inputs if input.option in options)
        return {input.prefix + id: input for input in inputs for id in input.rows["id"]}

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


def _only(ids: set[str]) -> str | None:
    return next(iter(ids)) if len(ids) == 1 else None
