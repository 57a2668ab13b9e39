"""One function for each format. It writes, and returns its rows with a line for the terminal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from tracemend.audit.checks import Report, labelled, refuse_blind_pass
from tracemend.audit.coverage import IS_GUESS, IS_TRUSTED, IS_WORK, Trace
from tracemend.audit.matrix import pins
from tracemend.core.artifacts import qualified
from tracemend.core.errors import InputError
from tracemend.exports import git_notes as notes
from tracemend.exports import research as pyszz
from tracemend.exports import research as trec
from tracemend.exports.doorstop import write_doorstop
from tracemend.exports.reqif import write_reqif
from tracemend.exports.research import fixes
from tracemend.exports.sphinx_needs import write_sphinx_needs
from tracemend.exports.strictdoc import write_strictdoc
from tracemend.exports.tool_base import Traced, Written
from tracemend.output.tables import write_table
from tracemend.output.terminal import counted, tally_text

# MERGED:
# The writer of each tool, by the name that users give.

TOOL_WRITERS: Mapping[str, Callable[[Traced, Path], Written]] = {
    "reqif": write_reqif,
    "strictdoc": write_strictdoc,
    "doorstop": write_doorstop,
    "sphinx-needs": write_sphinx_needs,
}


# MERGED:
# One function for each format. It writes, and returns its rows with a line for the terminal.

Done = tuple[pl.DataFrame, str]

_LINK = ("source", "target", "status", "score", "relation", "origin", "by", "at", "reason")


@dataclass(frozen=True)
class Job:
    report: Report
    out: Path
    min_score: float | None
    rank: Callable[[Trace], pl.DataFrame]  # it fits a model, so only some formats call it

    @property
    def traces(self) -> list[Trace]:
        return [gate.trace for gate in self.report.gates]

    def links(self, trace: Trace) -> pl.DataFrame:
        """The trusted links, and the guesses that a score asks for, each with its status."""
        found = [trace.links.filter(IS_TRUSTED).with_columns(score=1.0)]
        if self.min_score is not None:
            guesses = self.rank(trace).filter(IS_GUESS, pl.col("score") >= self.min_score)
            found.append(guesses.rename({"reasons": "reason"}))
        rows = pl.concat(found, how="diagonal").select(_LINK)
        for side in ("source", "target"):
            titles = trace.artifacts(side).table.select(
                pl.col("id", "title").name.prefix(f"{side}_")
            )
            rows = rows.join(titles, left_on=side, right_on=f"{side}_id")
        return rows.sort("source", -pl.col("score"), "target")

    def of_commits(self) -> Sequence[Trace]:
        if not (traces := [trace for trace in self.traces if trace.of_commits]):
            raise InputError("this format is about commits; give --commits")
        return traces


def _matrix(job: Job) -> Done:
    from tracemend.audit.render import sheets_of, write_document

    report, guesses = job.report, None
    refuse_blind_pass(report)
    if job.min_score is not None:
        rows = pl.concat(labelled(trace, job.links(trace)) for trace in job.traces)
        guesses = rows.filter(IS_GUESS).drop("relation", "origin", "by", "at")
    sheets = sheets_of(report, pins(report), guesses)
    write_document(sheets, report.scope, report.passed, job.out)
    table = next(sheet.table for sheet in sheets if sheet.name == "Matrix")
    judged = report.checks["passed"].drop_nulls()
    failed = (~judged).sum() or "none"
    said = f"Wrote {job.out}. It reports that {failed} of {counted(len(judged), 'check')} failed."
    if guesses is None and all(trace.links.is_empty() for trace in job.traces):
        said += " It has no links: accept some, or add guesses with --min-score 0.5."
    return table, said


def _links(job: Job) -> Done:
    rows = pl.concat(map(job.links, job.traces))
    write_table([rows], job.out)
    return rows, f"Wrote {job.out}: {tally_text('link', rows['status'])}."


def _trec_run(job: Job) -> Done:
    rows = job.rank(_only(job.traces)).filter(pl.col("score") >= (job.min_score or -float("inf")))
    trec.write_run(rows, job.out)
    return rows, f"Wrote {job.out}: {tally_text('ranked pair', rows['status'])}."


def _trec_qrels(job: Job) -> Done:
    rows = job.links(_only(job.traces)).filter(IS_WORK)
    trec.write_qrels(rows, job.out)
    return rows, f"Wrote {job.out}: {tally_text('link', rows['status'])}."


def _pyszz(job: Job) -> Done:
    trace = _only(job.of_commits())
    rows = pyszz.entries(fixes(trace, job.links(trace)), trace.reading.inputs)
    pyszz.write_pyszz(rows, job.out)
    return rows, f"Wrote {job.out}: {tally_text('fixing commit', rows['status'])}."


def _git_notes(job: Job) -> Done:
    """A note has all of its commit's links, so the filters on issues do not narrow it."""
    traces = job.of_commits()
    clones = {p.path: p for t in traces for p in t.reading.inputs if p.option == "commits"}
    for path in clones:
        if not path.is_dir():
            raise InputError(f"{path}: a file of commits cannot hold notes; give the repository")
    lines = notes.note_lines(pl.concat(trace.all_links.filter(IS_TRUSTED) for trace in traces))
    commits = pl.concat(trace.states("target").select(target="id") for trace in traces)
    rows = commits.unique(maintain_order=True).join(lines, "target", "left", maintain_order="left")
    changed = 0
    for path, part in clones.items():
        own = part.rows.select("id", target=qualified(part.name, pl.col("id"))).join(rows, "target")
        changed += notes.write_notes(path, dict(own.select("id", "note").iter_rows()))
    said = f"Changed {counted(changed, 'note')} in {notes.REF}; see `git log --notes=tracemend`."
    return rows.drop_nulls(), said


def _tool(name: str, job: Job) -> Done:
    written = TOOL_WRITERS[name]([(trace.links, trace.reading) for trace in job.traces], job.out)
    return pl.concat(map(job.links, job.traces)), str(written)


def _only(traces: Sequence[Trace]) -> Trace:
    if len(traces) > 1:
        levels = f"{traces[0].name('source')},{traces[0].name('target')}"
        raise InputError(f"this format takes one pair of levels; name it, as in --between {levels}")
    return traces[0]


TOOLS = ("reqif", "strictdoc", "doorstop", "sphinx-needs")
WRITERS: dict[str, Callable[[Job], Done]] = {
    "matrix": _matrix,
    "links": _links,
    "trec-run": _trec_run,
    "trec-qrels": _trec_qrels,
    "pyszz": _pyszz,
    "git-notes": _git_notes,
    **{name: partial(_tool, name) for name in TOOLS},
}
