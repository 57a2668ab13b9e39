"""GitHub and GitHub Enterprise.

All but reviews and commits is listed for the whole repository, a hundred rows a request. Requests
go one at a time, as GitHub asks.
"""

from collections.abc import Callable

from tracemend.readers.remote import github_graphql
from tracemend.readers.remote.addresses import Address
from tracemend.readers.remote.credentials import is_hosted_by_github
from tracemend.readers.remote.pagination import (
    PAGE,
    Detail,
    Extra,
    Feed,
    Tracker,
    each,
    iso,
    moment_of,
    newest_first,
    oldest_first,
)
from tracemend.readers.remote.store import Item, Part, Record

_EVENTS = frozenset({"closed", "merged", "referenced", "reopened"})

# What the extras leave of the 60 requests an hour that strangers get, so that the next runs can
# list the issues. A run that finds nothing new takes one.
_RESERVE = 8


class GitHub(Tracker):
    contents = "issues, pull requests and comments"

    @staticmethod
    def api(address: Address) -> str:
        site = address.site
        return f"https://api.{site.host}" if is_hosted_by_github(site) else f"{site}/api/v3"

    def download_items(self) -> None:
        feed = Feed("issues", self.client.ask, _updated, _item)
        oldest_first(feed, self.store, self._since("issues", state="all"))
        self.client.patience.reserve = 0 if self.client.token else _RESERVE

    def extras(self) -> dict[str, Extra]:
        extras: dict[str, Extra] = {
            "pull requests' branches and merge commits": self._download_pulls,
            "comments": self._download_comments,
            "events": self._download_events,
        }
        if self.client.token:
            fetch = github_graphql.fetcher(self.client, self.address.project)
            extras["linked issues"] = Detail("closes", _is_merged, fetch, github_graphql.BATCH)
        return extras | {
            "reviews": Detail("reviews", _is_merged, each("reviews", self._reviews)),
            "pull requests' commits": Detail("commits", _is_merged, each("commits", self._commits)),
        }

    def assemble(self, record: Record, parts: Record) -> Record:
        record.pop("comments", None)  # their number
        pull: Record = parts.pop("pull", {})
        return record | pull | parts

    def _download_pulls(self) -> None:
        query = {"state": "all", "sort": "updated", "direction": "desc"}
        feed = Feed("pull requests", self.client.ask, _updated, _pull)
        newest_first(feed, self.store, self._url("pulls", **query))

    def _download_comments(self) -> None:
        feed = Feed("comments", self.client.ask, _updated, _comment)
        oldest_first(feed, self.store, self._since("issues/comments"))

    def _download_events(self) -> None:
        feed = Feed("events", self.client.ask, lambda row: moment_of(row["created_at"]), _event)
        newest_first(feed, self.store, self._url("issues/events"))

    def _reviews(self, number: str) -> list[Record]:
        return [
            {"user": _person(row.get("user")), **_only(row, "state", "submitted_at")}
            for row in self.rows(f"/repos/{self.address.project}/pulls/{number}/reviews")
            if row["state"] in github_graphql.VERDICTS
        ]

    def _commits(self, number: str) -> list[Record]:
        rows = self.rows(f"/repos/{self.address.project}/pulls/{number}/commits")
        return [_only(row, "sha") for row in rows]

    def _since(self, path: str, **query: str) -> Callable[[float], str]:
        return lambda since: self._url(
            path, **query, sort="updated", direction="asc", since=iso(since)
        )

    def _url(self, path: str, **query: str | None) -> str:
        return self.client.url(f"/repos/{self.address.project}/{path}", {**query, "per_page": PAGE})


def _updated(row: Record) -> float:
    return moment_of(row["updated_at"])


def _is_merged(record: Record) -> object:
    # Older servers do not say here whether a closed pull request was merged.
    pull = record.get("pull_request")
    return pull is not None and pull.get("merged_at", record.get("closed_at"))


def _item(row: Record) -> Item:
    return Item(str(int(row["number"])), _updated(row), row)


def _pull(row: Record) -> Part:
    pull = {end: _only(row.get(end) or {}, "ref", "sha") for end in ("head", "base")}
    merge = _only(row, "merged_at", "merge_commit_sha")
    if not row.get("merged_at"):
        merge["merge_commit_sha"] = None  # it names a trial merge, which is in no history
    return Part(str(row["number"]), "pull", pull | merge)


def _comment(row: Record) -> Part:
    comment = _only(row, "id", "body", "created_at") | {"user": _person(row.get("user"))}
    return Part(row["issue_url"].rpartition("/")[2], "comments", comment, row["id"])


def _event(row: Record) -> Part | None:
    if row["event"] not in _EVENTS or not row.get("issue"):
        return None
    event = _only(row, "id", "event", "commit_id", "commit_url", "created_at")
    event["actor"] = _person(row.get("actor"))
    return Part(str(row["issue"]["number"]), "events", event, row["id"])


def _person(user: Record | None) -> Record | None:
    return user and _only(user, "login")


def _only(row: Record, *names: str) -> Record:
    return {name: row[name] for name in names if name in row}
