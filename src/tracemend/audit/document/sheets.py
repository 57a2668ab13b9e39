"""Build the tables of the audit document, and write them as a workbook."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from typing import BinaryIO

import polars as pl

from tracemend.audit.checks import AuditReport, with_relation_column
from tracemend.audit.counts import COUNTED_CHECKS
from tracemend.audit.coverage import Coverage, natural_sort_key
from tracemend.audit.matrix import build_matrix, strip_level_prefix
from tracemend.audit.provenance import Provenance
from tracemend.audit.render import format_check_name, format_found, format_limit
from tracemend.audit.verification.results import list_test_results, select_verifying_links
from tracemend.core.artifacts import is_whole_file
from tracemend.core.options import SIDES
from tracemend.output.html import TONE_COLOURS
from tracemend.output.tables import write_workbook
from tracemend.output.terminal import format_count, format_tally

_DISCLAIMER = (
    "Only declared and accepted links count. Names are recorded as git, the tracker and the "
    "decisions file give them. They are not electronic signatures. Dates without a zone are in UTC."
)

# A cell that holds just one of these words is coloured.
TONES = {
    **dict.fromkeys((check.name for check in COUNTED_CHECKS), "bad"),
    **dict.fromkeys(("passed", "linked", "approved", "accepted"), "good"),
    **dict.fromkeys(("failed", "orphan", "missing", "no test"), "bad"),
    **dict.fromkeys(("skipped", "no result", "suspect", "dangling", "unreleased"), "doubtful"),
    **dict.fromkeys(("not approved", "approved, also by its author", "suggested"), "doubtful"),
    **dict.fromkeys(("waived", "exempt", "rejected", "candidate"), "aside"),
}
_RESULT_WORDS = {True: "passed", False: "failed", None: "no limit"}


@dataclass(frozen=True)
class AuditSheet:
    """One table of the document."""

    name: str
    about: str
    table: pl.DataFrame
    is_matrix: bool = False  # its headings are the user's own names, and are left as they are
    keeps_hashes: bool = False  # the page shows them whole


@dataclass(frozen=True)
class AuditDocument:
    """What the workbook and the page are made from."""

    report: AuditReport
    guesses: pl.DataFrame | None

    @cached_property
    def provenance(self) -> Provenance:
        return Provenance.from_report(self.report)

    @cached_property
    def matrix(self) -> pl.DataFrame:
        return build_matrix(self.report)

    @property
    def about(self) -> dict[str, str]:
        """The facts on the cover. A value may have several lines."""
        report = self.report
        about = {
            "Result": _RESULT_WORDS[report.passed],
            "Scope": report.scope,
            "Revision": self.provenance.describe_revisions(),
        }
        if report.result_files or any(r.verification is not None for r in report.relations):
            about["Test results"] = _describe_results(report)
        return about | {"Made by": f"tracemend {version('tracemend')}", "Note": _DISCLAIMER}

    def list_sheets(self, described: Collection[str] = ()) -> list[AuditSheet]:
        """Return the tables, without what the sections of the `described` levels say already."""
        sheets = []
        for sheet in self._iter_sheets(described):
            table = sheet.table
            if len(self.report.relations) == 1:  # no column needs to repeat its name
                table = table.drop("between", strict=False)
            sheets.append(
                replace(sheet, table=table if sheet.is_matrix else table.rename(_heading))
            )
        return sheets

    def write_workbook(self, file: BinaryIO) -> None:
        sheets = self.list_sheets()
        about = self.about | {f"Sheet {sheet.name}": sheet.about for sheet in sheets}
        cover = pl.DataFrame({"Traceability audit": about.keys(), " ": about.values()})
        tables = {"About": cover} | {sheet.name: sheet.table for sheet in sheets}
        colours = {word: TONE_COLOURS[tone] for word, tone in TONES.items()}
        write_workbook(tables, file, colours=colours, for_reading=True)

    def _iter_sheets(self, described: Collection[str]) -> Iterator[AuditSheet]:
        report = self.report
        yield AuditSheet("Checks", "What was measured.", _checks_table(report))
        about = "What this report was made from."
        yield AuditSheet("Inputs", about, self.provenance.table, keeps_hashes=True)
        if changes := [r.changes for r in report.relations if r.coverage.targets_are_commits]:
            about = "Each commit, with its tickets and its pull request."
            yield AuditSheet("Changes", about, _without_empty_columns(pl.concat(changes)))
        about = "Forward: a row for each chain of links."
        if described:
            about += " It counts the last links, which the sections name."
        matrix = build_matrix(report, brief=described) if described else self.matrix
        yield AuditSheet("Matrix", about, matrix, is_matrix=True)
        documents = [c for c in report.coverages if not c.targets_are_commits]
        if backward := [c for c in documents if not _has_sections(c, described)]:
            table = pl.concat(_backward_table(c, is_brief=bool(described)) for c in backward)
            yield AuditSheet("Backward", "Each target, with what it traces to.", table)
        findings = report.findings.with_columns(check=pl.when("fails").then(pl.lit("failed")))
        about = "Orphans, and all else that a check counted."
        if described:
            findings = findings.filter(pl.col("fails") | (pl.col("finding") != "orphan"))
            about = "What a check counted, but for orphans that fail none."
        yield AuditSheet("Findings", about, findings.drop("fails", "old"))
        about = "What needs no link, and each finding that a rule waives, with the reason."
        yield AuditSheet("Waivers", about, report.waivers.drop("side"))
        if undescribed := [c for c in report.coverages if c.side_name("source") not in described]:
            about = "Each link, with where it is written or who decided on it."
            links = pl.concat(map(_links_table, undescribed), how="diagonal")
            yield AuditSheet("Links", about, links)
        if report.result_files:
            yield _results_sheet(report, is_brief=bool(described))
        if self.guesses is not None:
            about = "A model's guesses. They count for nothing above."
            yield AuditSheet("Suggestions", about, self.guesses)


def _has_sections(coverage: Coverage, described: Collection[str]) -> bool:
    """Whether the targets are all requirements, whose sections say what they trace to."""
    has_files = coverage.loaded.targets.table.select(is_whole_file().any()).item()
    return coverage.side_name("target") in described and not has_files


def _describe_results(report: AuditReport) -> str:
    if not report.result_files:
        return "No reports were given, so nothing is shown as verified."
    cases = report.test_results.sort("result").unique(["case", "report"], keep="first")
    tally = format_tally("case", cases["result"])
    return (
        f"{tally}, in {format_count(len(report.result_files), 'report')}. Their age is not checked."
    )


def _checks_table(report: AuditReport) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "between": relation.coverage.title,
            "check": format_check_name(check, relation),
            "found": format_found(check),
            "required": format_limit(check),
            "result": _RESULT_WORDS[check.passed],
        }
        for relation in report.relations
        for check in relation.checks
    )


def _results_sheet(report: AuditReport, is_brief: bool) -> AuditSheet:
    """List the cases, each with the sources that need it, so that a filter by id keeps them."""
    needs = []
    for coverage in report.coverages:
        links = select_verifying_links(coverage)
        tests = list_test_results(coverage.loaded, links, report.test_results)
        source = strip_level_prefix("source", coverage.side_name("source"))
        needs.append(links.join(tests, ["target", "tag_line"]).select("test", source))
    sources = pl.concat(needs).unique().sort(natural_sort_key("source"), "source")
    by_test = sources.group_by("test").agg(needed_by=pl.col("source").str.join(", "))
    table = report.test_results.join(by_test, "test", "left", maintain_order="left")
    about = "Each case, with the test that it belongs to and the sources that need it."
    if is_brief:
        shown = table.remove(pl.col("needed_by").is_null(), result="passed")
        if left_out := table.height - shown.height:
            about += f" The workbook also lists {left_out:,} that passed and that none needs."
        own_name = pl.col("case").str.replace(r"^.*?::", "")
        shown = shown.with_columns(
            case=pl.when(pl.col("test").is_null()).then("case").otherwise(own_name)
        )
        table = shown.drop("report") if len(report.result_files) == 1 else shown
    return AuditSheet("Test results", about, table)


def _backward_table(coverage: Coverage, is_brief: bool) -> pl.DataFrame:
    links = coverage.all_links.filter("covers")
    # A file traces to all that its functions trace to.
    ends = pl.concat(links.select("source", target=end) for end in ("target", "target_file"))
    sources = ends.unique().sort(natural_sort_key("source"), "source")
    ids = strip_level_prefix("source", coverage.side_name("source")).str.join(", ")
    traced = sources.group_by(id="target").agg(traces_to=ids)
    rows = coverage.states("target").drop("by", "at").join(traced, "id", "left")
    if is_brief and not coverage.requires_links("target"):
        rows = rows.with_columns(pl.col("state").replace("orphan", "not linked"))
    return with_relation_column(coverage, rows.sort(natural_sort_key("id")))


def _links_table(coverage: Coverage) -> pl.DataFrame:
    rejected = coverage.within_scope(coverage.known.rejected)
    rejected = rejected.with_columns(status=pl.lit("rejected"))
    rows = pl.concat([coverage.links, rejected], how="diagonal").sort(map(natural_sort_key, SIDES))
    columns = ("source", "target", "status", "relation", "origin", "by", "at", "reason")
    lines = [] if coverage.targets_are_commits else ["target_lines"]
    return with_relation_column(coverage, rows.select(*columns, *lines))


def _without_empty_columns(table: pl.DataFrame) -> pl.DataFrame:
    """Drop the columns on pull requests if there are none. `approval` stays, and says so."""
    if table["pull_request"].count():
        return table.with_columns(pl.col("approval").fill_null("no pull request"))
    table = table.drop("pull_request", "requested_by", "approvers", "merged")
    return table.with_columns(approval=pl.lit("not recorded"))


def _heading(column: str) -> str:
    return (
        f"{column} (UTC)" if column in ("at", "committed", "merged") else column.replace("_", " ")
    )
