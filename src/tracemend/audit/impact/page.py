"""Write the impact report: one page that opens offline and prints on A4."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby

from markupsafe import Markup

from tracemend.audit import counts
from tracemend.audit.checks import AuditReport, Check, RelationChecks
from tracemend.audit.impact.changes import Change, Status
from tracemend.audit.impact.links import LinkState
from tracemend.audit.impact.reach import Node
from tracemend.audit.impact.report import Impact
from tracemend.audit.render import format_check_name, format_found, format_limit
from tracemend.core.differences import trim_context
from tracemend.decisions.accepted_text import ChangedEnd
from tracemend.output.html import render_template
from tracemend.output.terminal import format_count
from tracemend.readers.code.index import SEPARATOR

# With more changes to code, each one's words are folded away, and so are not printed.
_MAX_UNFOLDED = 25
_TONES = {
    Status.CHANGED: "doubtful",
    Status.ADDED: "good",
    Status.REMOVED: "bad",
    Status.MOVED: "aside",
    LinkState.CHANGED_TOO: "good",
    LinkState.APPROVED: "good",
    LinkState.NEW: "good",
    LinkState.SUSPECT: "bad",
    LinkState.OUTDATED: "bad",
}


@dataclass(frozen=True)
class _Item:
    """A requirement that changed, with the `links` by their state, and the rest that it reaches."""

    change: Change
    links: dict[LinkState, list[Node]]
    reached: list[Node]


@dataclass(frozen=True)
class _File:
    """The changes in one file, and the requirements that they reach."""

    id: str
    changes: list[Change]
    reached: list[Node]


@dataclass(frozen=True)
class _Finding:
    id: str
    text: str
    changed_ends: Sequence[ChangedEnd] = ()


def render_page(report: AuditReport, impact: Impact) -> str:
    levels = impact.changes.items()
    code = {level: [c for c in changes if not c.part.is_prose] for level, changes in levels}
    changed_code = sum(c.status is Status.CHANGED for changes in code.values() for c in changes)
    tests = [Node(*row) for row in impact.test_table["level", "id"].iter_rows()]
    return render_template(
        __package__,
        "impact.html",
        report=report,
        impact=impact,
        counts={level: Counter(c.status for c in changes) for level, changes in levels},
        statuses=list(Status),
        failures=[
            (relation, check, _group_findings(relation, check))
            for relation in report.relations
            for check in relation.checks
            if check.passed is False
        ],
        items=_list_items(impact),
        files={
            level: _group_by_file(changes, impact) for level, changes in code.items() if changes
        },
        is_unfolded=changed_code <= _MAX_UNFOLDED,
        tests=tests,
        tones=_TONES,
        version=version("tracemend"),
        # Functions for the template.
        by_level=_group_by_level,
        by_source=_group_by_source,
        trim_context=trim_context,
        breakable=_allow_breaks,
        unwrap=_unwrap,
        format_check_name=format_check_name,
        format_found=format_found,
        format_limit=format_limit,
    )


def _group_findings(relation: RelationChecks, check: Check) -> list[_Finding]:
    """List a check's findings, with one row for all the outdated links of a requirement."""
    rows = check.findings["source", "target", "title", "note", "place"].rows()
    if check.counted is counts.OUTDATED:
        links = Counter((source, title) for source, _, title, *_ in rows)
        return [
            _Finding(source, f"{title or ''} ({format_count(count, 'link')}, listed below)")
            for (source, title), count in links.items()
        ]
    findings = []
    for source, target, title, note, place in rows:
        parts = (f"→ {target}" if source and target else title, place, note and f"({note})")
        ends = relation.changed_ends(check).get((source, target), ())
        findings.append(_Finding(source or target, " ".join(filter(None, parts)), ends))
    return findings


def _list_items(impact: Impact) -> dict[str, list[_Item]]:
    states: dict[Node, dict[Node, LinkState]] = defaultdict(dict)
    for relation in impact.relations:
        for (source, target), state in relation.states.items():
            states[Node(relation.sources.name, source)][Node(relation.targets.name, target)] = state
    items = defaultdict(list)
    for level, changes in impact.changes.items():
        for change in sorted(changes, key=lambda change: list(Status).index(change.status)):
            if change.part.is_prose:
                own, reached = states[Node(level, change.id)], impact.list_reached(change)
                links = {s: [n for n in reached if own.get(n) is s] for s in reversed(LinkState)}
                others = [node for node in reached if node not in own]
                items[level].append(_Item(change, links, others))
    return items


def _group_by_file(changes: Sequence[Change], impact: Impact) -> list[_File]:
    by_file = defaultdict(list)
    for change in changes:
        by_file[[change.part, *change.part.holders][-1].id].append(change)
    return [_File(id, own, impact.list_reached(*own)) for id, own in by_file.items()]


def _group_by_level(nodes: Iterable[Node]) -> dict[str, dict[str, list[str]]]:
    """Group ids by their level and their file, so that a long path is printed once."""
    grouped: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for level, id in nodes:
        file, _, name = id.removeprefix(f"{level}:").partition(SEPARATOR)
        grouped[level][file] += [name] if name else []
    return grouped


def _group_by_source(links: Iterable[tuple[str, str]], level: str) -> dict[str, list[Node]]:
    groups = groupby(sorted(links), key=lambda link: link[0])
    return {source: [Node(level, target) for _, target in own] for source, own in groups}


def _allow_breaks(path: str) -> Markup:
    """Let a long path wrap after its slashes."""
    return Markup("/<wbr>").join(path.split("/"))


def _unwrap(prose: str) -> str:
    """Join the lines of a sentence, which were wrapped for another width."""
    return re.sub(r"(?<!\n)\n *(?=[a-z])", " ", prose)
