"""Account for what was skipped in a folder of requirements.

Each skipped file or folder either cannot hold a requirement, or becomes an `Unread`.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.core.formats import SIGNATURE_LENGTH, is_own_output
from tracemend.readers.documents.files import DocumentFile
from tracemend.readers.documents.folders import Folder, Skipped, SkipReason
from tracemend.readers.documents.outline import Document, Unread, distinctive_ids, file_stem
from tracemend.readers.documents.purpose import (
    is_accessory,
    is_document,
    is_incidental,
    is_published,
    may_hold_items,
)
from tracemend.readers.documents.splitting import split_file

_OBLIGATION = re.compile(r"\b(?:shall|SHALL|MUST)\b")
_OUTPUT_FOLDER = re.compile(r"(?:^|/)[._]?(?:build|dist|out|output|target|site|public|cache)/")

_NO_PERMISSION = "it cannot be opened; check its permissions"
# By the words under which `split_file` counts a file as skipped.
_FILE_PROBLEMS = {
    "binary files": "its format cannot be read; save it as .docx, .xlsx, PDF or text",
    "files in an unknown encoding": "its encoding is unknown; save it as UTF-8, or give --encoding",
    "unreadable files": _NO_PERMISSION,
}


@dataclass(frozen=True)
class SkipAccounting:
    """Decides which of a folder's skipped entries may hold requirements."""

    folder: Folder
    make_file: Callable[[Path, str], DocumentFile]
    read_ids: Collection[str]  # of the documents that were read

    def explain_entries(self, entries: Iterable[Skipped]) -> Iterator[Unread]:
        """Yield those of the entries that the listing left out which may hold requirements."""
        for entry in entries:
            if reason := self._explain_entry(entry):
                yield Unread(self._name(entry.path), reason)

    def explain_files(self, reasons: Iterable[tuple[str, str]]) -> Iterator[Unread]:
        """Do the same for listed files that gave no document, each with the reason."""
        for path, reason in reasons:
            if is_accessory(path) or self._is_own_output(path):
                continue
            if "generated" not in reason:
                other = f"it is among the skipped {reason}; give it by name"
                yield Unread(self._name(path), _FILE_PROBLEMS.get(reason, other))
            elif is_document(path) and (new := self._first_new_id(path, is_explicit=True)):
                yield Unread(
                    self._name(path), f"a generated file that holds {new}; give it by name"
                )

    def _explain_entry(self, entry: Skipped) -> str | None:
        take_back = f"read it with --exclude '!{self._name(entry.path)}'"
        match entry.reason:
            case SkipReason.UNREADABLE:
                return _NO_PERMISSION
            case SkipReason.LINK if self._may_lead_to_more(entry.path):
                return "a symbolic link, which is not followed; give what it leads to as an input"
            case SkipReason.VENDORED:
                first = next(
                    (
                        p
                        for p in self.folder.files_within(entry)
                        if is_document(p) and not is_incidental(p)
                    ),
                    None,
                )
                first = first or self._find_new_id(entry)
                return first and f"vendored, but it holds {self._name(first)}; {take_back}"
            case SkipReason.HIDDEN | SkipReason.IGNORED:
                new = self._find_new_id(entry)
                return new and f"{entry.reason.value}, but it holds {new}; {take_back}"
        return None

    def _may_lead_to_more(self, path: str) -> bool:
        """Whether a link leads out of the folder, or nowhere, and is no picture or README."""
        try:
            destination = (self.folder.root / path).resolve(strict=True)
        except (OSError, RuntimeError):
            return not is_incidental(path)
        return not (is_incidental(path) or destination.is_relative_to(self.folder.root))

    def _find_new_id(self, entry: Skipped) -> str | None:
        """Search what is mostly caches and build output for a requirement that is only there."""
        paths = (
            path
            for path in self.folder.files_within(entry)
            if may_hold_items(path)
            and not (is_published(path) or _OUTPUT_FOLDER.search(path) or self._is_own_output(path))
        )
        return next(filter(None, map(self._first_new_id, paths)), None)

    def _first_new_id(self, path: str, *, is_explicit: bool = False) -> str | None:
        file = self.make_file(self.folder.root / path, path)
        try:
            contents = split_file(
                replace(file, is_explicit=is_explicit, skipped=Counter(), unread=[])
            )
        except (OSError, InputError):
            return None
        if not contents:
            return None
        own = [d.id for d in contents.documents if not d.id.startswith(file.name)]
        # A table of data has ids too, but not like those of requirements.
        ids = own if contents.tool else sorted(distinctive_ids(own))
        if (
            not own
            and is_named_by_id(file.name)
            and file.name.rpartition("/")[2] not in self.read_ids
        ):
            ids = [file_stem(file.name)]
        return next((id for id in ids if id not in self.read_ids), None)

    def _is_own_output(self, path: str) -> bool:
        try:
            with (self.folder.root / path).open("rb") as file:
                return is_own_output(file.read(SIGNATURE_LENGTH).decode("utf-8-sig", "replace"))
        except OSError:
            return False

    def _name(self, path: str) -> str:
        return self.make_file(self.folder.root / path, path).name


def is_named_by_id(path: str) -> bool:
    """Whether a file is one requirement, as `REQ-7.md` is."""
    stem = file_stem(path)
    return not stem.islower() and bool(distinctive_ids([stem]))


def find_requirement_without_id(document: Document) -> Unread | None:
    """Find the first sentence that reads like a requirement, in a file that was read whole."""
    if not is_document(document.id):
        return None
    if not (found := _OBLIGATION.search(document.body)):
        return None
    line = document.line and document.line + document.body.count("\n", 0, found.start())
    reason = f"it says {found[0]!r}, but has no ids and is not in the tool's format; make it items"
    return Unread(document.id, reason, f"line {line}" if line else None)
