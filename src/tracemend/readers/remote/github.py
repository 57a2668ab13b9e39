"""Download from GitHub and GitHub Enterprise.

Everything but reviews and commits is listed for the whole repository, a hundred rows a request.
Requests go one at a time, as GitHub asks.
"""

from collections.abc import Callable

from tracemend.readers.issues.json_records import marks_pull_request
from tracemend.readers.remote import github_graphql
from tracemend.readers.remote.addresses import Address
from tracemend.readers.remote.credentials import is_hosted_by_github
from tracemend.readers.remote.pagination import (
    PAGE_SIZE,
    ExtraDownload,
    ItemDetail,
    PagedList,
    TrackerDownloader,
    download_newest_first,
    download_oldest_first,
    format_timestamp,
    parse_timestamp,
)
from tracemend.readers.remote.store import ApiRecord, ItemPart, TrackerItem

_EVENTS = frozenset({"closed", "merged", "referenced", "reopened"})

# Without a token, GitHub allows 60 requests an hour. The extras leave this many, so that the next
# runs can list the issues. A run that finds nothing new takes one.
_RESERVE = 8


class GitHub(TrackerDownloader):
    contents = "issues, pull requests and comments"

    @staticmethod
    def api_url(address: Address) -> str:
        site = address.site
        return f"https://api.{site.host}" if is_hosted_by_github(site) else f"{site}/api/v3"

    def download_items(self) -> None:
        pages = PagedList("issues", self.client.request, timestamp=_updated, convert=_item)
        download_oldest_first(pages, self.store, self._url_since("issues", state="all"))
        self.client.retry_policy.reserve = 0 if self.client.token else _RESERVE

    def extras(self) -> dict[str, ExtraDownload]:
        extras: dict[str, ExtraDownload] = {
            "pull requests' branches and merge commits": self._download_pulls,
            "comments": self._download_comments,
            "events": self._download_events,
        }
        if self.client.token:
            fetch = github_graphql.make_fetcher(self.client, self.address.project)
            extras["linked issues"] = ItemDetail(
                name="closes",
                wanted=_is_merged_or_open,
                fetch=fetch,
                batch_size=github_graphql.BATCH_SIZE,
            )
        return extras | {
            "reviews": ItemDetail.from_getter("reviews", _is_merged, self._reviews),
            "pull requests' commits": ItemDetail.from_getter(
                "commits", _is_merged_or_open, self._commits
            ),
        }

    def assemble(self, record: ApiRecord, parts: ApiRecord) -> ApiRecord:
        record.pop("comments", None)  # their number
        pull: ApiRecord = parts.pop("pull", {})
        return record | pull | parts

    def _download_pulls(self) -> None:
        query = {"state": "all", "sort": "updated", "direction": "desc"}
        pages = PagedList("pull requests", self.client.request, timestamp=_updated, convert=_pull)
        download_newest_first(pages, self.store, self._url("pulls", **query))

    def _download_comments(self) -> None:
        pages = PagedList("comments", self.client.request, timestamp=_updated, convert=_comment)
        download_oldest_first(pages, self.store, self._url_since("issues/comments"))

    def _download_events(self) -> None:
        pages = PagedList("events", self.client.request, timestamp=_created, convert=_event)
        download_newest_first(pages, self.store, self._url("issues/events"))

    def _reviews(self, number: str) -> list[ApiRecord]:
        return [
            {"user": _person(row.get("user")), **_pick(row, "state", "submitted_at")}
            for row in self.get_all(f"/repos/{self.address.project}/pulls/{number}/reviews")
            if row["state"] in github_graphql.REVIEW_STATES
        ]

    def _commits(self, number: str) -> list[ApiRecord]:
        rows = self.get_all(f"/repos/{self.address.project}/pulls/{number}/commits")
        return [_pick(row, "sha") for row in rows]

    def _url_since(self, path: str, **query: str) -> Callable[[float], str]:
        return lambda since: self._url(
            path, **query, sort="updated", direction="asc", since=format_timestamp(since)
        )

    def _url(self, path: str, **query: str | None) -> str:
        return self.client.url(
            f"/repos/{self.address.project}/{path}", {**query, "per_page": PAGE_SIZE}
        )


def _created(row: ApiRecord) -> float:
    return parse_timestamp(row["created_at"])


def _updated(row: ApiRecord) -> float:
    return parse_timestamp(row["updated_at"])


def _is_merged(record: ApiRecord) -> object:
    # Older servers do not say here whether a closed pull request was merged.
    pull = record.get("pull_request", {})
    return marks_pull_request(pull) and pull.get("merged_at", record.get("closed_at"))


def _is_merged_or_open(record: ApiRecord) -> object:
    is_open = marks_pull_request(record.get("pull_request")) and record.get("state") == "open"
    return is_open or _is_merged(record)


def _item(row: ApiRecord) -> TrackerItem:
    return TrackerItem(key=str(int(row["number"])), updated=_updated(row), record=row)


def _pull(row: ApiRecord) -> ItemPart:
    pull = {end: _pick(row.get(end) or {}, "ref", "sha") for end in ("head", "base")}
    merge = _pick(row, "merged_at", "merge_commit_sha")
    if not row.get("merged_at"):
        merge["merge_commit_sha"] = None  # it names a trial merge, which is in no history
    return ItemPart(key=str(row["number"]), name="pull", value=pull | merge)


def _comment(row: ApiRecord) -> ItemPart:
    comment = _pick(row, "id", "body", "created_at") | {"user": _person(row.get("user"))}
    return ItemPart(
        key=row["issue_url"].rpartition("/")[2], name="comments", value=comment, id=row["id"]
    )


def _event(row: ApiRecord) -> ItemPart | None:
    if row["event"] not in _EVENTS or not row.get("issue"):
        return None
    event = _pick(row, "id", "event", "commit_id", "commit_url", "created_at")
    event["actor"] = _person(row.get("actor"))
    return ItemPart(key=str(row["issue"]["number"]), name="events", value=event, id=row["id"])


def _person(user: ApiRecord | None) -> ApiRecord | None:
    return _pick(user, "login") if user else user


def _pick(row: ApiRecord, *names: str) -> ApiRecord:
    return {name: row[name] for name in names if name in row}
