"""Write release notes as Markdown: the fixed issues by their type, and then the other changes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import polars as pl

from tracemend.audit.coverage import Coverage, natural_sort_key
from tracemend.audit.scope import LABELS, exemption_reasons
from tracemend.core.artifacts import STRING_LIST
from tracemend.core.errors import InputError
from tracemend.core.files import check_writable
from tracemend.exports.release_changes import ReleaseChange, find_release_changes
from tracemend.output.markdown import escape, format_code
from tracemend.output.terminal import format_count, format_skipped, short_id

# The first is among the `OUTPUT_SIGNATURES`, so that the notes are never read as a document.
_START, _END = "<!-- tracemend release notes -->", "<!-- end of the release notes -->"

_UNTYPED = "Other issues"
_UNFIXED = "Work on issues that are not marked as fixed"
_REVERTS = "Reverts"
_UNKNOWN = "Changes whose ticket was not found"
_NO_TICKET = "Changes without a ticket"

# The labels that say what an issue is, where it has no type. The first that fits counts.
_TYPE_BY_LABEL = {
    "security|vulnerability": "Security",
    "(?:confirmed)?bug(?:fix|report)?|defect|regression|crash": "Bug",
    "(?:new)?feature(?:request)?": "Feature",
    "enhancement|improvement": "Enhancement",
    "perf(?:ormance)?": "Performance",
    "(?:user)?doc(?:s|umentation)": "Documentation",
}
_TYPE_LABEL = re.compile(r"(?i)(?:type|kind)\s*(?::+|/)\s*(.+)")
_LABEL_DECORATION = re.compile(r"^[A-Z]-|:\w+:|[\W_]")  # as in `C-bug` and `bug :beetle:`
# Types come in this order, and any others after them.
_LEADING_TYPES = ("security", "feature|story|epic", "enhancement|improvement", "bug|defect")
_WORD = re.compile(r"[\w-]+")
_PLAIN_ADDRESS = re.compile(r"https?://[A-Za-z0-9.:-]+/[\w./?=#%~+-]*", re.ASCII)

_SCHEMA = pl.Schema(
    dict.fromkeys(("section", "source", "title"), pl.String()) | {"changes": STRING_LIST}
)


@dataclass
class _Entry:
    """A line of the notes: an issue, or else what some changes of one title did."""

    title: str
    source: str | None = None
    url: str | None = None
    state: str | None = None  # of an issue that is not fixed
    changes: list[ReleaseChange] = field(default_factory=list)

    def format(self) -> str:
        landings = dict.fromkeys(
            _format_id(change.pull_request or short_id(change.commit), change.url)
            for change in self.changes
        )
        details = [escape(self.state or ""), ", ".join(landings)]
        cited = {key for change in self.changes for key in change.cites}
        if not self.source and (unsaid := sorted(cited - set(_WORD.findall(self.title)))):
            details.append(f"mentions {', '.join(map(_format_id, unsaid))}")
        name = _format_id(self.source, self.url) if self.source else ""
        parts = ("-", name, escape(self.title), f"({'; '.join(filter(None, details))})")
        return " ".join(filter(None, parts))


@dataclass(frozen=True)
class ReleaseNotes:
    """The entries under each heading, and the changes that were left out, counted by reason."""

    sections: dict[str, list[_Entry]]
    left_out: Counter[str]

    @classmethod
    def from_coverages(cls, coverages: Sequence[Coverage]) -> Self:
        """Build the notes from the trusted links of relations whose targets are commits."""
        left_out: Counter[str] = Counter()
        by_issue, others = defaultdict(list), defaultdict[str, dict[str, _Entry]](dict)
        in_scope = {id for each in coverages for id in each.within_scope(each.all_links)["source"]}
        for change in find_release_changes(coverages):
            if change.is_undone:
                left_out["reverts and what they undid"] += 1
            elif change.fixes & in_scope:
                for source in change.fixes & in_scope:
                    by_issue[source].append(change)
            elif change.fixes:
                left_out["fixes of issues that the filters exclude"] += 1
            elif change.housekeeping:
                left_out[f"{change.housekeeping} commits"] += 1
            else:
                section = _UNKNOWN if change.has_unknown_ticket else _NO_TICKET
                entries = others[_REVERTS if change.is_revert else section]
                entries.setdefault(change.title, _Entry(change.title)).changes.append(change)
        sections = _group_issues(coverages, by_issue)
        for section in (_REVERTS, _UNKNOWN, _NO_TICKET):
            if section in others:
                sections.setdefault(section, []).extend(others[section].values())
        return cls(sections, left_out)

    @property
    def table(self) -> pl.DataFrame:
        """Each entry's `section`, `source` and `title`, and the commits that landed `changes`."""
        rows = [
            (section, entry.source, entry.title, [change.commit for change in entry.changes])
            for section, entries in self.sections.items()
            for entry in entries
        ]
        return pl.DataFrame(rows, _SCHEMA, orient="row")

    def render(self, range: str) -> str:
        """Return the Markdown. `range` is shown in its heading."""
        lines = [
            _START,
            f"# Release notes for {format_code(range)}" if range else "# Release notes",
        ]
        for section, entries in self.sections.items():
            lines += ["", f"## {escape(section)}", "", *(entry.format() for entry in entries)]
        if not self.sections:
            lines += ["", "There are no changes to list."]
        return "\n".join([*lines, "", _END, ""])

    def summarize(self) -> str:
        """Count the entries, and say what was left out."""
        issues = self.table["source"].count()
        others = format_count(self.table.height - issues, "other change")
        left_out = f" Left out: {format_skipped(self.left_out)}." if self.left_out else ""
        return f"{format_count(issues, 'issue')} and {others}.{left_out}"


def check_notes_file(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse to replace anything but earlier notes, as the name may be that of a changelog."""
    check_writable(path, inputs)
    if path.is_file() and (text := path.read_bytes().decode(errors="replace").strip()):
        is_notes = text.rfind(_START) == 0 and text.endswith(_END)
        if not is_notes:
            raise InputError(
                f"{path}: it holds text of its own, which would be lost; give --out another name"
            )


def _group_issues(
    coverages: Sequence[Coverage], changes: dict[str, list[ReleaseChange]]
) -> dict[str, list[_Entry]]:
    """Return the entries of the issues that have changes, under their headings."""
    sections, spellings = defaultdict(list), dict[str, str]()
    for source, title, url, state, kind, type, labels in _list_issues(coverages, list(changes)):
        heading = _UNFIXED if state else _name_type(kind, type, labels or [])
        heading = spellings.setdefault(heading.lower(), heading)
        sections[heading].append(_Entry(title, source, url, state, changes[source]))
    return {heading: sections[heading] for heading in sorted(sections, key=_place_heading)}


def _list_issues(coverages: Sequence[Coverage], ids: list[str]) -> Iterator[tuple[Any, ...]]:
    sides = (coverage.artifacts("source") for coverage in coverages)
    return (
        pl.concat(
            side.table.with_columns(state=exemption_reasons(side, targets_are_commits=True))
            for side in sides
        )
        .filter(pl.col("id").is_in(ids))
        .unique("id")
        .sort(natural_sort_key("id"), "id")
        .select("id", "title", "url", "state", "kind", "type", labels=LABELS)
        .iter_rows()
    )


def _name_type(kind: str, type: str | None, labels: Sequence[str]) -> str:
    """Return the heading for an issue's type, or for the label that stands for one."""
    if type and type.lower() != "issue":  # GitLab gives that type to nearly all
        return type[0].upper() + type[1:]
    stated = [found[1] for label in labels if (found := _TYPE_LABEL.fullmatch(label))]
    words = [_LABEL_DECORATION.sub("", label).lower() for label in stated or labels]
    for pattern, name in _TYPE_BY_LABEL.items():
        if any(re.fullmatch(pattern, word) for word in words):
            return name
    if stated:
        return stated[0].capitalize()
    return "Requirement" if kind == "document" else _UNTYPED


def _place_heading(heading: str) -> tuple[bool, bool, list[bool], str]:
    is_later = [not re.search(pattern, heading.lower()) for pattern in _LEADING_TYPES]
    return heading == _UNFIXED, heading == _UNTYPED, is_later, heading.lower()


def _format_id(identifier: str, url: str | None = None) -> str:
    """Write an id as people cite it, with a link to its page if that is a plain web address."""
    is_number = identifier.isdecimal()
    if not (url and _PLAIN_ADDRESS.fullmatch(url)):
        return format_code(f"#{identifier}" if is_number else identifier)
    return f"[#{identifier}]({url})" if is_number else f"[{format_code(identifier)}]({url})"
