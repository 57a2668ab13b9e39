"""Read and write the decisions file, which has one decision on each line.

Lines are only ever appended, and their order carries no meaning.
"""

import glob
import hashlib
import json
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, field, fields, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

from tracemend.core import limits
from tracemend.core.errors import InputError, quoted
from tracemend.core.files import atomic_write, remove_temp_files
from tracemend.readers.files import normalize_newlines, read_bytes
from tracemend.readers.git.repository import find_work_tree, run_git

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
# A line that has none of the later fields is written in format 1, which every release reads.
_FORMAT_1_END_FIELDS = {"id", "hash", "authored", "has_twin"}

# To withdraw is to take back whatever was decided before.
Verdict: TypeAlias = Literal["accept", "reject", "waive", "withdraw"]
PairIds: TypeAlias = tuple[str | None, str | None]  # the ids of the source and the target
DecisionKey: TypeAlias = tuple[str | None, ...]
Pairs: TypeAlias = tuple[tuple[str, str], ...]  # a JSON object of strings that can be hashed

_YEARS = range(1970, 9000)  # beyond them, a time zone or a later decision could overflow

# The others are strings.
_FIELD_TYPES = {
    "source": dict,
    "target": dict,
    "has_twin": bool,
    "is_class": bool,
    "attributes": dict,
}

LOCK_TIMEOUT_SECONDS = 60  # to wait for another writer

_GIT_FILES = (".gitattributes", ".gitignore")
_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
TICK = timedelta(milliseconds=1)


@dataclass(frozen=True)
class Fingerprint:
    """An artifact's id and hashes at the time of a decision."""

    id: str
    hash: str
    authored: str | None = None  # a commit's author, time and subject, which a rebase keeps
    has_twin: bool = False  # another artifact had, or is likely to get, the same hash
    path: str | None = None  # a document's file, from the folder of the decisions file
    attributes: Pairs | None = None  # the hash of each of a requirement's attributes
    untagged: str | None = None  # the hash of a file without its tags
    words: str | None = None  # the hash of a requirement's words, however they are wrapped
    blobs: str | None = None  # the hash of a commit's binary files
    # These find a function that was moved or renamed. See `FunctionMatcher`.
    sketch: str | None = None
    keyword: str | None = None
    lookalikes: str | None = None
    is_class: bool = False
    # What was accepted. Of the lines with one `text_key`, only the first has it.
    text: str | None = field(default=None, compare=False)

    @property
    def text_key(self) -> str:
        """A hash that is the same for all ends with this text."""
        return digest(self.hash, json.dumps(self.attributes))

    @property
    def is_function(self) -> bool:
        return self.sketch is not None

    def to_record(self) -> dict[str, Any]:
        record = _drop_unset(vars(self))
        return record if self.attributes is None else record | {"attributes": dict(self.attributes)}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        values = _validate_fields(record, cls)
        if (attributes := values.get("attributes")) is not None:
            if not all(isinstance(value, str) for value in attributes.values()):
                raise ValueError(f"the field attributes cannot be {quoted(attributes)}")
            values["attributes"] = tuple(attributes.items())
        return cls(**values)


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
    replaces: str | None = None  # the `line_id` of each decision that it knowingly overrules
    undoes: str | None = None  # the `line_id` of a decision that counts as never made

    @property
    def ids(self) -> PairIds:
        return self.source.id if self.source else None, self.target.id if self.target else None

    @property
    def key(self) -> DecisionKey:
        return decision_key(self.ids, self.towards)

    @property
    def written_time(self) -> str:
        return self.at.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    @property
    def line_id(self) -> str:
        """A hash by which a later decision refers to this one."""
        return digest(self.written_time, self.verdict, *(part or "" for part in self.key))[:12]

    @property
    def replaced_ids(self) -> list[str]:
        return (self.replaces or "").split()

    def replacing(self, others: Iterable["Decision"]) -> Self:
        """Return this decision with a note that it overrules those others."""
        ids = {*self.replaced_ids, *(other.line_id for other in others)}
        return replace(self, replaces=" ".join(sorted(ids)) or None)

    def build_undo(self, by: str) -> Self:
        """Return the line that cancels this decision, so that all is as it was without it."""
        plain = replace(self, verdict="withdraw", reason=None, relation=None, replaces=None)
        return replace(plain, by=by, at=datetime.now(UTC), undoes=self.line_id)

    def to_json_line(self) -> bytes:
        sides = {"source": self.source, "target": self.target}
        ends = {side: end.to_record() for side, end in sides.items() if end}
        has_newer_end = any(end.keys() - _FORMAT_1_END_FIELDS for end in ends.values())
        is_newer = self.replaces or self.undoes or has_newer_end
        record = {"format": FORMAT_VERSION if is_newer else 1} | _drop_unset(vars(self)) | ends
        record["at"] = self.written_time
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
            values[side] = Fingerprint.from_record(values[side])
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
        """Return the decisions that were not undone, in file order. A missing file has none."""
        return _without_undone(self._load()[1])

    def read_texts(self) -> dict[str, str]:
        """Return the accepted texts by their `text_key`. A line that was undone may hold one."""
        return _collect_texts(self._load()[1])

    def add(self, decisions: Sequence[Decision]) -> list[Decision]:
        """Store all of the decisions or none, and return them as stored."""
        if not decisions:
            return []
        with self.lock() as path:
            data, earlier = self._load()
            stored = _place_after(earlier, _without_repeated_texts(earlier, decisions))
            _prepare_for_git(path)
            remove_temp_files(path)
            with atomic_write(path, durable=True) as file:
                file.write(data + b"".join(decision.to_json_line() for decision in stored))
        return stored

    @contextmanager
    def lock(self) -> Iterator[Path]:
        """Keep other writers out, so that what is read in the block still holds at its `add`."""
        from filelock import FileLock, Timeout

        self._load()  # a damaged file is refused before any folder or lock is created
        try:
            path = self.path.resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            lock_file = path.with_name(f".{path.name}.lock")
            # As a singleton, it can be taken again by the thread that holds it.
            with FileLock(lock_file, is_singleton=True).acquire(LOCK_TIMEOUT_SECONDS):
                yield path
        except Timeout:
            raise InputError(
                f"{self.path}: another tracemend has held it for {LOCK_TIMEOUT_SECONDS} s; "
                "stop that one"
            ) from None
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be written ({error.strerror}), so nothing was recorded"
            ) from None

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


def digest(*texts: str) -> str:
    """Return the hash that decisions store of some texts."""
    # Checkouts and exports differ in their line ends, with nothing changed.
    plain = "\0".join(normalize_newlines(text).strip() for text in texts)
    return hashlib.sha256(plain.encode()).hexdigest()[:20]


def replaced_line_ids(decisions: Iterable[Decision]) -> set[str]:
    """Return the `line_id` of each decision that another says it overrules."""
    return {line_id for decision in decisions for line_id in decision.replaced_ids}


def without_replaced(decisions: Sequence[Decision]) -> list[Decision]:
    replaced = replaced_line_ids(decisions)
    return [d for d in decisions if not (replaced and d.line_id in replaced)]


def files_to_commit(path: Path) -> list[Path]:
    """List the decisions file, and the git files beside it that git does not track yet."""
    beside = [file for name in _GIT_FILES if (file := path.with_name(name)).is_file()]
    if find_work_tree(path.parent):
        arguments = ("ls-files", "-z", "--", *_GIT_FILES)
        tracked = os.fsdecode(run_git(path.parent, *arguments).stdout).split("\0")
        beside = [file for file in beside if file.name not in tracked]
    return [path, *beside]


class _NewerFormatError(ValueError):
    """A line was written by a later release."""


def _drop_unset(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, False)}


def _validate_fields(record: dict[str, Any], record_type: type) -> dict[str, Any]:
    values = {name: value for name, value in record.items() if value is not None}
    known = {each.name: each.default is MISSING for each in fields(record_type)}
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


def _without_undone(decisions: list[Decision]) -> list[Decision]:
    """Leave out each undo, and the decision that it names."""
    undone = {decision.undoes: decision.key for decision in decisions if decision.undoes}
    if not undone:
        return decisions
    keys = set(undone.values())  # which spares most lines the hashing
    return [d for d in decisions if not (d.undoes or (d.key in keys and d.line_id in undone))]


def _place_after(earlier: list[Decision], new: Sequence[Decision]) -> list[Decision]:
    """Make each new decision overrule the others with its key, even if a clock was fast."""
    by_key = defaultdict(list)
    for old in earlier:
        by_key[old.key].append(old)
    stored = []
    for decision in new:
        history = by_key[decision.key]
        at = decision.at.replace(microsecond=decision.at.microsecond // 1000 * 1000)
        at = max([at, *(old.at + TICK for old in history)])
        standing = [] if decision.undoes else without_replaced(_without_undone(history))
        opposed = (old for old in standing if old.verdict != decision.verdict)
        stored.append(replace(decision.replacing(opposed), at=at))
        history.append(stored[-1])
    return stored


def _collect_texts(decisions: Iterable[Decision]) -> dict[str, str]:
    ends = (end for decision in decisions for end in (decision.source, decision.target))
    return {end.text_key: end.text for end in ends if end and end.text}


def _without_repeated_texts(earlier: list[Decision], new: Sequence[Decision]) -> list[Decision]:
    """Leave out each text that the file has already, as a requirement has many links."""
    known = set(_collect_texts(earlier))

    def keep_once(end: Fingerprint | None) -> Fingerprint | None:
        if end and end.text:
            if end.text_key in known:
                return replace(end, text=None)
            known.add(end.text_key)
        return end

    return [replace(d, source=keep_once(d.source), target=keep_once(d.target)) for d in new]


def _prepare_for_git(path: Path) -> None:
    """Make git keep both sides' lines in a merge. Existing git files are left unchanged."""
    attributes, ignore = map(path.with_name, _GIT_FILES)
    # A clone lacks the rule if only the decisions were committed.
    if path.exists() and (os.path.lexists(attributes) or _merges_by_union(path)):
        return
    name = glob.escape(path.name).replace(" ", "[[:space:]]")
    rule = f"/{name} merge=union\n"
    for file, text in ((attributes, rule), (ignore, f"/.{name}.*\n")):
        if not os.path.lexists(file):  # never write through a symbolic link from a clone
            with atomic_write(file) as new:
                new.write(os.fsencode(text))
    if not attributes.is_file() or b"merge=union" not in attributes.read_bytes():
        log.warning("so that branches merge cleanly, add to %s: %s", attributes, rule.strip())


def _merges_by_union(path: Path) -> bool:
    if find_work_tree(path.parent) is None:
        return False
    return run_git(path.parent, "check-attr", "merge", "--", path.name).stdout.endswith(b" union\n")
