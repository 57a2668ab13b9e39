"""The export formats: a writer and a record in `FORMATS` for each.

A new format also needs its name, and how its files start, in `core/formats.py`. A writer imports
a library that only it needs when it is called.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import polars as pl

from tracemend.audit.checks import AuditReport, with_relation_column
from tracemend.audit.coverage import IS_GUESS, IS_TRUSTED, IS_WORK, Coverage
from tracemend.audit.impact.report import Impact
from tracemend.core.artifacts import qualify_ids
from tracemend.core.errors import InputError, printable
from tracemend.core.files import check_writable
from tracemend.core.formats import ExportFormatName
from tracemend.core.options import SIDES, StrPath, require_choice
from tracemend.exports import research
from tracemend.exports.git_notes import NOTES_REF, build_notes, write_notes
from tracemend.exports.release_notes import ReleaseNotes, check_notes_file
from tracemend.exports.tool_base import LinksWithInputs, ToolExportSummary
from tracemend.output.tables import check_destination, open_output, write_table
from tracemend.output.terminal import format_count, format_tally
from tracemend.readers.input import join_name
from tracemend.references.changes import find_change_ids

_Written: TypeAlias = tuple[pl.DataFrame, str]  # the rows, and a line for the terminal

_LINK_COLUMNS = ("source", "target", "status", "score", "relation", "origin", "by", "at", "reason")
_IMPACT_SUFFIXES = (".html", ".json")
_MATRIX_SUFFIXES = (".html", ".xlsx")


@dataclass(frozen=True)
class ExportJob:
    """What a format's writer is given."""

    report: AuditReport
    out: Path  # empty if none was given
    min_score: float | None
    rank: Callable[[Coverage], pl.DataFrame]  # it fits a model, so only some formats call it
    texts: list[str] = field(default_factory=list)  # what `write_text` was given

    def links(self, coverage: Coverage) -> pl.DataFrame:
        """Return the trusted links, and the guesses from `min_score` up, each with its status."""
        targets = coverage.known.targets.table.select(target="id", target_title="title")
        found = [coverage.links.filter(IS_TRUSTED).with_columns(score=1.0).join(targets, "target")]
        if self.min_score is not None:
            guesses = self.rank(coverage).filter(IS_GUESS, pl.col("score") >= self.min_score)
            found.append(guesses.rename({"reasons": "reason"}))
        titles = coverage.artifacts("source").table.select(source="id", source_title="title")
        rows = pl.concat(found, how="diagonal_relaxed").drop("source_title", strict=False)
        columns = (*_LINK_COLUMNS, "source_title", "target_title", "target_lines")
        commits = coverage.loaded.targets.filter(pl.col("kind") == "commit")
        changes = commits.table.select(target="id", change=find_change_ids(commits))
        rows = rows.join(titles, "source").select(columns).join(changes, "target", "left")
        return rows.sort("source", -pl.col("score"), "target")

    def require_impact(self) -> Impact:
        if self.report.impact is None:
            raise InputError("this format compares two revisions of documents; give --range A..B")
        return self.report.impact

    def write_text(self, text: str) -> None:
        self.texts.append(text)
        if self.out.name:
            with open_output(self.out) as file:
                file.write(text.encode(errors="replace"))

    def commit_coverages(self) -> list[Coverage]:
        if not (coverages := [c for c in self.report.coverages if c.targets_are_commits]):
            raise InputError("this format is about commits; give --commits")
        return coverages


@dataclass(frozen=True, kw_only=True)
class ExportFormat:
    """All that `export` knows of one format."""

    name: ExportFormatName
    write: Callable[[ExportJob], _Written]
    suffixes: Sequence[str] = ()  # the endings of --out that imply this format
    check_out: Callable[[Path, Iterable[Path]], None] = check_writable  # given the input files
    why_no_out: str | None = None  # for a format that writes no file
    is_printable: bool = False  # so it needs no --out
    marks_guesses: bool = False  # so it takes --min-score
    is_ranking: bool = False  # so it uses a model even without --min-score
    needs_diffs: bool = False  # of all commits, which take most of a first reading's time
    needs_test_results: bool = False
    is_about_range: bool = False  # with a range over documents, its endings come before others'


def find_format(
    name: ExportFormatName | None, out: StrPath | None, *, compares: bool = False
) -> ExportFormat:
    """Return the format of this name, or else the one that the ending of `out` implies.

    `compares` says that there is a range over documents.
    """
    if name is not None:
        require_choice("format", name, ExportFormatName)
        if why_no_out := FORMATS[name].why_no_out:
            if out is not None:
                raise InputError(f"{why_no_out}; leave --out out")
            return FORMATS[name]
        if FORMATS[name].is_printable:
            return FORMATS[name]
    if out is None:
        raise InputError("say what to write, as in --out matrix.html or --out links.csv")
    formats = [format for format in FORMATS.values() if compares or not format.is_about_range]
    by_suffix = {suffix: format for format in formats for suffix in format.suffixes}
    if found := FORMATS[name] if name else by_suffix.get(Path(out).suffix.lower()):
        return found
    raise InputError(f"{out}: give --format, or end the name in {', '.join(by_suffix)}")


def _export_matrix(job: ExportJob) -> _Written:
    from tracemend.audit.document.page import render_page
    from tracemend.audit.document.sheets import AuditDocument

    report, guesses = job.report, None
    report.require_complete_history()
    if job.min_score is not None:
        rows = pl.concat(with_relation_column(c, job.links(c)) for c in report.coverages)
        guesses = rows.filter(IS_GUESS).drop("relation", "origin", "by", "at")
    document = AuditDocument(report, guesses)
    with open_output(job.out) as file:
        if job.out.suffix.lower() == ".xlsx":
            document.write_workbook(file)
        else:
            file.write(render_page(document).encode())
    results = report.checks["passed"].drop_nulls()
    failed, checks = (~results).sum() or "none", format_count(len(results), "check")
    summary = f"Wrote {job.out}. It reports that {failed} of {checks} failed."
    if guesses is None and all(coverage.links.is_empty() for coverage in report.coverages):
        summary += " It has no links: accept some, or add guesses with --min-score 0.5."
    return document.matrix, summary


def _export_impact(job: ExportJob) -> _Written:
    from tracemend.audit.impact.page import render_page
    from tracemend.audit.render import render_json

    report, impact = job.report, job.require_impact()
    is_page = job.out.suffix.lower() == ".html"
    job.write_text(render_page(report, impact) if is_page else render_json(report, pl.DataFrame()))
    changes = format_tally("change", impact.change_table["status"])
    tests = format_count(impact.test_table.height, "test case")
    verdict = "passed" if report.passed else "failed"
    return (
        impact.change_table,
        f"Wrote {job.out}: {changes}, {tests} to run again. The check {verdict}.",
    )


def _export_test_list(job: ExportJob) -> _Written:
    tests = job.require_impact().test_table
    job.write_text("".join(f"{printable(id)}\n" for id in tests["id"]))
    return tests, f"Wrote {job.out}: {format_count(tests.height, 'test case')} to run again."


def _export_links(job: ExportJob) -> _Written:
    rows = pl.concat(map(job.links, job.report.coverages))
    write_table([rows], job.out)
    return rows, f"Wrote {job.out}: {format_tally('link', rows['status'])}."


def _export_release_notes(job: ExportJob) -> _Written:
    job.report.require_complete_history()
    notes = ReleaseNotes.from_coverages(job.commit_coverages())
    job.write_text(notes.render(", ".join(join_name(*named) for named in job.report.ranges)))
    start = f"Wrote {job.out}:" if job.out.name else "The notes have"
    return notes.table, f"{start} {notes.summarize()}"


def _export_trec_run(job: ExportJob) -> _Written:
    ranking = job.rank(_single_relation(job.report.coverages))
    rows = ranking.filter(pl.col("score") >= (job.min_score or -float("inf")))
    research.write_trec_run(rows, job.out)
    return rows, f"Wrote {job.out}: {format_tally('ranked pair', rows['status'])}."


def _export_trec_qrels(job: ExportJob) -> _Written:
    coverage = _single_relation(job.report.coverages)
    rows = job.links(coverage).filter(IS_WORK)
    if coverage.loaded.unit == "file":  # The judgements must name what a run ranks.
        files = coverage.loaded.functions.files_of(rows["target"])
        rows = rows.with_columns(target=files).unique(SIDES, maintain_order=True)
    research.write_trec_qrels(rows, job.out)
    return rows, f"Wrote {job.out}: {format_tally('link', rows['status'])}."


def _export_pyszz(job: ExportJob) -> _Written:
    coverage = _single_relation(job.commit_coverages())
    rows = research.build_pyszz_entries(coverage, job.links(coverage))
    research.write_pyszz(rows, job.out)
    return rows, f"Wrote {job.out}: {format_tally('fixing commit', rows['status'])}."


def _export_git_notes(job: ExportJob) -> _Written:
    # A note has all of its commit's links, so the filters on issues do not narrow it.
    coverages = job.commit_coverages()
    clones = {i.path: i for c in coverages for i in c.loaded.inputs if i.option == "commits"}
    for path in clones:
        if not path.is_dir():
            raise InputError(f"{path}: a file of commits cannot hold notes; give the repository")
    notes = build_notes(pl.concat(c.all_links.filter(IS_TRUSTED) for c in coverages))
    commits = pl.concat(c.states("target").select(target="id") for c in coverages)
    rows = commits.unique(maintain_order=True).join(notes, "target", "left", maintain_order="left")
    changed = 0
    for path, input in clones.items():
        ids = input.rows.select("id", target=qualify_ids(input.name, pl.col("id")))
        changed += write_notes(path, dict(ids.join(rows, "target").select("id", "note").rows()))
    count = format_count(changed, "note")
    return rows.drop_nulls(), f"Changed {count} in {NOTES_REF}; see `git log --notes=tracemend`."


def _export_patch(job: ExportJob) -> _Written:
    from tracemend.exports.patch import write_patch

    return write_patch(job.report.coverages, job.out)


def _export_reqif(job: ExportJob) -> _Written:
    from tracemend.exports.reqif import write_reqif

    return _export_to_tool(job, write_reqif)


def _export_strictdoc(job: ExportJob) -> _Written:
    from tracemend.exports.strictdoc import write_strictdoc

    return _export_to_tool(job, write_strictdoc)


def _export_doorstop(job: ExportJob) -> _Written:
    from tracemend.exports.doorstop import write_doorstop

    return _export_to_tool(job, write_doorstop)


def _export_sphinx_needs(job: ExportJob) -> _Written:
    from tracemend.exports.sphinx_needs import write_sphinx_needs

    return _export_to_tool(job, write_sphinx_needs)


def _export_to_tool(
    job: ExportJob, write: Callable[[LinksWithInputs, Path], ToolExportSummary]
) -> _Written:
    coverages = job.report.coverages
    summary = write(
        [(c.links, c.within_scope(c.known.rejected), c.loaded) for c in coverages], job.out
    )
    return pl.concat(map(job.links, coverages)), str(summary)


def _single_relation(coverages: Sequence[Coverage]) -> Coverage:
    if len(coverages) > 1:
        levels = ",".join(map(coverages[0].side_name, SIDES))
        raise InputError(f"this format takes one pair of levels; name it, as in --between {levels}")
    return coverages[0]


def _check_matrix_out(path: Path, inputs: Iterable[Path]) -> None:
    if path.suffix.lower() not in _MATRIX_SUFFIXES:
        raise InputError(f"{path}: the matrix is a page or a workbook; end it in .html or .xlsx")
    check_writable(path, inputs)


def _check_impact_out(path: Path, inputs: Iterable[Path]) -> None:
    if path.suffix.lower() not in _IMPACT_SUFFIXES:
        raise InputError(f"{path}: the impact report is a page or JSON; end it in .html or .json")
    check_writable(path, inputs)


def _check_tool_out(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_file():  # the copy may also be a folder, which the writer checks itself
        check_writable(path, inputs)


_FORMATS = (
    ExportFormat(
        name="matrix",
        write=_export_matrix,
        suffixes=_MATRIX_SUFFIXES,
        check_out=_check_matrix_out,
        marks_guesses=True,
        needs_test_results=True,
    ),
    ExportFormat(
        name="impact",
        write=_export_impact,
        suffixes=_IMPACT_SUFFIXES,
        check_out=_check_impact_out,
        needs_test_results=True,
        is_about_range=True,
    ),
    ExportFormat(
        name="test-list", write=_export_test_list, suffixes=(".txt",), is_about_range=True
    ),
    ExportFormat(
        name="links",
        write=_export_links,
        suffixes=(".csv", ".jsonl", ".parquet"),
        check_out=check_destination,
        marks_guesses=True,
    ),
    ExportFormat(
        name="release-notes",
        write=_export_release_notes,
        suffixes=(".md",),
        check_out=check_notes_file,
        is_printable=True,
    ),
    ExportFormat(
        name="trec-run",
        write=_export_trec_run,
        suffixes=(".run",),
        marks_guesses=True,
        is_ranking=True,
        needs_diffs=True,
    ),
    ExportFormat(name="trec-qrels", write=_export_trec_qrels, suffixes=(".qrels",)),
    ExportFormat(name="pyszz", write=_export_pyszz, marks_guesses=True, needs_diffs=True),
    ExportFormat(
        name="git-notes",
        write=_export_git_notes,
        why_no_out="git notes are written to the repository",
    ),
    ExportFormat(name="patch", write=_export_patch, suffixes=(".patch", ".diff")),
    ExportFormat(
        name="reqif", write=_export_reqif, suffixes=(".reqif", ".reqifz"), check_out=_check_tool_out
    ),
    ExportFormat(
        name="strictdoc", write=_export_strictdoc, suffixes=(".sdoc",), check_out=_check_tool_out
    ),
    ExportFormat(name="doorstop", write=_export_doorstop, check_out=_check_tool_out),
    ExportFormat(name="sphinx-needs", write=_export_sphinx_needs, check_out=_check_tool_out),
)
FORMATS = {format.name: format for format in _FORMATS}
