"""Say what `init` found, and which commands to run next."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from tracemend.core.errors import printable
from tracemend.discovery.history import LATEST_COMMITS
from tracemend.discovery.plan import Plan
from tracemend.output.terminal import format_count
from tracemend.readers.git.repository import run_git
from tracemend.references.changes import Housekeeping

_MAX_LEFT_OUT = 5
_FOUND_SCHEMA = pl.Schema(dict.fromkeys(("kind", "name", "description"), pl.String()))


def list_found(plan: Plan) -> pl.DataFrame:
    """Return the `kind`, `name` and `description` of each thing that was found."""
    rows = [[text.encode(errors="replace").decode() for text in row] for row in _list_rows(plan)]
    return pl.DataFrame(rows, _FOUND_SCHEMA, orient="row")


def list_next_steps(plan: Plan, folder: Path) -> dict[str, str]:
    """Return the shell commands to run next, each with its purpose."""
    steps = {}
    if folder.resolve() != Path.cwd().resolve():
        steps[shlex.join(["cd", str(folder.absolute())])] = "go to the project"
    if not (plan.levels or plan.trackers):
        return steps | {"tracemend link --issues EXPORT": "with your tracker's export or address"}
    is_live = plan.traces_issues and any(tracker.is_live for tracker in plan.trackers)
    if is_live and any(tracker.lacks_site for tracker in plan.trackers):
        steps["export JIRA_URL=https://HOST"] = "name your Jira site"
    first = "download the issues, and see what is read" if is_live else "see what is read"
    steps["tracemend inspect"] = first
    steps["tracemend link"] = "find the missing links"
    steps["tracemend review"] = "accept or reject them in a browser"
    steps["tracemend check"] = "list the gaps; in CI, it fails on any"
    if plan.history and plan.has_gaps:
        head = run_git(folder, "rev-parse", "--short=12", "HEAD").stdout.decode().strip()
        steps[f"tracemend check --since {head}"] = "there are gaps today; fail only on new ones"
    return steps


def format_summary(found: pl.DataFrame, steps: dict[str, str]) -> tuple[str, str]:
    """Return the text on what was found, and that on what to run next."""
    left_out = found.filter(kind="left out")
    rows = found.filter(pl.col("kind") != "left out").select("name", "description").rows()
    width = max(len(name) for name, _ in rows)
    lines = ["Found:", *(f"  {name:{width}}  {description}" for name, description in rows)]
    if left_out.height:
        lines += ["", "Left out:"]
        lines += [f"  {name}: {why}" for _, name, why in left_out.head(_MAX_LEFT_OUT).rows()]
    if left_out.height > _MAX_LEFT_OUT:
        lines.append(f"  … and {left_out.height - _MAX_LEFT_OUT:,} more")
    width = max((len(command) for command in steps if command.startswith("tracemend")), default=0)
    advice = ["Next:", *(f"  {command:{width}}  # {why}" for command, why in steps.items())]
    return "\n".join(map(printable, lines)), "\n".join(map(printable, advice))


def _list_rows(plan: Plan) -> Iterator[tuple[str, str, str]]:
    for level in plan.levels:
        yield "level", level.name, level.description
    if not plan.levels:
        yield "level", "requirements", "none, so issues are traced to commits"
    else:
        pairs = ", ".join(f"{each.source} → {each.target}" for each in plan.relations)
        yield "relations", "relations", pairs
    if any(level.is_code for level in plan.levels):
        yield "reports", "test reports", ", ".join(plan.reports) or "none"
    if plan.history is None:
        yield "history", "commits", "none"
    else:
        unused = "" if plan.traces_issues else "; commented out, as it needs a download"
        trackers = "; ".join(tracker.description for tracker in plan.trackers)
        yield "tracker", "issues", trackers + unused if trackers else "no tracker"
        count = plan.history.commits.height
        yield "history", "commits", f"{count:,}{' or more' if count == LATEST_COMMITS else ''}"
        if plan.uses_commits:
            yield "waivers", "housekeeping", _describe_rules(plan)
    for path, reason in plan.left_out.items():
        yield "left out", path, reason


def _describe_rules(plan: Plan) -> str:
    assert plan.history is not None
    latest = format_count(plan.history.commits.height, "commit")
    kinds = ", ".join(f"{each.kind} ({each.commits:,})" for each in plan.rules)
    text = f"of the latest {latest}, rules waive: {kinds}" if kinds else "no rule is needed"
    if not kinds and any(map(plan.history.count, set(Housekeeping) - {Housekeeping.SYNC_MERGE})):
        return "no rule, as each would also waive changes to code"
    return text
