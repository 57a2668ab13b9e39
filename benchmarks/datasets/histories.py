"""Load public projects' issues, commits and links, and make tasks that hide those links."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from benchmarks.datasets.clones import find_clone, iter_files
from tracemend.core.arrays import Mask
from tracemend.core.artifacts import DAY, DECLARED_SCHEMA, IS_DECLINED, IS_FIXED, Artifacts
from tracemend.core.pairs import Pairs
from tracemend.evaluation.datasets import read_tbert_issues
from tracemend.evaluation.protocols import Fold, blank_columns
from tracemend.models.base import Project
from tracemend.readers.project import read_inputs
from tracemend.references.commit_links import find_commit_links
from tracemend.references.issue_syntax import ReferenceParser
from tracemend.references.masking import mask_references

Record = dict[str, Any]
TrackerData = tuple[list[Record], list[tuple[str, str]]]  # issues, and links that only it records


@dataclass(frozen=True)
class History:
    """A project as it is, with its references still in the text."""

    name: str
    issues: Artifacts
    commits: Artifacts
    links: Pairs


@dataclass(frozen=True)
class Origin:
    """Where a project's code and issues are, and how to read the issues."""

    code: str  # github.com/owner/name@commit
    tracker: str  # likewise
    files: str  # a pattern for the tracker's files
    read: Callable[[Iterable[str], Artifacts], TrackerData]


def _read_jira(files: Iterable[str], _: Artifacts) -> TrackerData:
    def name(fields: Record, key: str, attribute: str) -> str | None:
        return str(fields[key][attribute]) if fields.get(key) else None

    return [
        {
            "id": record["key"],
            "title": fields["summary"],
            "body": fields.get("description"),
            "created": _parse_time(fields["created"]),
            "closed": _parse_time(fields.get("resolutiondate")),
            "author": name(fields, "reporter", "displayName"),
            "assignee": name(fields, "assignee", "displayName"),
            "resolution": name(fields, "resolution", "name"),
        }
        for record in map(json.loads, files)
        for fields in [record["fields"]]
    ], []


def _read_github(files: Iterable[str], commits: Artifacts) -> TrackerData:
    """Read issues, and links from their close events and the pull requests that close them."""
    records, issues, links = list(map(json.loads, files)), [], []
    for record in records:
        if issue := record.get("issue"):
            issues.append(
                {
                    "id": str(issue["number"]),
                    "title": issue["title"],
                    "body": issue.get("body"),
                    "created": _parse_time(issue["created_at"]),
                    "closed": _parse_time(issue.get("closed_at")),
                    "author": issue["user"]["login"],
                    "assignee": next((user["login"] for user in issue["assignees"]), None),
                    "resolution": issue.get("state_reason"),
                }
            )
            closings = [event for event in record["events"] if event["event"] == "closed"]
            links += [
                (str(issue["number"]), e["commit_id"]) for e in closings if e.get("commit_id")
            ]
    syntax = ReferenceParser([issue["id"] for issue in issues])
    for record in records:
        if (pull_request := record.get("pull")) and pull_request.get("merged_at"):
            merge = pull_request["merge_commit_sha"]
            merged = commits.filter(pl.col("merged_by") == merge)["id"].to_list() or [merge]
            for cited in syntax.parse(pull_request["title"], pull_request.get("body") or ""):
                if cited.relation == "fixes" and cited.project in (None, *commits["projects"][0]):
                    links += [(cited.issue, commit) for commit in merged]
    return issues, links


def _read_tbert(files: Iterable[str], commits: Artifacts) -> TrackerData:
    """Read the issues in the T-BERT data, without the pull requests that make up most of it."""
    pull_requests = commits["title"].str.extract(r"(?:^Merge pull request #|\(#)(\d+)")
    with TemporaryDirectory() as folder:
        path = Path(folder, "clean_issue.csv")
        path.write_text(next(iter(files)), encoding="utf-8")
        issues = read_tbert_issues(path).rows
    return issues.filter(~pl.col("id").is_in(pull_requests.drop_nulls().implode())).to_dicts(), []


TBERT_DATA = "monoshizmkhan/CodeTextTrace@d486ad7b1121ba07fa62f3bc655559a87f3868a8"
_BUG_REPORTS = "SPEAR-SE/LogInBugReportsEmpirical_Data@ab9603c66899b48b0b86bdf63ae7f7a604212b29"
ORIGINS = {
    "zookeeper": Origin(
        code="apache/zookeeper@53a78e36f99602162643303ab330377fc383b41f",
        tracker=_BUG_REPORTS,
        files=r"bug_reports/Zookeeper/ZOOKEEPER-\d+\.json",
        read=_read_jira,
    ),
    "activemq": Origin(
        code="apache/activemq@c3580e79d292c213f34f4f503600f85ce1d08490",
        tracker=_BUG_REPORTS,
        files=r"bug_reports/ActiveMQ/AMQ-\d+\.json",
        read=_read_jira,
    ),
    "alloy": Origin(
        code="tidev/alloy@1563ffc70efd952ab024d8251df8bb334a106399",
        tracker="tidev/jira-archive@5e177a1d0eb062d0ef950c87c4ba267f0c9ef350",
        files=r"data/ALOY/.*/ALOY-\d+\.json",
        read=_read_jira,
    ),
    "secp256k1": Origin(
        code="bitcoin-core/secp256k1@687155df6b76f1da1639a6f0923b69e6beaa3a09",
        tracker="bitcoin-data/github-metadata-backup-bitcoin-core-secp256k1"
        "@bf84ac520119d23b8e3a80d288ffd8ab317c0799",
        files=r"(issues|pulls)/\d+\.json",
        read=_read_github,
    ),
    "flask": Origin(
        code="pallets/flask@2ac89889f4cc330eabd50f295dcef02828522c69",
        tracker=TBERT_DATA,
        files=r"pallets/flask/clean_issue\.csv",
        read=_read_tbert,
    ),
    "pgcli": Origin(
        code="dbcli/pgcli@5900a081a862326c6ef29bd71b37c1bbc620a07d",
        tracker=TBERT_DATA,
        files=r"dbcli/pgcli/clean_issue\.csv",
        read=_read_tbert,
    ),
}


# Flask and Pgcli have too few issues to measure, and only ones that were fixed.
MEASURED = ("zookeeper", "activemq", "alloy", "secp256k1")


def load_history(name: str, clones: Path) -> History:
    origin = ORIGINS[name]
    code, head = origin.code.split("@")
    loaded = read_inputs({"commits": find_clone(clones, code), "range": head})
    assert loaded.in_range is not None
    commits = loaded.targets.filter(pl.col("id").is_in(loaded.in_range.implode()))
    commits = commits.with_columns(projects=pl.lit([code]))
    files = (content.decode() for _, content in iter_files(clones, origin.tracker, origin.files))
    rows, recorded = origin.read(files, commits)
    table = pl.DataFrame(rows, infer_schema_length=None).with_columns(kind=pl.lit("issue"))
    issues = Artifacts.from_columns(table.sort("id"), scope=origin.files)
    given = pl.DataFrame(
        [(*link, None, "tracker", False) for link in recorded], DECLARED_SCHEMA, orient="row"
    )
    links = find_commit_links(issues, commits, given).links.filter(~pl.col("inherited"))
    pairs = Pairs(issues.indices(links["source"]), commits.indices(links["target"]))
    return History(
        name=name,
        issues=issues,
        commits=commits,
        links=pairs[(pairs.sources >= 0) & (pairs.targets >= 0)],
    )


def _parse_time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


@dataclass(frozen=True)
class Conditions:
    """Which links stay known in a task, and which of the project's data is missing or altered."""

    known: float = 0  # share of the linked issues that keep their links
    decoys: float = 0  # share of the others that are moved a year on, away from their commits
    issues_lack: tuple[str, ...] = ()
    commits_lack: tuple[str, ...] = ()
    dates_only: bool = False
    hours_off: int = 0  # as in an export that gives local times without their zone
    branch_names: bool = False  # they often spell out the issue's title


@dataclass(frozen=True)
class HistoryTask:
    """A project with its references masked, and the links that are to be found."""

    project: Project
    hidden: Pairs
    # By issue. A fixed issue with no recorded link may still have a commit, so it is in none.
    answerable: Mask
    declined: Mask  # closed without a change
    unfinished: Mask  # open, or a duplicate
    decoy: Mask

    @property
    def fold(self) -> Fold:
        return Fold(
            project=self.project,
            linked=self.project.known,
            hidden=self.hidden,
            test_sources=np.flatnonzero(self.answerable | self.declined | self.decoy),
            is_test_target=np.ones(len(self.project.targets), bool),
        )


def make_task(history: History, conditions: Conditions, seed: int) -> HistoryTask:
    rng = np.random.default_rng(seed)
    issues, links = history.issues, history.links
    linked = np.isin(np.arange(len(issues)), links.sources)
    known = linked & (rng.random(len(issues)) < conditions.known)
    decoy = linked & ~known & (rng.random(len(issues)) < conditions.decoys)
    answerable = linked & ~known & ~decoy
    declined, fixed = issues.table.select(declined=IS_DECLINED, fixed=IS_FIXED).to_numpy().T
    sources, targets = mask_references(
        _degrade_issues(issues, conditions, decoy), _degrade_commits(history.commits, conditions)
    )
    project = Project(
        sources=sources,
        targets=targets,
        known=links[known[links.sources]],
        cites_unknown=np.zeros(len(targets), bool),
    )
    return HistoryTask(
        project=project,
        hidden=links[answerable[links.sources]],
        answerable=answerable,
        declined=~linked & declined,
        unfinished=~linked & ~declined & ~fixed,
        decoy=decoy,
    )


def _degrade_issues(issues: Artifacts, conditions: Conditions, decoy: Mask) -> Artifacts:
    shift = pl.duration(
        weeks=pl.lit(pl.Series(decoy * 52)), hours=conditions.hours_off, time_unit="ms"
    )
    issues = issues.with_columns(pl.col("created", "closed") + shift)
    if conditions.dates_only:
        issues = issues.with_columns(
            created=pl.col("created").dt.truncate("1d"),
            closed=pl.col("closed").dt.truncate("1d")
            + pl.duration(seconds=DAY - 1, time_unit="ms"),
            date_only=pl.lit(True),
        )
    return blank_columns(issues, conditions.issues_lack)


def _degrade_commits(commits: Artifacts, conditions: Conditions) -> Artifacts:
    if not conditions.branch_names:
        merge_prefix = r"^(Merge (?:pull request|branch|remote-tracking branch))\b.*"
        commits = commits.with_columns(pl.col("title").str.replace(merge_prefix, "$1"))
    return blank_columns(commits, conditions.commits_lack)
