"""Gather all that is known of each requirement, for its section of the audit page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from tracemend.audit import counts
from tracemend.audit.checks import AuditReport, RelationChecks
from tracemend.audit.coverage import BY_RULE, Coverage, natural_sort_key
from tracemend.audit.matrix import iter_attributes
from tracemend.audit.verification.results import list_test_results, select_verifying_links
from tracemend.core.artifacts import Artifacts, is_whole_file
from tracemend.core.options import OTHER_SIDE, SIDES, Side
from tracemend.decisions.accepted_text import ChangedEnd
from tracemend.decisions.known_links import DECISION_TEXT, signature_text, signature_with_reason
from tracemend.readers.code.index import SEPARATOR
from tracemend.references.citations import find_parent_links

_MAX_TESTS = 30  # that are named under one link to a file or a class, the worst first

# A section shows these findings in their own places: beside its title, or in the row of a link.
_SHOWN_IN_PLACE = (counts.UNVERIFIED, counts.SUSPECT)


class TestGroup(NamedTuple):
    """The test cases with one result, in a linked file or class."""

    result: str | None  # None without reports
    total: int
    names: list[str]  # the first of them


class Entry(NamedTuple):
    """One row of a section: a link, the lack of one, or a finding."""

    id: str = ""  # of the other end; empty if there is none
    title: str = ""  # its title, or what is said in place of an end
    file: str = ""  # the path that it has or lies in, if it is code
    function: str = ""
    lines: str | None = None
    mark: str | None = None  # a test's result, or why the link does not count
    basis: str = ""  # where it is written, or who decided on it
    tests: Sequence[TestGroup] = ()
    changes: Sequence[ChangedEnd] = ()  # of a suspect link, since it was accepted


@dataclass
class Section:
    """A requirement, with its entries under headings such as `Parents` and `Tests`."""

    id: str
    title: str
    text: str
    file: str | None
    attributes: list[tuple[str, str]] = field(default_factory=list)
    marks: list[tuple[str, str]] = field(default_factory=list)  # words, and the state behind them
    entries: dict[str, list[Entry]] = field(default_factory=lambda: defaultdict(list))

    @property
    def is_short(self) -> bool:
        """Whether it is worth keeping on one printed page."""
        entries = [entry for own in self.entries.values() for entry in own]
        if any(entry.changes for entry in entries):
            return False
        tests = sum(len(group.names) for entry in entries for group in entry.tests)
        return len(entries) + tests / 2 + self.text.count("\n") + len(self.text) / 100 < 16


def build_sections(report: AuditReport) -> dict[str, list[Section]]:
    """Return each level's requirements that are in scope, in the order of their ids."""
    levels = _find_levels(report)
    return {level: _describe_level(level, own, report) for level, own in levels.items()}


def _find_levels(report: AuditReport) -> dict[str, Artifacts]:
    """Return the levels that get sections, from the top: all but commits, code and their issues."""
    levels: dict[str, Artifacts] = {}
    for coverage in report.coverages:
        sources = coverage.loaded.linkable_sources()
        if "document" in sources["kind"] or not coverage.targets_are_commits:
            levels.setdefault(coverage.side_name("source"), sources)
    for coverage in report.coverages:
        items = coverage.loaded.targets.filter((pl.col("kind") == "document") & ~is_whole_file())
        if len(items):
            levels.setdefault(coverage.side_name("target"), items)
    return levels


def _describe_level(level: str, artifacts: Artifacts, report: AuditReport) -> list[Section]:
    upward = [r for r in report.relations if r.coverage.side_name("target") == level]
    downward = [r for r in report.relations if r.coverage.side_name("source") == level]
    states = [r.coverage.states("target") for r in upward]
    states += [r.coverage.states("source") for r in downward]
    rows = (
        artifacts.table.join(pl.concat(states), "id", "semi")
        .sort(natural_sort_key("id"), "id")
        .select("id", "title", pl.col("body").str.strip_chars(), pl.col("paths").list.first())
    )
    sections = {row[0]: Section(*row) for row in rows.iter_rows()}
    for name, values in iter_attributes(artifacts, report.policy.attributes):
        for section, row in _pair_with_sections(sections, values):
            section.attributes.append((name, row["value"]))

    for relation in upward:
        _add_relation(sections, relation, "target", "Parents", "Parents")
    _add_family(sections, artifacts)
    verifying = (r.coverage for r in downward if r.coverage.loaded.relation_name == "verifies")
    tests_heading = next(map(_name_targets, verifying), "Tests")
    for relation in downward:
        _add_relation(sections, relation, "source", _name_targets(relation.coverage), tests_heading)
        if relation.verification is not None and report.result_files:
            for section, row in _pair_with_sections(sections, relation.verification):
                section.marks.append((_describe_verdict(row["result"]), row["result"]))
    for relation in downward:
        _add_findings(sections, relation, "source")
    for relation in upward:
        _add_findings(sections, relation, "target")
    return list(sections.values())


def _pair_with_sections(
    sections: dict[str, Section], rows: pl.DataFrame, column: str = "id"
) -> Iterator[tuple[Section, dict[str, Any]]]:
    own = rows.filter(pl.col(column).is_in(list(sections)))
    return ((sections[row[column]], row) for row in own.iter_rows(named=True))


def _name_targets(coverage: Coverage) -> str:
    name = coverage.side_name("target") if coverage.loaded.relation else "links"
    return name[0].upper() + name[1:]


def _describe_verdict(result: str) -> str:
    if result == "no test":
        return "not verified"
    if result in ("waived", "exempt"):
        return f"verification {result}"
    return "verified" if result == "passed" else f"not verified: {result}"


def _add_relation(
    sections: dict[str, Section],
    relation: RelationChecks,
    side: Side,
    heading: str,
    tests_heading: str,
) -> None:
    """Add the links at whose `side` the sections stand, and say where one is missing."""
    coverage, other = relation.coverage, OTHER_SIDE[side]
    if coverage.loaded.relation_name == "verifies":
        tests_heading = heading
    tests = _group_tests(relation) if side == "source" else {}
    for section, link in _pair_with_sections(sections, _describe_links(relation, other), side):
        pair = link["source"], link["target"]
        entry = _as_entry(link, other, tests.get(pair, ()))
        if link["status"] == "suspect" and side == "source":
            entry = entry._replace(changes=coverage.suspect_ends.get(pair, ()))
        section.entries[tests_heading if link["is_test"] else heading].append(entry)

    lack = f"link to {coverage.side_name(other)}" if coverage.loaded.relation else "link"
    signature = pl.coalesce(signature_text("waived"), "waived by " + pl.col("by"))
    waiver = pl.format("{}: {}", signature, "note")
    unlinked = coverage.states(side).remove(pl.col("note").is_null(), state="linked")
    for section, row in _pair_with_sections(sections, unlinked.with_columns(waiver=waiver)):
        is_missing = row["state"] == "orphan" and coverage.requires_links(side)
        if is_missing:
            section.marks.append((f"no {lack}", "orphan"))
        excuse = row["state"] if row["state"] in ("waived", "exempt") else None
        mark = "missing" if is_missing else excuse
        title = "Linked indirectly" if row["state"] == "linked" else f"No {lack}"
        basis = row["waiver"] or row["note"] or ("" if is_missing else "not required")
        section.entries[heading].append(Entry(title=title, mark=mark, basis=basis))


def _describe_links(relation: RelationChecks, end: Side) -> pl.DataFrame:
    """List the links and the rejections, with `basis`, `mark`, and the title of one end."""
    coverage = relation.coverage
    rejected = coverage.known.rejected.with_columns(status=pl.lit("rejected"), covers=False)
    results = relation.test_links.select(*SIDES, "result", is_test=True)
    ends = coverage.both_sides.unique("id").select(
        pl.col("id").alias(end), "title", is_file=is_whole_file() | pl.col("file").is_not_null()
    )
    status, origin = pl.col("status"), pl.col("origin")
    written = (
        pl.when(origin.str.starts_with("line ")).then("tag on " + origin)
        .when(origin == "link in " + pl.col(end)).then(pl.lit("declared in that item"))
        .when(origin.str.starts_with("link in ")).then(pl.lit("declared in this item"))
        .otherwise("declared in " + origin)
    )  # fmt: skip
    decided = pl.when(status == "rejected").then(signature_with_reason("rejected"))
    is_in_scope = pl.struct(SIDES).is_in(coverage.links.select(SIDES).to_struct().implode())
    remark = pl.when(status != "rejected", ~is_in_scope).then(pl.lit("outside the range"))
    mark = (
        pl.when(status.is_in(["rejected", "suspect"])).then(status)
        .when(pl.col("reverted_by").is_not_null()).then(pl.lit("reverted"))
        .when(~pl.col("covers")).then(pl.lit("mention"))
        .when(pl.lit(relation.test_results.height > 0)).then("result")
    )  # fmt: skip
    return (
        pl.concat([coverage.all_links, rejected], how="diagonal")
        .join(results, SIDES, "left")
        .join(ends, end, "left")
        .sort(pl.col("is_test").is_not_null(), status == "rejected", natural_sort_key(end), end)
        .with_columns(
            mark=mark,
            basis=pl.concat_str(
                written, decided.otherwise(DECISION_TEXT), remark, separator="; ", ignore_nulls=True
            ),
        )
    )


def _as_entry(link: dict[str, Any], end: Side, tests: Sequence[TestGroup]) -> Entry:
    id, mark, basis = link[end], link["mark"], link["basis"]
    if end == "source" or not link["is_file"]:
        return Entry(id, link["title"] or "", mark=mark, basis=basis)
    function = id.removeprefix(link["target_file"]).removeprefix(SEPARATOR)
    return Entry(id, "", link["target_file"], function, link["target_lines"], mark, basis, tests)


def _group_tests(relation: RelationChecks) -> dict[tuple[str, str], list[TestGroup]]:
    """List by link the test cases that it needs, unless its target is the only one."""
    links = select_verifying_links(relation.coverage)
    tests = list_test_results(relation.coverage.loaded, links, relation.test_results)
    if relation.test_results.is_empty():
        tests = tests.with_columns(result=None)
    inner = pl.col("test").str.strip_prefix(pl.col("target")).str.replace(r"^(?:::|[.,] ?)", "")
    groups = (
        tests.filter(pl.col("test") != pl.col("target"))
        .group_by("target", "tag_line", "result", maintain_order=True)
        .agg(total=pl.len(), names=inner.head(_MAX_TESTS))
    )
    by_link = defaultdict(list)
    rows = links.join(groups, ["target", "tag_line"], maintain_order="left_right")
    for source, target, *group in rows.select(*SIDES, *TestGroup._fields).iter_rows():
        by_link[source, target].append(TestGroup(*group))
    return by_link


def _add_family(sections: dict[str, Section], artifacts: Artifacts) -> None:
    """Add the parents and the children that a requirement has within its own level."""
    titles = dict(artifacts.table["id", "title"].iter_rows())
    pairs = find_parent_links(artifacts).sort(map(natural_sort_key, ("child", "parent")))
    for own, other, heading in (("child", "parent", "Parents"), ("parent", "child", "Children")):
        for section, row in _pair_with_sections(sections, pairs, own):
            entry = Entry(row[other], titles[row[other]], basis="declared within this level")
            section.entries[heading].append(entry)


def _add_findings(sections: dict[str, Section], relation: RelationChecks, side: Side) -> None:
    """Add what the other checks found on a requirement, and what rules waived of that."""
    other = OTHER_SIDE[side]
    for check in relation.checks:
        if not check.counted:
            continue
        rows = [check.waived.with_columns(mark=pl.lit("waived"))]
        if check.counted not in _SHOWN_IN_PLACE:
            mark = pl.lit("failed" if check.passed is False else None, pl.String)
            rows.append(check.findings.with_columns(mark=mark))
        for section, row in _pair_with_sections(sections, pl.concat(rows, how="diagonal"), side):
            title = ": ".join(filter(None, (check.name, row[other], row["note"])))
            basis = f"waived by {BY_RULE}: {row['reason']}" if row["reason"] else ""
            section.entries["Findings"].append(Entry(title=title, mark=row["mark"], basis=basis))
        for section, _ in _pair_with_sections(sections, check.findings.unique(side), side):
            if check.passed is False and check.counted is not counts.UNVERIFIED:
                section.marks.append((check.name, check.name))
