"""Download from Jira Cloud and Jira Data Center."""

import httpx

from tracemend.readers.remote.addresses import Address
from tracemend.readers.remote.client import AccessDeniedError, Response
from tracemend.readers.remote.pagination import (
    PAGE_SIZE,
    ExtraDownload,
    ItemDetail,
    PagedList,
    TrackerDownloader,
    download_oldest_first,
    iter_rows,
    parse_timestamp,
)
from tracemend.readers.remote.store import ApiRecord, TrackerItem

_FIELDS = (
    "summary,description,created,updated,resolutiondate,reporter,creator,assignee,issuetype,"
    "status,resolution,fixVersions,labels,components,priority,parent,issuelinks,comment"
)


class Jira(TrackerDownloader):
    contents = "issues and comments"
    _is_cloud = False

    @staticmethod
    def api_url(address: Address) -> str:
        return f"{address.site}/rest/api"

    def download_items(self) -> None:
        pages = PagedList("issues", self._search, timestamp=_updated, convert=_item)
        self._is_cloud = self.address.site.host.endswith(".atlassian.net")
        try:
            download_oldest_first(pages, self.store, self._search_url)
        except AccessDeniedError as error:
            # It may be Jira Cloud under a custom domain, where the older search API is gone.
            if self._is_cloud or error.status not in (404, 410):
                raise
            self._is_cloud = True
            download_oldest_first(pages, self.store, self._search_url)

    def extras(self) -> dict[str, ExtraDownload]:
        return {"comments": ItemDetail.from_getter("comments", _has_more_comments, self._comments)}

    def assemble(self, record: ApiRecord, parts: ApiRecord) -> ApiRecord:
        if _has_more_comments(record) and (comments := parts.get("comments")):
            record["fields"]["comment"] = {"comments": comments, "total": len(comments)}
        return record

    def _search_url(self, since: float) -> str:
        # A bare number is milliseconds since 1970. A date would be read in the account's zone.
        # Cloud refuses a search with no condition.
        project = f'= "{self.address.project}"' if self.address.project else "IS NOT EMPTY"
        recent = f" AND updated >= {int(since) * 1000}" if since else ""
        jql = f"project {project}{recent} ORDER BY updated ASC, key ASC"
        path = "/3/search/jql" if self._is_cloud else "/2/search"
        return self.client.url(path, {"jql": jql, "fields": _FIELDS, "maxResults": PAGE_SIZE})

    def _search(self, url: str) -> Response:
        body = self.client.request(url).body
        if not self._is_cloud:
            return _offset_page(url, body, "issues")
        token = None if body.get("isLast") else body.get("nextPageToken")
        next_url = _with_parameter(url, "nextPageToken", token) if token else None
        return Response(body["issues"], next_url)

    def _comments(self, key: str) -> list[ApiRecord]:
        path = f"/{3 if self._is_cloud else 2}/issue/{key}/comment"
        first = self.client.url(path, {"maxResults": PAGE_SIZE})
        pages = iter_rows(
            lambda url: _offset_page(url, self.client.request(url).body, "comments"), first
        )
        return list(pages)


def _offset_page(url: str, body: ApiRecord, name: str) -> Response:
    """Read a page by offset. It may be shorter than requested, and its total may be wrong."""
    rows, start = body[name], body.get("startAt", 0)
    is_full = len(rows) >= body.get("maxResults", PAGE_SIZE)
    more = rows and (is_full or start + len(rows) < body.get("total", 0))
    return Response(rows, _with_parameter(url, "startAt", start + len(rows)) if more else None)


def _with_parameter(url: str, name: str, value: str | int) -> str:
    return str(httpx.URL(url).copy_set_param(name, value))


def _updated(row: ApiRecord) -> float:
    return parse_timestamp(row["fields"]["updated"])


def _item(row: ApiRecord) -> TrackerItem:
    """Key an issue by its id, since its Jira key changes when it is moved."""
    return TrackerItem(key=str(int(row["id"])), updated=_updated(row), record=row)


def _has_more_comments(record: ApiRecord) -> bool:
    embedded = record["fields"].get("comment") or {}
    return bool(embedded.get("total", 0) > len(embedded.get("comments", ())))
