"""Download from Jira Cloud and Jira Data Center."""

import logging
from contextlib import closing
from fnmatch import fnmatchcase
from uuid import UUID

import httpx

from tracemend.core.progress import print_notice
from tracemend.readers.remote.addresses import Address
from tracemend.readers.remote.client import AccessDeniedError, Client, Response, ServiceError
from tracemend.readers.remote.credentials import RateLimit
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

log = logging.getLogger(__name__)

CLOUD_SITES = "https://*.atlassian.net"
GATEWAY = "https://api.atlassian.com"  # the only server that takes a token with scopes

_PROJECT_KEYS = "project keys"  # a note: each key that a project has or had, with all of them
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
        site = self.address.site
        is_cloud_site = fnmatchcase(site.origin, CLOUD_SITES)
        self._is_cloud = is_cloud_site or site.path.startswith("/ex/jira/")
        try:
            download_oldest_first(pages, self.store, self._search_url)
        except AccessDeniedError as error:
            if is_cloud_site and self.client.token and error.status in (401, 403):
                self._switch_to_gateway(error)
            elif not self._is_cloud and error.status in (404, 410):
                self._is_cloud = True  # under a custom domain; Cloud lacks the older search API
            else:
                raise
            download_oldest_first(pages, self.store, self._search_url)
        self._download_project_keys()

    def extras(self) -> dict[str, ExtraDownload]:
        return {"comments": ItemDetail.from_getter("comments", _has_more_comments, self._comments)}

    def assemble(self, record: ApiRecord, parts: ApiRecord) -> ApiRecord:
        if _has_more_comments(record) and (comments := parts.get("comments")):
            record["fields"]["comment"] = {"comments": comments, "total": len(comments)}
        if "self" in record:  # an issue's page is derived from this, and the gateway has no pages
            record["self"] = (
                f"{self.address.site}/rest/api/{record['self'].split('/rest/api/')[-1]}"
            )
        # Giving a project a new key does not update its issues, so they are not listed again.
        prefix, _, number = record["key"].rpartition("-")
        if keys := (self.store.get_note(_PROJECT_KEYS) or {}).get(prefix):
            record |= {"key": f"{keys[0]}-{number}", "projects": keys[1:]}
        return record

    def _switch_to_gateway(self, refusal: AccessDeniedError) -> None:
        """Send further requests through Atlassian's gateway, in case the token has scopes."""
        site = self.address.site.origin
        try:
            with closing(Client(self.address, site, None, RateLimit())) as anonymous:
                cloud_id = UUID(anonymous.request(f"{site}/_edge/tenant_info").body["cloudId"])
        except ServiceError:
            raise refusal from None
        print_notice(f"Trying it as a token with scopes, through {httpx.URL(GATEWAY).host}")
        self.client.api = f"{GATEWAY}/ex/jira/{cloud_id}/rest/api"

    def _download_project_keys(self) -> None:
        """Note the keys of renamed projects, the current one first. Old commits cite the others."""
        try:
            projects = self._projects()
        except ServiceError as error:
            if error.status != 404:
                log.warning("%s: going on without former project keys: %s", self.address, error)
            return
        keys_by_key: dict[str, list[str]] = {}
        for project in filter(None, projects):
            if former := sorted(set(project.get("projectKeys", ())) - {project.get("key")}):
                keys = [project["key"], *former]
                keys_by_key |= dict.fromkeys(keys, keys)
        if keys_by_key != (self.store.get_note(_PROJECT_KEYS) or {}):
            self.store.save(notes={_PROJECT_KEYS: keys_by_key, "unwritten": True})

    def _projects(self) -> list[ApiRecord]:
        path, query = f"/{3 if self._is_cloud else 2}/project", {"expand": "projectKeys"}
        if key := self.address.project:
            return [self.client.request(self.client.url(f"{path}/{key}", query)).body]
        if self._is_cloud:
            return self._get_by_offset(f"{path}/search", "values", **query)
        return list(self.client.request(self.client.url(path, query)).body)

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
        return self._get_by_offset(f"/{3 if self._is_cloud else 2}/issue/{key}/comment", "comments")

    def _get_by_offset(self, path: str, name: str, **query: str) -> list[ApiRecord]:
        first = self.client.url(path, {**query, "maxResults": PAGE_SIZE})
        rows = iter_rows(lambda url: _offset_page(url, self.client.request(url).body, name), first)
        return list(rows)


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
