"""One function for each format. It writes, and returns its rows with a line for the terminal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from tracemend.audit.checks import AuditReport, require_complete_history, with_relation_column
from tracemend.audit.coverage import IS_GUESS, IS_TRUSTED, IS_WORK, Coverage
from tracemend.audit.matrix import build_provenance
from tracemend.core.artifacts import qualify_ids
from tracemend.core.errors import InputError
from tracemend.exports import git_notes as notes
from tracemend.exports import research as pyszz
from tracemend.exports import research as trec
from tracemend.exports.doorstop import write_doorstop
from tracemend.exports.reqif import write_reqif
from tracemend.exports.research import find_fixing_commits
from tracemend.exports.sphinx_needs import write_sphinx_needs
from tracemend.exports.strictdoc import write_strictdoc
from tracemend.exports.tool_base import LinksWithInputs, ToolExportSummary
from tracemend.output.tables import write_table
from tracemend.output.terminal import format_count, format_tally

# MERGED:
# The writer of each tool, by the name that users give.

TOOL_WRITERS: Mapping[str, Callable[[LinksWithInputs, Path], ToolExportSummary]] = {
    "reqif": write_reqif,
    "strictdoc": write_strictdoc,
    "doorstop": write_doorstop,
    "sphinx-needs": write_sphinx_needs,
}


# MERGED:
# One function for each format. It writes, and returns its rows with a line for the terminal.

Done = tuple[pl.DataFrame, str]

_LINK_COLUMNS = ("source", "target", "status", "score", "relation", "origin", "by", "at", "reason")


@dataclass(frozen=True)
class ExportJob:
    report: AuditReport
    out: Path
    min_score: float | None
    rank: Callable[[Coverage], pl.DataFrame]  # it fits a model, so only some formats call it

    @property
    def coverages(self) -> list[Coverage]:
        return [gate.coverage for gate in self.report.relations]

    def links(self, trace: Coverage) -> pl.DataFrame:
        """The trusted links, and the guesses that a score asks for, each with its status."""
        found = [trace.links.filter(IS_TRUSTED).with_columns(score=1.0)]
        if self.min_score is not None:
            guesses = self.rank(trace).filter(IS_GUESS, pl.col("score") >= self.min_score)
            found.append(guesses.rename({"reasons": "reason"}))
        rows = pl.concat(found, how="diagonal").select(_LINK_COLUMNS)
        for side in ("source", "target"):
            titles = trace.artifacts(side).table.select(
                pl.col("id", "title").name.prefix(f"{side}_")
            )
            rows = rows.join(titles, left_on=side, right_on=f"{side}_id")
        return rows.sort("source", -pl.col("score"), "target")

    def commit_coverages(self) -> Sequence[Coverage]:
        if not (traces := [trace for trace in self.coverages if trace.targets_are_commits]):
            raise InputError("this format is about commits; give --commits")
        return traces


def _export_matrix(job: ExportJob) -> Done:
    from tracemend.audit.render import build_sheets, write_document

    report, guesses = job.report, None
    require_complete_history(report)
    if job.min_score is not None:
        rows = pl.concat(with_relation_column(trace, job.links(trace)) for trace in job.coverages)
        guesses = rows.filter(IS_GUESS).drop("relation", "origin", "by", "at")
    sheets = build_sheets(report, build_provenance(report), guesses)
    write_document(sheets, report.scope, report.passed, job.out)
    table = next(sheet.table for sheet in sheets if sheet.name == "Matrix")
    judged = report.checks["passed"].drop_nulls()
    failed = (~judged).sum() or "none"
    said = (
        f"Wrote {job.out}. It reports that {failed} of {format_count(len(judged), 'check')} failed."
    )
    if guesses is None and all(trace.links.is_empty() for trace in job.coverages):
        said += " It has no links: accept some, or add guesses with --min-score 0.5."
    return table, said


def _export_links(job: ExportJob) -> Done:
    rows = pl.concat(map(job.links, job.coverages))
    write_table([rows], job.out)
    return rows, f"Wrote {job.out}: {format_tally('link', rows['status'])}."


def _export_trec_run(job: ExportJob) -> Done:
    rows = job.rank(_single_relation(job.coverages)).filter(
        pl.col("score") >= (job.min_score or -float("inf"))
    )
    trec.write_trec_run(rows, job.out)
    return rows, f"Wrote {job.out}: {format_tally('ranked pair', rows['status'])}."


def _export_trec_qrels(job: ExportJob) -> Done:
    rows = job.links(_single_relation(job.coverages)).filter(IS_WORK)
    trec.write_trec_qrels(rows, job.out)
    return rows, f"Wrote {job.out}: {format_tally('link', rows['status'])}."


def _export_pyszz(job: ExportJob) -> Done:
    trace = _single_relation(job.commit_coverages())
    rows = pyszz.build_pyszz_entries(
        find_fixing_commits(trace, job.links(trace)), trace.loaded.inputs
    )
    pyszz.write_pyszz(rows, job.out)
    return rows, f"Wrote {job.out}: {format_tally('fixing commit', rows['status'])}."


def _export_git_notes(job: ExportJob) -> Done:
    """A note has all of its commit's links, so the filters on issues do not narrow it."""
    traces = job.commit_coverages()
    clones = {p.path: p for t in traces for p in t.loaded.inputs if p.option == "commits"}
    for path in clones:
        if not path.is_dir():
            raise InputError(f"{path}: a file of commits cannot hold notes; give the repository")
    lines = notes.build_notes(pl.concat(trace.all_links.filter(IS_TRUSTED) for trace in traces))
    commits = pl.concat(trace.states("target").select(target="id") for trace in traces)
    rows = commits.unique(maintain_order=True).join(lines, "target", "left", maintain_order="left")
    changed = 0
    for path, part in clones.items():
        own = part.rows.select("id", target=qualify_ids(part.name, pl.col("id"))).join(
            rows, "target"
        )
        changed += notes.write_notes(path, dict(own.select("id", "note").iter_rows()))
    said = f"Changed {format_count(changed, 'note')} in {notes.NOTES_REF}; see `git log --notes=tracemend`."
    return rows.drop_nulls(), said


def _export_to_tool(name: str, job: ExportJob) -> Done:
    written = TOOL_WRITERS[name]([(trace.links, trace.loaded) for trace in job.coverages], job.out)
    return pl.concat(map(job.links, job.coverages)), str(written)


def _single_relation(traces: Sequence[Coverage]) -> Coverage:
    if len(traces) > 1:
        levels = f"{traces[0].side_name('source')},{traces[0].side_name('target')}"
        raise InputError(f"this format takes one pair of levels; name it, as in --between {levels}")
    return traces[0]


TOOLS = ("reqif", "strictdoc", "doorstop", "sphinx-needs")
WRITERS: dict[str, Callable[[ExportJob], Done]] = {
    "matrix": _export_matrix,
    "links": _export_links,
    "trec-run": _export_trec_run,
    "trec-qrels": _export_trec_qrels,
    "pyszz": _export_pyszz,
    "git-notes": _export_git_notes,
    **{name: partial(_export_to_tool, name) for name in TOOLS},
}
