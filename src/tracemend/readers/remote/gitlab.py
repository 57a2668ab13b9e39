"""Download from GitLab.

An item's key is its path in the API, since issues and merge requests share numbers.
"""

import logging
from functools import partial
from typing import Any
from urllib.parse import quote

from tracemend.readers.remote.addresses import Address
from tracemend.readers.remote.client import AccessDeniedError
from tracemend.readers.remote.pagination import (
    PAGE_SIZE,
    ExtraDownload,
    ItemDetail,
    PagedList,
    TrackerDownloader,
    download_oldest_first,
    format_timestamp,
    parse_timestamp,
)
from tracemend.readers.remote.store import ApiRecord, TrackerItem

log = logging.getLogger(__name__)

_WORKERS = 4


class GitLab(TrackerDownloader):
    contents = "issues, merge requests and comments"

    @staticmethod
    def api_url(address: Address) -> str:
        return f"{address.site}/api/v4/projects/{quote(address.project, safe='')}"

    def download_items(self) -> None:
        # A project can turn either off, as those that keep their issues in Jira do.
        refused: dict[str, AccessDeniedError] = {}
        for kind in ("issues", "merge_requests"):
            try:
                self._download(kind)
            except AccessDeniedError as error:
                if error.status != 403 or refused:
                    raise
                refused[kind.replace("_", " ")] = error
        for name, refusal in refused.items():
            log.warning("%s: its %s are turned off or private: %s", self.address, name, refusal)

    def extras(self) -> dict[str, ExtraDownload]:
        detail = partial(ItemDetail.from_getter, workers=_WORKERS)
        return {
            "approvals": detail("approved_by", _is_merged, self._approvers),
            "merge requests' commits": detail("commits", _is_merged_or_open, self._commits),
            "events": detail("resource_state_events", _is_closed_issue, self._events),
            "comments": detail("notes", lambda item: item.get("user_notes_count"), self._notes),
        }

    def _download(self, kind: str) -> None:
        def updated(row: ApiRecord) -> float:
            return parse_timestamp(row["updated_at"])

        def item(row: ApiRecord) -> TrackerItem:
            return TrackerItem(key=f"{kind}/{int(row['iid'])}", updated=updated(row), record=row)

        def url(since: float) -> str:
            query = {"scope": "all", "state": "all", "order_by": "updated_at", "sort": "asc"}
            return self.client.url(
                f"/{kind}",
                {**query, "updated_after": format_timestamp(since), "per_page": PAGE_SIZE},
            )

        name = kind.replace("_", " ")
        pages = PagedList(name, self.client.request, timestamp=updated, convert=item)
        download_oldest_first(pages, self.store, url)

    def _approvers(self, key: str) -> Any:
        return self.client.request(self.client.url(f"/{key}/approvals", {})).body["approved_by"]

    def _commits(self, key: str) -> list[ApiRecord]:
        return [{"id": row["id"]} for row in self.get_all(f"/{key}/commits")]

    def _events(self, key: str) -> list[ApiRecord]:
        return self.get_all(f"/{key}/resource_state_events")

    def _notes(self, key: str) -> list[ApiRecord]:
        return self.get_all(f"/{key}/notes", order_by="created_at", sort="asc")


def _is_merged(item: ApiRecord) -> bool:
    return item.get("state") == "merged"


def _is_merged_or_open(item: ApiRecord) -> bool:
    return item.get("state") in ("merged", "opened") and "source_branch" in item


def _is_closed_issue(item: ApiRecord) -> bool:
    return item.get("state") == "closed" and "source_branch" not in item
