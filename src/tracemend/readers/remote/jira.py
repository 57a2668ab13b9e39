"""Jira Cloud and Jira Data Center."""

import httpx

from tracemend.readers.remote.addresses import Address
from tracemend.readers.remote.client import Answer, WithheldError
from tracemend.readers.remote.pagination import (
    PAGE,
    Detail,
    Extra,
    Feed,
    Tracker,
    all_rows,
    each,
    moment_of,
    oldest_first,
)
from tracemend.readers.remote.store import Item, Record

_FIELDS = (
    "summary,description,created,updated,resolutiondate,reporter,creator,assignee,issuetype,"
    "status,resolution,fixVersions,labels,components,priority,parent,issuelinks,comment"
)


class Jira(Tracker):
    contents = "issues and comments"
    _is_cloud = False

    @staticmethod
    def api(address: Address) -> str:
        return f"{address.site}/rest/api"

    def download_items(self) -> None:
        feed = Feed("issues", self._search, _updated, _item)
        self._is_cloud = self.address.site.host.endswith(".atlassian.net")
        try:
            oldest_first(feed, self.store, self._search_url)
        except WithheldError as error:
            # Cloud under a name of its own gives itself away: the older search is gone there.
            if self._is_cloud or error.status not in (404, 410):
                raise
            self._is_cloud = True
            oldest_first(feed, self.store, self._search_url)

    def extras(self) -> dict[str, Extra]:
        return {"comments": Detail("comments", _is_cut_short, each("comments", self._comments))}

    def assemble(self, record: Record, parts: Record) -> Record:
        if _is_cut_short(record) and (comments := parts.get("comments")):
            record["fields"]["comment"] = {"comments": comments, "total": len(comments)}
        return record

    def _search_url(self, since: float) -> str:
        # A bare number is milliseconds since 1970. A date would be read in the account's zone.
        # Cloud refuses a search with no condition.
        project = f'= "{self.address.project}"' if self.address.project else "IS NOT EMPTY"
        recent = f" AND updated >= {int(since) * 1000}" if since else ""
        jql = f"project {project}{recent} ORDER BY updated ASC, key ASC"
        path = "/3/search/jql" if self._is_cloud else "/2/search"
        return self.client.url(path, {"jql": jql, "fields": _FIELDS, "maxResults": PAGE})

    def _search(self, url: str) -> Answer:
        body = self.client.ask(url).body
        if not self._is_cloud:
            return _by_offset(url, body, "issues")
        token = None if body.get("isLast") else body.get("nextPageToken")
        return Answer(body["issues"], _with(url, "nextPageToken", token) if token else None)

    def _comments(self, key: str) -> list[Record]:
        path = f"/{3 if self._is_cloud else 2}/issue/{key}/comment"
        first = self.client.url(path, {"maxResults": PAGE})
        pages = all_rows(lambda url: _by_offset(url, self.client.ask(url).body, "comments"), first)
        return list(pages)


def _by_offset(url: str, body: Record, name: str) -> Answer:
    """The server may send fewer rows than asked, and its total may be off in either direction."""
    rows, start = body[name], body.get("startAt", 0)
    is_full = len(rows) >= body.get("maxResults", PAGE)
    more = rows and (is_full or start + len(rows) < body.get("total", 0))
    return Answer(rows, _with(url, "startAt", start + len(rows)) if more else None)


def _with(url: str, name: str, value: str | int) -> str:
    return str(httpx.URL(url).copy_set_param(name, value))


def _updated(row: Record) -> float:
    return moment_of(row["fields"]["updated"])


def _item(row: Record) -> Item:
    """By id, since the key changes when an issue is moved."""
    return Item(str(int(row["id"])), _updated(row), row)


def _is_cut_short(record: Record) -> bool:
    embedded = record["fields"].get("comment") or {}
    return bool(embedded.get("total", 0) > len(embedded.get("comments", ())))
