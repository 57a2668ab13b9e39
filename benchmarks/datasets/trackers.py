"""Read the public copies of projects' trackers, each in the form in which it was published."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.evaluation.datasets import read_tbert_issues
from tracemend.references.issue_syntax import ReferenceParser

Record = dict[str, Any]
TrackerData = tuple[list[Record], list[tuple[str, str]]]  # issues, and links that only it records

_KEY_AND_INTEGER = re.compile(rb"(?s)(.)([\x80-\xff]*.)")


def read_jira(files: Iterable[bytes], _: Artifacts) -> TrackerData:
    """Read the issues that Jira's REST API gave, one in each file."""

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


def read_github(files: Iterable[bytes], commits: Artifacts) -> TrackerData:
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


def read_tbert(files: Iterable[bytes], commits: Artifacts) -> TrackerData:
    """Read the issues in the T-BERT data, without the pull requests that make up most of it."""
    pull_requests = commits["title"].str.extract(r"(?:^Merge pull request #|\(#)(\d+)")
    with TemporaryDirectory() as folder:
        path = Path(folder, "clean_issue.csv")
        path.write_bytes(next(iter(files)))
        issues = read_tbert_issues(path).rows
    return issues.filter(~pl.col("id").is_in(pull_requests.drop_nulls().implode())).to_dicts(), []


def read_bugzilla(files: Iterable[bytes], _: Artifacts) -> TrackerData:
    """Read a search result of Bugzilla's REST API. It has no descriptions or closing times."""
    return [
        {
            "id": str(bug["id"]),
            "title": bug["summary"],
            "created": _parse_time(bug["creation_time"]),
            "author": bug["creator_detail"]["real_name"] or bug["creator"],
            "assignee": bug["assigned_to_detail"]["real_name"] or bug["assigned_to"],
            "resolution": bug["resolution"],
        }
        for file in files
        for bug in json.loads(file)["bugs"]
    ], []


def read_beads(files: Iterable[bytes], _: Artifacts) -> TrackerData:
    """Read the work items of a Beads tracker, without its events, messages and deleted items."""
    return [
        {
            "id": item["id"],
            "title": item["title"],
            "body": item.get("description"),
            "created": _parse_time(item["created_at"]),
            "closed": _parse_time(item.get("closed_at")),
            "author": item.get("created_by"),
            "assignee": item.get("assignee"),
            "resolution": "done" if item["status"] == "closed" else None,
        }
        for file in files
        for item in map(json.loads, file.splitlines())
        if item["status"] != "tombstone"
        and item["issue_type"] in ("bug", "feature", "task", "chore")
    ], []


def read_bugsjs(files: Iterable[bytes], _: Artifacts) -> TrackerData:
    """Read BugsJS's protocol buffer of fixed bugs. They have no titles and name no people."""
    bugs = (dict(_iter_fields(bug)) for file in files for at, bug in _iter_fields(file) if at == 3)
    issues = {
        bug[2]: {
            "id": str(bug[2]),
            "body": bug.get(5, b"").decode(),
            "created": _parse_time(bug[3].decode()),
            "closed": _parse_time(bug[4].decode()),
            "resolution": "completed",
        }
        for bug in bugs
    }
    return list(issues.values()), []


def _iter_fields(message: bytes) -> Iterator[tuple[int, Any]]:
    """Yield the number and value of each field of a protocol buffer of integers and strings."""
    at = 0
    while found := _KEY_AND_INTEGER.match(message, at):
        key, at = found[1][0], found.end()
        value = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[2]))
        if key & 7 == 2:  # the integer is the length of what follows
            yield key >> 3, message[at : at + value]
            at += value
        else:
            yield key >> 3, value


def _parse_time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text).astimezone(UTC) if text else None
