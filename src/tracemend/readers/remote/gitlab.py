"""GitLab. An item's key is its path in the API, since issues and merge requests share numbers."""

import logging
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from tracemend.readers.remote.addresses import Address
from tracemend.readers.remote.client import WithheldError
from tracemend.readers.remote.pagination import (
    PAGE,
    Detail,
    Extra,
    Feed,
    Tracker,
    each,
    iso,
    moment_of,
    oldest_first,
)
from tracemend.readers.remote.store import Item, Record

log = logging.getLogger(__name__)

_WORKERS = 4


class GitLab(Tracker):
    contents = "issues, merge requests and comments"

    @staticmethod
    def api(address: Address) -> str:
        return f"{address.site}/api/v4/projects/{quote(address.project, safe='')}"

    def download_items(self) -> None:
        # A project can turn either off, as those that keep their issues in Jira do.
        refused: dict[str, WithheldError] = {}
        for kind in ("issues", "merge_requests"):
            try:
                self._download(kind)
            except WithheldError as error:
                if error.status != 403 or refused:
                    raise
                refused[kind.replace("_", " ")] = error
        for name, refusal in refused.items():
            log.warning("%s: its %s are turned off or private: %s", self.address, name, refusal)

    def extras(self) -> dict[str, Extra]:
        return {
            "approvals": _detail("approved_by", _is_merged, self._approvers),
            "merge requests' commits": _detail("commits", _is_merged, self._commits),
            "events": _detail("resource_state_events", _is_closed_issue, self._events),
            "comments": _detail("notes", lambda item: item.get("user_notes_count"), self._notes),
        }

    def _download(self, kind: str) -> None:
        def updated(row: Record) -> float:
            return moment_of(row["updated_at"])

        def item(row: Record) -> Item:
            return Item(f"{kind}/{int(row['iid'])}", updated(row), row)

        def url(since: float) -> str:
            query = {"scope": "all", "state": "all", "order_by": "updated_at", "sort": "asc"}
            return self.client.url(
                f"/{kind}", {**query, "updated_after": iso(since), "per_page": PAGE}
            )

        oldest_first(Feed(kind.replace("_", " "), self.client.ask, updated, item), self.store, url)

    def _approvers(self, key: str) -> Any:
        return self.client.ask(self.client.url(f"/{key}/approvals", {})).body["approved_by"]

    def _commits(self, key: str) -> list[Record]:
        return [{"id": row["id"]} for row in self.rows(f"/{key}/commits")]

    def _events(self, key: str) -> list[Record]:
        return self.rows(f"/{key}/resource_state_events")

    def _notes(self, key: str) -> list[Record]:
        return self.rows(f"/{key}/notes", order_by="created_at", sort="asc")


def _detail(name: str, wanted: Callable[[Record], object], value: Callable[[str], Any]) -> Detail:
    return Detail(name, wanted, each(name, value), workers=_WORKERS)


def _is_merged(item: Record) -> bool:
    return item.get("state") == "merged"


def _is_closed_issue(item: Record) -> bool:
    return item.get("state") == "closed" and "source_branch" not in item
