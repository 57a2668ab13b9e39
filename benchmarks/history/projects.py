"""The public projects: their issues, their commits and the links that their authors recorded."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from benchmarks.clones import find_clone, iter_files
from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts
from tracemend.core.pairs import Pairs
from tracemend.evaluation import datasets as tbert
from tracemend.readers.project import read_inputs
from tracemend.references.commit_links import find_commit_links
from tracemend.references.issue_syntax import ReferenceParser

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
    """Issues, and links from their close events and from the pull requests that close them."""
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
        if (request := record.get("pull")) and request.get("merged_at"):
            merge = request["merge_commit_sha"]
            merged = commits.filter(pl.col("merged_by") == merge)["id"].to_list() or [merge]
            for cited in syntax.parse(request["title"], request.get("body") or ""):
                if cited.relation == "fixes" and cited.project in (None, *commits["projects"][0]):
                    links += [(cited.issue, commit) for commit in merged]
    return issues, links


def _read_tbert(files: Iterable[str], commits: Artifacts) -> TrackerData:
    """The issues in the T-BERT data, without the pull requests that make up most of it."""
    requests = commits["title"].str.extract(r"(?:^Merge pull request #|\(#)(\d+)")
    with TemporaryDirectory() as folder:
        path = Path(folder, "clean_issue.csv")
        path.write_text(next(iter(files)), encoding="utf-8")
        issues = tbert.read_tbert_issues(path).rows
    return issues.filter(~pl.col("id").is_in(requests.drop_nulls().implode())).to_dicts(), []


TBERT_DATA = "monoshizmkhan/CodeTextTrace@d486ad7b1121ba07fa62f3bc655559a87f3868a8"
_BUG_REPORTS = "SPEAR-SE/LogInBugReportsEmpirical_Data@ab9603c66899b48b0b86bdf63ae7f7a604212b29"
ORIGINS = {
    "zookeeper": Origin(
        "apache/zookeeper@53a78e36f99602162643303ab330377fc383b41f",
        _BUG_REPORTS,
        r"bug_reports/Zookeeper/ZOOKEEPER-\d+\.json",
        _read_jira,
    ),
    "activemq": Origin(
        "apache/activemq@c3580e79d292c213f34f4f503600f85ce1d08490",
        _BUG_REPORTS,
        r"bug_reports/ActiveMQ/AMQ-\d+\.json",
        _read_jira,
    ),
    "alloy": Origin(
        "tidev/alloy@1563ffc70efd952ab024d8251df8bb334a106399",
        "tidev/jira-archive@5e177a1d0eb062d0ef950c87c4ba267f0c9ef350",
        r"data/ALOY/.*/ALOY-\d+\.json",
        _read_jira,
    ),
    "secp256k1": Origin(
        "bitcoin-core/secp256k1@687155df6b76f1da1639a6f0923b69e6beaa3a09",
        "bitcoin-data/github-metadata-backup-bitcoin-core-secp256k1"
        "@bf84ac520119d23b8e3a80d288ffd8ab317c0799",
        r"(issues|pulls)/\d+\.json",
        _read_github,
    ),
    "flask": Origin(
        "pallets/flask@2ac89889f4cc330eabd50f295dcef02828522c69",
        TBERT_DATA,
        r"pallets/flask/clean_issue\.csv",
        _read_tbert,
    ),
    "pgcli": Origin(
        "dbcli/pgcli@5900a081a862326c6ef29bd71b37c1bbc620a07d",
        TBERT_DATA,
        r"dbcli/pgcli/clean_issue\.csv",
        _read_tbert,
    ),
}


def load_history(name: str, clones: Path) -> History:
    origin = ORIGINS[name]
    code, head = origin.code.split("@")
    reading = read_inputs({"commits": find_clone(clones, code), "range": head})
    assert reading.in_range is not None
    commits = reading.targets.filter(pl.col("id").is_in(reading.in_range.implode()))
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
    return History(name, issues, commits, pairs[(pairs.sources >= 0) & (pairs.targets >= 0)])


def _parse_time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
