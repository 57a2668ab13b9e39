"""The decisions file. Lines are only ever added, and their order carries no meaning."""

import glob
import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from tracemend.core import limits
from tracemend.core.errors import InputError
from tracemend.core.files import remove_drafts, replacing
from tracemend.decisions.records import Decision, NewerFormatError
from tracemend.read.opening import read_bytes

log = logging.getLogger(__name__)

PATIENCE = 60  # seconds to wait for another writer

_CONFLICT = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
_TICK = timedelta(milliseconds=1)


class Journal:
    """It remembers what it has parsed, so that reading again costs only the new lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen: tuple[bytes, list[Decision]] = b"", []

    def read(self) -> list[Decision]:
        """Every decision, in the file's order. A file that does not exist yet has none."""
        return self._load()[1]

    def add(self, decisions: Sequence[Decision]) -> list[Decision]:
        """Store all of them or none, and return them as stored."""
        from filelock import FileLock, Timeout

        if not decisions:
            return []
        self._load()  # so that a refusal leaves nothing behind
        try:
            path = self.path.resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_name(f".{path.name}.lock"), timeout=PATIENCE):
                data, earlier = self._load()
                stored = _superseding(earlier, decisions)
                if not path.exists():
                    _prepare_for_git(path)
                remove_drafts(path)
                with replacing(path, durable=True) as file:
                    file.write(data + b"".join(decision.line() for decision in stored))
        except Timeout:
            raise InputError(
                f"{self.path}: another tracemend has held it for {PATIENCE} s; stop that one"
            ) from None
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be written ({error.strerror}), so nothing was recorded"
            ) from None
        return stored

    def _load(self) -> tuple[bytes, list[Decision]]:
        try:
            data = read_bytes(self.path, limits.DECISIONS)
        except FileNotFoundError:
            data = b""
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be read ({error.strerror}); give --decisions a file"
            ) from None
        if data and not data.endswith(b"\n"):
            data += b"\n"
        start, earlier = self._seen if data.startswith(self._seen[0]) else (b"", [])
        lines = enumerate(data[len(start) :].split(b"\n"), start.count(b"\n") + 1)
        self._seen = data, earlier + [self._parse(*line) for line in lines if line[1].strip()]
        return self._seen

    def _parse(self, number: int, line: bytes) -> Decision:
        place = f"{self.path}, line {number}"
        if line.startswith(_CONFLICT):
            raise InputError(
                f"{place}: a merge conflict; keep the lines of both sides and delete the markers"
            )
        try:
            return Decision.parse(line)
        except RecursionError:
            raise limits.NESTING.error(place) from None
        except NewerFormatError as error:
            raise InputError(f"{place}: {error}; upgrade tracemend") from None
        except ValueError as error:
            raise InputError(f"{place}: {error}; correct it, or restore the file") from None


def _superseding(earlier: list[Decision], new: Sequence[Decision]) -> list[Decision]:
    """A new decision must be the latest on its subject, even if a colleague's clock runs fast."""
    latest = {old.subject: old.at for old in sorted(earlier, key=lambda old: old.at)}
    stored = []
    for decision in new:
        at = decision.at.replace(microsecond=decision.at.microsecond // 1000 * 1000)
        at = latest[decision.subject] = max(at, latest.get(decision.subject, at - _TICK) + _TICK)
        stored.append(replace(decision, at=at))
    return stored


def _prepare_for_git(path: Path) -> None:
    """Have git keep both sides' lines in a merge. Files that are already there are not ours."""
    name = glob.escape(path.name).replace(" ", "[[:space:]]")
    rule, attributes = f"/{name} merge=union\n", path.with_name(".gitattributes")
    for file, text in ((attributes, rule), (path.with_name(".gitignore"), f"/.{name}.*\n")):
        if not os.path.lexists(file):  # a link in a clone may lead anywhere
            with replacing(file) as new:
                new.write(os.fsencode(text))
    if not attributes.is_file() or b"merge=union" not in attributes.read_bytes():
        log.warning("so that branches merge cleanly, add to %s: %s", attributes, rule.strip())
