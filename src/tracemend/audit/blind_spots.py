"""Commits that an audit was meant to see, and could not. A pass would then prove nothing."""

from tracemend.audit.report import Report
from tracemend.core.errors import InputError, quoted
from tracemend.read.git.repository import Repository, open_repository


def refuse_blind_pass(report: Report) -> None:
    if not report.passed:
        return
    traces = (gate.trace for gate in report.gates if gate.trace.of_commits)
    parts = {(p.name, p.path): t for t in traces for p in t.reading.inputs if p.is_repository}
    for (name, path), trace in parts.items():
        with open_repository(path) as repository:
            for of, revisions in report.ranges:
                if of in (None, name) and _is_backwards(repository, revisions):
                    raise InputError(
                        f"{path}: the range {quoted(revisions)} runs backwards, and so has "
                        "nothing to check; put the older revision first"
                    )
            oldest = [f"{name}:{commit}" if name else commit for commit in repository.shallow]
        if trace.states("target")["id"].is_in(oldest).any():
            raise InputError(
                f"{path}: a shallow clone, which lacks commits to check; "
                "run `git fetch --unshallow`, or give a --range that it has"
            )


def _is_backwards(repository: Repository, revisions: str) -> bool:
    """It is empty, and would not be with its ends swapped."""
    bounds = repository.resolve(revisions) or []
    swapped = [bound[1:] if bound.startswith("^") else f"^{bound}" for bound in bounds]

    def has_commits(lines: list[str]) -> bool:
        return any(
            list(repository.records("rev-list", "-1", "--stdin", lines=lines, separator=b"\n"))
        )

    return not has_commits(bounds) and has_commits(swapped)
