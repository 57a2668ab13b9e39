"""Render the result of `check` as SARIF 2.1.0, within what GitHub's code scanning takes."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import polars as pl

from tracemend.audit import counts
from tracemend.audit.checks import AuditReport, Check, RelationChecks
from tracemend.audit.places import Finding, Place, PlaceFinder, list_findings
from tracemend.audit.render import list_guesses
from tracemend.core.errors import printable
from tracemend.output.terminal import short_id
from tracemend.readers.config import CONFIG_FILE
from tracemend.readers.versions import find_nearest_clone

MAX_RESULTS = 25_000  # GitHub refuses a run with more

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_MAX_MESSAGE_LENGTH = 1000
# In a message, brackets would make a link, and braces a placeholder.
_LINK_MARK, _BRACE = re.compile(r"[\\\[\]]"), re.compile(r"[{}]")
_ORPHAN_REMEDY = (
    "Cite the id in the commit or the file, or record a decision with `tracemend accept` or "
    "`tracemend waive`."
)
_DEFAULT_REMEDY = "Mend what the message names, or excuse it by a waiver rule in tracemend.toml."


class _Group(NamedTuple):
    """Findings of one check that are all reported in the same way."""

    relation: RelationChecks
    check: Check
    rows: pl.DataFrame
    level: str
    baseline_state: str | None = None


def render_sarif(report: AuditReport, likely: pl.DataFrame) -> str:
    """Render a result for each finding: first those that fail, and last those that are waived."""
    groups = list(_list_groups(report))
    writer = _ResultWriter(report, likely)
    results: list[dict[str, Any]] = []
    for group in groups:
        results += writer.write(group, MAX_RESULTS - len(results))
    invocation: dict[str, Any] = {"executionSuccessful": True}
    if left_out := sum(group.rows.height for group in groups) - len(results):
        text = f"{left_out:,} more findings are left out, as GitHub takes no more; JSON lists all."
        invocation["toolExecutionNotifications"] = [{"level": "warning", "message": {"text": text}}]
    rules = {group.check.name: _describe_rule(group.check) for group in groups}
    driver = {"name": "tracemend", "version": version("tracemend"), "rules": list(rules.values())}
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "properties": {"scope": report.scope, "passed": report.passed},
        "results": results,
    }
    # `$schema` comes first, since it is among the `OUTPUT_SIGNATURES`.
    log = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=1, ensure_ascii=False)


class _ResultWriter:
    """Turns findings into results, with paths from the top of the repository."""

    def __init__(self, report: AuditReport, likely: pl.DataFrame) -> None:
        self._report, self._likely = report, likely
        self._finders = {each.title: PlaceFinder(each) for each in report.coverages}
        self._occurrences: Counter[str] = Counter()
        inputs = (input.path for each in report.coverages for input in each.loaded.inputs)
        clones = map(find_nearest_clone, (report.config_path, *inputs))
        self._root = (next(filter(None, clones), None) or Path.cwd()).resolve()
        # GitHub shows no result without a file. What has none points to where it can be waived.
        config = Place(str(report.config_path))
        self._fallback = self._locate(config) or _format_location(CONFIG_FILE.name, config)

    def write(self, group: _Group, limit: int) -> Iterator[dict[str, Any]]:
        title, check = group.relation.coverage.title, group.check
        guesses = list_guesses(self._report, self._likely, title).filter(side=check.side or "")
        by_id = dict(guesses["id", "guess"].iter_rows())
        for finding in list_findings(group.rows[:limit]):
            places = self._finders[title].find(finding)
            first, *others = list(filter(None, map(self._locate, places))) or [self._fallback]
            ends = [end for end in (finding.source, finding.target) if end]
            names = [{"fullyQualifiedName": end} for end in dict.fromkeys(ends)]
            message = _describe_finding(group, finding, by_id.get(ends[0], []))
            result: dict[str, Any] = {
                "ruleId": check.name,
                "level": group.level,
                "message": {"text": message},
                "locations": [{"physicalLocation": first, "logicalLocations": names}],
                # This is the only fingerprint that GitHub reads.
                "partialFingerprints": {"primaryLocationLineHash": self._identify(group, finding)},
                "suppressions": [],
            }
            if group.baseline_state:
                result["baselineState"] = group.baseline_state
            if others:
                result["relatedLocations"] = [{"physicalLocation": other} for other in others]
            if finding.reason is not None:
                result["suppressions"] = [
                    {"kind": "external", "status": "accepted", "justification": finding.reason}
                ]
            yield result

    def _locate(self, place: Place) -> dict[str, Any] | None:
        """Return a place as a physical location, or None if it is outside the repository."""
        # The file itself may be a symbolic link, and is not followed.
        path = Path(place.path).parent.resolve() / Path(place.path).name
        if not path.is_relative_to(self._root):
            return None
        return _format_location(path.relative_to(self._root).as_posix(), place)

    def _identify(self, group: _Group, finding: Finding) -> str:
        """Return a fingerprint that depends on no line number, title or other finding."""
        key = finding.note if group.check.counted is counts.DANGLING else None
        parts = group.check.name, group.relation.coverage.title, finding.source, finding.target, key
        digest = hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
        self._occurrences[digest] += 1  # a file may have several passages that were not read
        return f"{digest}:{self._occurrences[digest]}"


def _list_groups(report: AuditReport) -> Iterator[_Group]:
    checks = [(relation, check) for relation in report.relations for check in relation.checks]
    new = "new" if report.since else None
    for passed, level in ((False, "error"), (True, "warning"), (None, "note")):
        for relation, check in checks:
            if check.passed is passed:
                yield _Group(relation, check, check.findings, level, new)
    for relation, check in checks:
        yield _Group(relation, check, check.old, "note", "unchanged")
    for relation, check in checks:
        yield _Group(relation, check, _list_waived(relation, check), "note")


def _list_waived(relation: RelationChecks, check: Check) -> pl.DataFrame:
    if not check.side:
        return check.waived
    rows = relation.coverage.states(check.side).filter(state="waived")
    rows = rows.select(pl.col("id").alias(check.side), "title", reason=pl.col("note").fill_null(""))
    return pl.concat([check.waived, rows], how="diagonal")


def _describe_rule(check: Check) -> dict[str, Any]:
    if counted := check.counted:
        wording, key, remedy = counted.wording, counted.limit_key, counted.remedy or _DEFAULT_REMEDY
    else:
        wording, key, remedy = f"{check.side}s without a link", check.name, _ORPHAN_REMEDY
    return {
        "id": check.name,
        "shortDescription": {"text": wording.capitalize()},
        "fullDescription": {"text": f"{wording.capitalize()}. The key {key} sets the limit."},
        "help": {"text": remedy},
        "properties": {"tags": ["traceability"]},
    }


def _describe_finding(group: _Group, finding: Finding, guesses: list[str]) -> str:
    coverage, check = group.relation.coverage, group.check
    ends = " → ".join(short_id(end) for end in (finding.source, finding.target) if end)
    subject = f'{ends} "{finding.title}"' if finding.title else ends
    if check.counted:
        start = f"{check.counted.wording.capitalize()}: {subject}"
    else:
        start = f"{subject} has no link ({coverage.title})"
    waiver = finding.reason and f"waived: {finding.reason}"
    age = "an old finding" if group.baseline_state == "unchanged" else None
    text = "; ".join(filter(None, (start, finding.note, finding.place, age, waiver, *guesses)))
    shown = printable(text[:_MAX_MESSAGE_LENGTH]).rstrip(".") + "."
    return _BRACE.sub(r"\g<0>\g<0>", _LINK_MARK.sub(r"\\\g<0>", shown))


def _format_location(path: str, place: Place) -> dict[str, Any]:
    line = place.line or 1  # GitHub requires one, even for a whole file
    return {
        "artifactLocation": {"uri": quote(path, errors="replace"), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": line, "endLine": place.last_line or line},
    }
