"""Read and write the decisions file, which has one decision on each line.

Lines are only ever appended, and their order carries no meaning.
"""

import glob
import json
import logging
import os
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

from tracemend.core import limits
from tracemend.core.errors import InputError, quoted
from tracemend.core.files import atomic_write, remove_temp_files
from tracemend.readers.files import read_bytes

log = logging.getLogger(__name__)

FORMAT_VERSION = 1

# To withdraw is to take back whatever was decided before.
Verdict: TypeAlias = Literal["accept", "reject", "waive", "withdraw"]
PairIds: TypeAlias = tuple[str | None, str | None]  # the ids of the source and the target
DecisionKey: TypeAlias = tuple[str | None, ...]

_YEARS = range(1970, 9000)  # beyond them, a time zone or a later decision could overflow

_FIELD_TYPES = {"source": dict, "target": dict, "has_twin": bool}  # the others are strings

LOCK_TIMEOUT_SECONDS = 60  # to wait for another writer

_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
_TICK = timedelta(milliseconds=1)


@dataclass(frozen=True)
class Fingerprint:
    """An artifact's id and hashes at the time of a decision."""

    id: str
    hash: str
    authored: str | None = None  # a commit's author, time and subject, which a rebase keeps
    has_twin: bool = False  # another artifact had, or is likely to get, the same hash


@dataclass(frozen=True)
class Decision:
    """A verdict on a link, with a source and a target, or on a waiver, with one of them."""

    verdict: Verdict
    by: str
    at: datetime
    source: Fingerprint | None = None
    target: Fingerprint | None = None
    reason: str | None = None
    relation: str | None = None  # what an accepted link means
    towards: str | None = None  # the level to which a waived artifact needs no link

    @property
    def ids(self) -> PairIds:
        return self.source.id if self.source else None, self.target.id if self.target else None

    @property
    def key(self) -> DecisionKey:
        return decision_key(self.ids, self.towards)

    def to_json_line(self) -> bytes:
        at = self.at.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        sides = {"source": self.source, "target": self.target}
        ends = {side: _drop_unset(vars(end)) for side, end in sides.items() if end}
        record = {"format": FORMAT_VERSION} | _drop_unset(vars(self)) | ends | {"at": at}
        return json.dumps(record, ensure_ascii=False).encode(errors="replace") + b"\n"

    @classmethod
    def from_json_line(cls, line: bytes) -> Self:
        """Parse a line of the file, or raise a ValueError that says what is wrong with it."""
        try:
            record = json.loads(line)
        except ValueError:
            raise ValueError("not a whole JSON object in UTF-8") from None
        if not isinstance(record, dict) or not isinstance(record.get("format"), int):
            raise ValueError("not a decision, as it has no format number")
        if (version := record.pop("format")) > FORMAT_VERSION:
            raise _NewerFormatError(f"written in the newer format {version}")
        values = _validate_fields(record, cls)
        for side in values.keys() & {"source", "target"}:
            values[side] = Fingerprint(**_validate_fields(values[side], Fingerprint))
        at = datetime.fromisoformat(values.pop("at"))
        if at.year not in _YEARS:
            raise ValueError(f"the field at cannot be in the year {at.year}")
        decision = cls(at=at if at.tzinfo else at.replace(tzinfo=UTC), **values)
        if decision.verdict not in get_args(Verdict):
            raise ValueError(f"unknown verdict {quoted(decision.verdict)}")
        ends = bool(decision.source) + bool(decision.target)
        if ends not in {"waive": (1,), "withdraw": (1, 2)}.get(decision.verdict, (2,)):
            raise ValueError(f"the verdict {decision.verdict} cannot have {ends} of the two ends")
        return decision


class DecisionStore:
    """The decisions file. Parsed lines are kept, so reading again costs only the new ones."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._parsed: tuple[bytes, list[Decision]] = b"", []

    def read(self) -> list[Decision]:
        """Return every decision, in the file's order. A missing file has none."""
        return self._load()[1]

    def add(self, decisions: Sequence[Decision]) -> list[Decision]:
        """Store all of the decisions or none, and return them as stored."""
        from filelock import FileLock, Timeout

        if not decisions:
            return []
        self._load()  # a damaged file is refused before any folder or lock is created
        try:
            path = self.path.resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_name(f".{path.name}.lock"), timeout=LOCK_TIMEOUT_SECONDS):
                data, earlier = self._load()
                stored = _assign_timestamps(earlier, decisions)
                if not path.exists():
                    _prepare_for_git(path)
                remove_temp_files(path)
                with atomic_write(path, durable=True) as file:
                    file.write(data + b"".join(decision.to_json_line() for decision in stored))
        except Timeout:
            raise InputError(
                f"{self.path}: another tracemend has held it for {LOCK_TIMEOUT_SECONDS} s; "
                "stop that one"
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
        start, earlier = self._parsed if data.startswith(self._parsed[0]) else (b"", [])
        lines = enumerate(data[len(start) :].split(b"\n"), start.count(b"\n") + 1)
        self._parsed = (
            data,
            earlier + [self._parse_line(*line) for line in lines if line[1].strip()],
        )
        return self._parsed

    def _parse_line(self, number: int, line: bytes) -> Decision:
        location = f"{self.path}, line {number}"
        if line.startswith(_CONFLICT_MARKERS):
            raise InputError(
                f"{location}: a merge conflict; keep the lines of both sides and delete the markers"
            )
        try:
            return Decision.from_json_line(line)
        except RecursionError:
            raise limits.NESTING.error(location) from None
        except _NewerFormatError as error:
            raise InputError(f"{location}: {error}; upgrade tracemend") from None
        except ValueError as error:
            raise InputError(f"{location}: {error}; correct it, or restore the file") from None


def decision_key(ids: PairIds, towards: str | None) -> DecisionKey:
    """Return what a decision is about. Of the decisions with one key, the latest counts."""
    return (*ids, towards) if towards else ids


class _NewerFormatError(ValueError):
    """A line was written by a later release."""


def _drop_unset(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, False)}


def _validate_fields(record: dict[str, Any], record_type: type) -> dict[str, Any]:
    values = {name: value for name, value in record.items() if value is not None}
    known = {field.name: field.default is MISSING for field in fields(record_type)}
    for name, value in values.items():
        if name not in known:
            raise ValueError(f"unknown field {quoted(name)}")
        if not isinstance(value, _FIELD_TYPES.get(name, str)):
            raise ValueError(f"the field {name} cannot be {quoted(value)}")
        if isinstance(value, str):
            value.encode()  # JSON can hold half of a surrogate pair, which no table can
    for name, is_required in known.items():
        if is_required and name not in values:
            raise ValueError(f"the field {name} is missing")
    return values


def _assign_timestamps(earlier: list[Decision], new: Sequence[Decision]) -> list[Decision]:
    """Date each new decision after all others with its key, even if a colleague's clock is fast."""
    latest = {old.key: old.at for old in sorted(earlier, key=lambda old: old.at)}
    stored = []
    for decision in new:
        at = decision.at.replace(microsecond=decision.at.microsecond // 1000 * 1000)
        at = latest[decision.key] = max(at, latest.get(decision.key, at - _TICK) + _TICK)
        stored.append(replace(decision, at=at))
    return stored


def _prepare_for_git(path: Path) -> None:
    """Make git keep both sides' lines in a merge. Existing git files are left unchanged."""
    name = glob.escape(path.name).replace(" ", "[[:space:]]")
    rule, attributes = f"/{name} merge=union\n", path.with_name(".gitattributes")
    for file, text in ((attributes, rule), (path.with_name(".gitignore"), f"/.{name}.*\n")):
        if not os.path.lexists(file):  # never write through a symbolic link from a clone
            with atomic_write(file) as new:
                new.write(os.fsencode(text))
    if not attributes.is_file() or b"merge=union" not in attributes.read_bytes():
        log.warning("so that branches merge cleanly, add to %s: %s", attributes, rule.strip())
