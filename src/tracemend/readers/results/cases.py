"""The result of one test case, in the same form for every kind of report."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

Outcome: TypeAlias = Literal["passed", "failed", "skipped"]

_PASSED = frozenset(
    ("", "run", "completed", "pass", "passed", "passedbutrunaborted", "success", "ok", "warning")
)
_FAILED = ("fail", "error", "timeout", "abort", "cancel", "notrunnable", "invalid")

_ID_PROPERTY = re.compile(r"(?i)(?:test[ _-]?)?(?:case[ _-]?)?(?:id|key|case|tag|category)s?")
_BETWEEN_IDS = re.compile(r"[,;\s]+")


@dataclass(frozen=True, kw_only=True)
class ReportedCase:
    """One case of a report. A suite that failed as a whole is a case without a name."""

    name: str
    classname: str
    outcome: Outcome
    report: Path
    suites: tuple[str, ...] = ()  # the names of those around it, the outermost first
    file: str = ""  # the test's source file, if the runner says
    ids: tuple[str, ...] = ()  # what its properties or tags give as the ids of tests

    @property
    def suite(self) -> str:
        return self.suites[-1] if self.suites else ""

    @property
    def label(self) -> str:
        """The name that users see, and that a waiver rule is compared with."""
        names = dict.fromkeys(filter(None, (self.classname.strip(), self.name.strip())))
        return "::".join(names) or self.suite or self.report.name


def parse_outcome(*words: str | None) -> Outcome:
    """Turn a report's words for one result into an outcome. An unknown word is not a pass."""
    lowered = [(word or "").strip().lower() for word in words]
    if any(word.startswith(_FAILED) for word in lowered):
        return "failed"
    return "passed" if _PASSED.issuperset(lowered) else "skipped"


def select_ids(properties: Iterable[tuple[str | None, str | None]]) -> tuple[str, ...]:
    """Return the values of the properties that hold ids. One value may list several."""
    values = [value for name, value in properties if value and _ID_PROPERTY.fullmatch(name or "")]
    listed = (part for value in values for part in (value, *_BETWEEN_IDS.split(value)))
    return tuple(dict.fromkeys(filter(None, listed)))
