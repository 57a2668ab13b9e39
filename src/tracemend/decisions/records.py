"""One decision, and its line in the file."""

import json
from dataclasses import MISSING, dataclass, fields
from datetime import UTC, datetime
from typing import Any, Literal, Self, TypeAlias, get_args

from tracemend.core.errors import quoted

FORMAT = 1

# To withdraw is to take back whatever was decided before.
Verdict: TypeAlias = Literal["accept", "reject", "waive", "withdraw"]
Ends: TypeAlias = tuple[str | None, str | None]  # the ids of the source and the target
Subject: TypeAlias = tuple[str | None, ...]

_YEARS = range(1970, 9000)  # beyond them, a time zone or a later decision could overflow


@dataclass(frozen=True)
class End:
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
    source: End | None = None
    target: End | None = None
    reason: str | None = None
    relation: str | None = None  # what an accepted link means
    towards: str | None = None  # the level to which a waived artifact needs no link

    @property
    def ends(self) -> Ends:
        return self.source.id if self.source else None, self.target.id if self.target else None

    @property
    def subject(self) -> Subject:
        return subject_of(self.ends, self.towards)

    def line(self) -> bytes:
        at = self.at.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        ends = {
            side: _given(vars(end)) for side in ("source", "target") if (end := vars(self)[side])
        }
        record = {"format": FORMAT} | _given(vars(self)) | ends | {"at": at}
        return json.dumps(record, ensure_ascii=False).encode(errors="replace") + b"\n"

    @classmethod
    def parse(cls, line: bytes) -> Self:
        """Raises `ValueError`, which says what is wrong with the line."""
        try:
            record = json.loads(line)
        except ValueError:
            raise ValueError("not a whole JSON object in UTF-8") from None
        if not isinstance(record, dict) or not isinstance(record.get("format"), int):
            raise ValueError("not a decision, as it has no format number")
        if (version := record.pop("format")) > FORMAT:
            raise NewerFormatError(f"written in the newer format {version}")
        values = _checked(record, cls)
        for side in values.keys() & {"source", "target"}:
            values[side] = End(**_checked(values[side], End))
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


def subject_of(ends: Ends, towards: str | None) -> Subject:
    """Of the decisions on one subject, the latest counts. A waiver's is one relation."""
    return (*ends, towards) if towards else ends


_KINDS = {"source": dict, "target": dict, "has_twin": bool}  # all else is text


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, False)}


def _checked(record: dict[str, Any], shape: type) -> dict[str, Any]:
    values = {name: value for name, value in record.items() if value is not None}
    known = {field.name: field.default is MISSING for field in fields(shape)}
    for name, value in values.items():
        if name not in known:
            raise ValueError(f"unknown field {quoted(name)}")
        if not isinstance(value, _KINDS.get(name, str)):
            raise ValueError(f"the field {name} cannot be {quoted(value)}")
        if isinstance(value, str):
            value.encode()  # JSON can hold half of a surrogate pair, which no table can
    for name, is_required in known.items():
        if is_required and name not in values:
            raise ValueError(f"the field {name} is missing")
    return values
