"""One decision, and its line in the file."""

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


# MERGED:
# One decision, and its line in the file.

FORMAT_VERSION = 1

# To withdraw is to take back whatever was decided before.
Verdict: TypeAlias = Literal["accept", "reject", "waive", "withdraw"]
PairIds: TypeAlias = tuple[str | None, str | None]  # the ids of the source and the target
DecisionKey: TypeAlias = tuple[str | None, ...]

_YEARS = range(1970, 9000)  # beyond them, a time zone or a later decision could overflow


@dataclass(frozen=True)
class Fingerprint:
    """An artifact as it was when the decision was made."""

    id: str
    hash: str
    authored: str | None = None  # a commit's author, time and subject, which a rebase keeps
    has_twin: bool = False  # another had, or may well get, the same hash


@dataclass(frozen=True)
class Decision:
    """It has both ends if it is about a link, and one if it is about a waiver."""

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
        ends = {
            side: _drop_unset(vars(end))
            for side in ("source", "target")
            if (end := vars(self)[side])
        }
        record = {"format": FORMAT_VERSION} | _drop_unset(vars(self)) | ends | {"at": at}
        return json.dumps(record, ensure_ascii=False).encode(errors="replace") + b"\n"

    @classmethod
    def from_json_line(cls, line: bytes) -> Self:
        """Raises `ValueError`, which says what is wrong with the line."""
        try:
            record = json.loads(line)
        except ValueError:
            raise ValueError("not a whole JSON object in UTF-8") from None
        if not isinstance(record, dict) or not isinstance(record.get("format"), int):
            raise ValueError("not a decision, as it has no format number")
        if (version := record.pop("format")) > FORMAT_VERSION:
            raise NewerFormatError(f"written in the newer format {version}")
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


class NewerFormatError(ValueError):
    pass


def decision_key(ends: PairIds, towards: str | None) -> DecisionKey:
    """Of the decisions on one subject, the latest counts. A waiver's is one relation."""
    return (*ends, towards) if towards else ends


_FIELD_TYPES = {"source": dict, "target": dict, "has_twin": bool}  # all else is text


def _drop_unset(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, False)}


def _validate_fields(record: dict[str, Any], shape: type) -> dict[str, Any]:
    values = {name: value for name, value in record.items() if value is not None}
    known = {field.name: field.default is MISSING for field in fields(shape)}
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


# MERGED:
# The decisions file. Lines are only ever added, and their order carries no meaning.

LOCK_TIMEOUT_SECONDS = 60  # seconds to wait for another writer

_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
_TICK = timedelta(milliseconds=1)


class DecisionStore:
    """It remembers what it has parsed, so that reading again costs only the new lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._parsed: tuple[bytes, list[Decision]] = b"", []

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
        place = f"{self.path}, line {number}"
        if line.startswith(_CONFLICT_MARKERS):
            raise InputError(
                f"{place}: a merge conflict; keep the lines of both sides and delete the markers"
            )
        try:
            return Decision.from_json_line(line)
        except RecursionError:
            raise limits.NESTING.error(place) from None
        except NewerFormatError as error:
            raise InputError(f"{place}: {error}; upgrade tracemend") from None
        except ValueError as error:
            raise InputError(f"{place}: {error}; correct it, or restore the file") from None


def _assign_timestamps(earlier: list[Decision], new: Sequence[Decision]) -> list[Decision]:
    """A new decision must be the latest on its subject, even if a colleague's clock runs fast."""
    latest = {old.key: old.at for old in sorted(earlier, key=lambda old: old.at)}
    stored = []
    for decision in new:
        at = decision.at.replace(microsecond=decision.at.microsecond // 1000 * 1000)
        at = latest[decision.key] = max(at, latest.get(decision.key, at - _TICK) + _TICK)
        stored.append(replace(decision, at=at))
    return stored


def _prepare_for_git(path: Path) -> None:
    """Have git keep both sides' lines in a merge. Files that are already there are not ours."""
    name = glob.escape(path.name).replace(" ", "[[:space:]]")
    rule, attributes = f"/{name} merge=union\n", path.with_name(".gitattributes")
    for file, text in ((attributes, rule), (path.with_name(".gitignore"), f"/.{name}.*\n")):
        if not os.path.lexists(file):  # a link in a clone may lead anywhere
            with atomic_write(file) as new:
                new.write(os.fsencode(text))
    if not attributes.is_file() or b"merge=union" not in attributes.read_bytes():
        log.warning("so that branches merge cleanly, add to %s: %s", attributes, rule.strip())
