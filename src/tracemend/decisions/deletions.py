"""Tell an end of a link that was deleted from one that today's inputs merely leave out."""

import os
import re
from collections.abc import Collection
from functools import cached_property

from tracemend.decisions.fingerprints import DocumentPaths
from tracemend.decisions.store import Fingerprint
from tracemend.readers.code.index import SEPARATOR
from tracemend.readers.documents.folders import SkipReason
from tracemend.readers.git.repository import list_former_files
from tracemend.readers.input import Input
from tracemend.readers.tools.cited_files import base_folder

_NUMBER = re.compile(r"\d+")
_FILTERED = (SkipReason.EXCLUDED.value, SkipReason.NOT_INCLUDED.value)


class DeletionCheck:
    """Judges the ends of one side that no artifact matches any more.

    Only documents count. An issue may lie outside the export, and a commit on another branch.
    """

    def __init__(self, paths: DocumentPaths, levels: Collection[str]) -> None:
        self._paths, self._levels = paths, levels
        self._inputs = [input for input in paths.inputs if input.option in ("sources", "targets")]

    def is_proven(self, stored: Fingerprint) -> bool:
        """Whether the end was in a file of today's inputs that is gone, or no longer has it."""
        if stored.path is None or self._is_of_another_level(stored):
            return False
        if self._paths.was_read(stored.path):
            return True
        if (input := self._paths.input_of(stored.path)) is None:
            return False
        if not self._paths.is_left_out(stored.path):
            return True
        # The file gave nothing today. A filter may have dropped it, or it lost its only item.
        is_filtered = any(label.startswith(_FILTERED) for label in input.skipped)
        return stored.attributes is not None and not is_filtered

    def is_likely(self, stored: Fingerprint) -> bool:
        """Whether the end was deleted, given that the link's other end is among today's inputs."""
        if self.is_proven(stored):
            return True
        if stored.authored or self._is_of_another_level(stored):
            return False
        if self._paths.is_left_out(stored.path):
            return False
        # Format 1 has no path, and a specification or a folder may have been given a new name.
        return any(
            self._was_in(input, stored.id.removeprefix(input.prefix))
            for input in self._inputs
            if stored.id.startswith(input.prefix)
        )

    def _is_of_another_level(self, stored: Fingerprint) -> bool:
        name = stored.id.partition(":")[0]
        return name in self._levels and all(input.name != name for input in self._inputs)

    def _was_in(self, input: Input, own_id: str) -> bool:
        # A function is named like `pump.py::stop`, and a section without an id like `a.md#alarms`.
        file = own_id.partition(SEPARATOR)[0].partition("#")[0]
        if file in input.rows["paths"].list.first():
            return True
        if os.path.lexists(base_folder(input) / file):
            return False
        if input.path.is_dir() and file in self._former_files[input.path]:
            return True
        is_item = "/" not in file and not re.search(r"\.[A-Za-z]+$", file)
        return is_item and _NUMBER.sub("0", own_id) in self._id_shapes[input.path]

    @cached_property
    def _former_files(self) -> dict[os.PathLike[str], set[str]]:
        return {i.path: list_former_files(i.path) for i in self._inputs if i.path.is_dir()}

    @cached_property
    def _id_shapes(self) -> dict[os.PathLike[str], set[str]]:
        """For each input, its ids with every number as 0: `REQ-0`."""
        return {
            input.path: set(input.rows["id"].str.replace_all(_NUMBER.pattern, "0"))
            for input in self._inputs
        }
