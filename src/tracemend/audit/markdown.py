"""Render the result of `check` as Markdown, for a job summary or a pull request's comment."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from tracemend.audit.checks import AuditReport, Check, RelationChecks
from tracemend.audit.impact.changes import Change, Status
from tracemend.audit.impact.report import Impact
from tracemend.audit.impact.text import format_tally, sort_by_importance
from tracemend.audit.places import Finding, PlaceFinder, list_findings
from tracemend.audit.render import (
    describe_changed_ends,
    format_check_name,
    format_found,
    format_limit,
    format_verdict,
    list_advice,
    list_guesses,
    summarise_excused,
)
from tracemend.decisions.accepted_text import ChangedEnd
from tracemend.output.differences import format_difference
from tracemend.output.markdown import escape, format_code, format_code_block, format_table
from tracemend.output.terminal import format_count, short_id

# GitHub takes 65,536 characters in a comment, and more in a job summary. The rest is for a footer.
MAX_BYTES = 60_000

# It is among the `OUTPUT_SIGNATURES`, and lets a bot find its earlier comment.
_MARKER = "<!-- tracemend check -->"
_LIST_LENGTHS = (20, 10, 5, 2, 0)  # tried in turn, until the report fits
_MAX_FOLDED_LENGTH = 10  # of a list that does not fail the check
_MAX_TEXT_LENGTH, _MAX_REACHED = 300, 4
_RESULTS = {True: "✅ passed", False: "❌ **failed**", None: "no limit"}
_ALL_IN_JSON = "`--format json` lists all"


def render_markdown(report: AuditReport, likely: pl.DataFrame) -> str:
    """Render the verdict, a table of the checks, what fails, what changed, and then the rest."""
    relations = [
        _RelationLists(relation, list_guesses(report, likely, relation.coverage.title))
        for relation in report.relations
    ]
    for length in _LIST_LENGTHS:
        text = "\n".join(_write_report(report, relations, length, not likely.is_empty()))
        if len(encoded := text.encode(errors="replace")) <= MAX_BYTES:
            return text
    # Only hundreds of relations come to this. Without lists, no block of code is left open.
    start = encoded[:MAX_BYTES].rpartition(b"\n")[0].decode()
    return f"{start}\n\nThe rest is too long for a comment; {_ALL_IN_JSON}."


@dataclass(frozen=True)
class _RelationLists:
    """Writes the lists of one relation's findings."""

    relation: RelationChecks
    guesses: pl.DataFrame  # from `list_guesses`

    def write(self, check: Check, rows: pl.DataFrame, length: int) -> Iterator[str]:
        """Yield a heading, and the first of these findings of a check."""
        if rows.is_empty():
            return
        coverage = self.relation.coverage
        if check.side:
            name = f"{coverage.side_name(check.side)} without a link"
        else:
            name = format_check_name(check, self.relation)
        yield from ("", f"#### {_escape(f'{coverage.title}: {name}')} ({rows.height:,})", "")
        entries = []
        changed = self.relation.changed_ends(check)
        previous: Sequence[ChangedEnd] = ()
        for finding in list_findings(rows[:length]):
            ends = changed.get((finding.source or "", finding.target or ""), ())
            # A requirement's change is shown once, however many links it has.
            details = [] if ends == previous else list(describe_changed_ends(check, ends))
            previous = ends
            if check.side and not finding.reason:
                own = self.guesses.filter(side=check.side, id=finding.source or finding.target)
                details = [line for lines in own["guess"] for line in lines]
            entries.append(_format_entry(self._describe(finding), details))
        yield from _format_list(entries, rows.height)

    def _describe(self, finding: Finding) -> str:
        ends = [end for end in (finding.source, finding.target) if end]
        remark = f"waived: {finding.reason}" if finding.reason else finding.note
        places = [finding.place] if finding.place else self._list_places(finding, ends)
        parts = (
            " ".join(filter(None, (_format_ids(ends, " → "), _escape(finding.title)))),
            _escape(remark),
            _format_ids(place for place in places if place not in ends),
        )
        return " · ".join(filter(None, parts))

    def _list_places(self, finding: Finding, ends: Sequence[str]) -> Iterator[str]:
        """Yield where a finding stands, without repeating a path that its ids spell out."""
        for place in self._places.find(finding):
            if not any(place.path in end for end in ends):
                yield str(place._replace(line=None) if place.line == 1 else place)
            elif place.line not in (None, 1):
                yield f"{place.path.rpartition('/')[2]}:{place.line}"

    @cached_property
    def _places(self) -> PlaceFinder:
        return PlaceFinder(self.relation.coverage)


def _write_report(
    report: AuditReport, relations: Sequence[_RelationLists], length: int, has_guesses: bool
) -> Iterator[str]:
    yield _MARKER
    yield f"## {'✅' if report.passed else '❌'} Traceability: {format_verdict(report)}"
    yield from ("", f"Scope: {_escape(report.scope)}.", "", *_write_checks(report))

    checks = [(lists, check) for lists in relations for check in lists.relation.checks]
    if not report.passed:
        yield from ("", "### What fails")
        for lists, check in checks:
            if check.passed is False:
                yield from lists.write(check, check.findings, length)
        if advice := [f"- {line}" for line in list_advice(report, has_guesses)]:
            yield from ("", "### What to do", "", *advice)
    if report.impact:
        yield from _write_impact(report.impact, length)

    short = min(length, _MAX_FOLDED_LENGTH)
    others = [
        (lists, check, check.findings) for lists, check in checks if check.passed is not False
    ]
    yield from _fold("Findings that do not fail the check", _write_lists(others, short))
    old = [(lists, check, check.old) for lists, check in checks]
    yield from _fold("Old findings", _write_lists(old, short))
    waived = [(lists, check, check.waived) for lists, check in checks]
    excused = [
        f"- {_escape(f'{relation.coverage.title}: {line}')}"
        for relation in report.relations
        for line in summarise_excused(relation)
    ]
    yield from _fold("Waived and exempt", [*excused, *_write_lists(waived, short)])


def _write_lists(
    parts: Iterable[tuple[_RelationLists, Check, pl.DataFrame]], length: int
) -> list[str]:
    return [line for lists, check, rows in parts for line in lists.write(check, rows, length)]


def _write_checks(report: AuditReport) -> Iterator[str]:
    """Yield a table of the coverages and of the checks that found something, failed ones first."""
    rows = []
    checks = [(relation, check) for relation in report.relations for check in relation.checks]
    for relation, check in sorted(checks, key=lambda each: each[1].passed is not False):
        if check.side or check.count:
            names = map(_escape, (relation.coverage.title, format_check_name(check, relation)))
            rows.append((_RESULTS[check.passed], *names, format_found(check), format_limit(check)))
    yield from format_table(("Result", "Between", "Check", "Found", "Required"), rows)
    if others := len(checks) - len(rows):
        yield from ("", f"{format_count(others, 'other check')} found nothing.")


def _write_impact(impact: Impact, length: int) -> Iterator[str]:
    """Yield the changed requirements, and folded away the other changes, links and tests."""
    yield from ("", "### What changed")
    short = min(length, _MAX_FOLDED_LENGTH)
    for level, changes in impact.changes.items():
        yield from ("", f"#### {_escape(level)}: {format_tally(changes)}")
        is_prose = any(change.part.is_prose for change in changes)
        shown = sort_by_importance(changes, impact)[: length if is_prose else short]
        lines = _format_list([_describe_change(each, impact) for each in shown], len(changes))
        yield from ("", *lines) if is_prose else _fold("The changes", lines)
    for relation in impact.relations:
        links = [("lost", link) for link in relation.lost]
        links += [("gained", link) for link in relation.gained]
        if links:
            tally = f"{len(relation.gained):,} gained, {len(relation.lost):,} lost"
            entries = [[f"- {what} {_format_ids(link, ' → ')}"] for what, link in links[:length]]
            yield from ("", f"#### Links of {_escape(relation.title)}: {tally}")
            yield from _fold("The links", _format_list(entries, len(links)))
    tests = impact.test_table["id"]
    yield from ("", f"#### Test cases to run again: {len(tests):,}")
    entries = [[f"- {_format_ids([id])}"] for id in tests[:length]]
    yield from _fold("The test cases", _format_list(entries, len(tests)))


def _describe_change(change: Change, impact: Impact) -> list[str]:
    former = change.former_id and f"(was {_format_ids([change.former_id])})"
    words = (change.status, _format_ids([change.id]), _escape(change.part.title), former)
    line = " ".join(filter(None, words))
    if reached := [node.id for node in impact.list_reached(change)]:
        more = f" and {len(reached) - _MAX_REACHED:,} more" if reached[_MAX_REACHED:] else ""
        line += f" · reaches {_format_ids(reached[:_MAX_REACHED])}{more}"
    is_reworded = change.status is Status.CHANGED and change.part.is_prose
    details = format_difference(change.words, ("before", "after")) if is_reworded else ()
    return _format_entry(line, list(details))


def _format_entry(line: str, details: Sequence[str]) -> list[str]:
    """Return an item of a list, with any details as a block of code within it."""
    block = format_code_block(details, "text") if details else []
    return [f"- {line}", *(f"  {each}" for each in block)]


def _format_list(entries: Sequence[Sequence[str]], total: int) -> list[str]:
    lines = [line for entry in entries for line in entry]
    if more := total - len(entries):
        lines.append(f"- {more:,} {'more are' if entries else 'are'} not shown; {_ALL_IN_JSON}")
    return lines


def _fold(summary: str, lines: Sequence[str]) -> list[str]:
    """Put lines behind a summary that opens them. It is HTML, so it must hold no user's text."""
    if not lines:
        return []
    body = lines if lines[0] else lines[1:]
    return ["", f"<details><summary>{summary}</summary>", "", *body, "", "</details>"]


def _format_ids(ids: Iterable[str], separator: str = ", ") -> str:
    return separator.join(format_code(_shorten(short_id(id))) for id in ids)


def _escape(text: str | None) -> str:
    return escape(_shorten(text or ""))


def _shorten(text: str) -> str:
    return text if len(text) <= _MAX_TEXT_LENGTH else text[: _MAX_TEXT_LENGTH - 1] + "…"
