"""Walk a paged list that is ordered by time, from where the last walk ended.

Such a list moves as it is read: a row that somebody edits goes to its end. By page number, that
would push an unread row onto a page already passed. So a walk from the oldest asks for each page
by time, and follows the server's link only through rows that share one moment. If one of those
turns up again, edited, it walks that stretch once more.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, ClassVar

from tracemend.core.progress import progress
from tracemend.readers.remote.addresses import Address
from tracemend.readers.remote.client import AccessDeniedError, Client, Response, ServiceError
from tracemend.readers.remote.store import ApiRecord, DownloadStore, ItemPart, TrackerItem

# MERGED:
# Walk a paged list that is ordered by time, from where the last walk ended.
#
# Such a list moves as it is read: a row that somebody edits goes to its end. By page number, that
# would push an unread row onto a page already passed. So a walk from the oldest asks for each page
# by time, and follows the server's link only through rows that share one moment. If one of those
# turns up again, edited, it walks that stretch once more.

# Seconds by which syncs overlap: a change can show up some time after the moment that it bears.
_OVERLAP_BEFORE_NEWEST = 60
_OVERLAP_BEFORE_START = 600

# A row edited while its page is put together bears a later time than its place says, so how far
# a page reaches is never judged by its last row alone.
_TAIL = 2

_MAX_PASSES = 3  # in one sync, over a list that keeps moving


@dataclass(frozen=True)
class PagedList:
    name: str
    get_page: Callable[[str], Response]  # its body is the rows
    timestamp: Callable[[ApiRecord], float]
    convert: Callable[[ApiRecord], TrackerItem | ItemPart | None]

    def convert_all(self, rows: list[ApiRecord]) -> list[TrackerItem | ItemPart]:
        return [kept for row in rows if (kept := self.convert(row))]


def download_oldest_first(
    feed: PagedList, store: DownloadStore, url_since: Callable[[float], str]
) -> None:
    with progress(feed.name.capitalize(), None) as advance:
        for _ in range(_MAX_PASSES):
            if _read_ascending(feed, store, url_since, advance):
                return


def _read_ascending(
    feed: PagedList,
    store: DownloadStore,
    url_since: Callable[[float], str],
    advance: Callable[[int], None],
) -> bool:
    """False if a row may have slipped past. The cursor then stays before that place."""
    started, since, newest, doubted = time.time(), store.get_note(feed.name) or 0, 0.0, math.inf
    url: str | None = url_since(since)
    seen: set[str] = set()
    passed: dict[object, tuple[float, float]] = {}  # rows left by a link: moment, and `since`
    while url:
        answer = feed.get_page(_require_unseen(url, seen))
        url, moments = answer.next_url, [feed.timestamp(row) for row in answer.body]
        rows = {row.get("id"): moment for row, moment in zip(answer.body, moments, strict=True)}
        edited = (passed[row] for row in rows.keys() & passed if rows[row] != passed[row][0])
        doubted = min([doubted, *(place for _, place in edited)])
        newest, reached = max([newest, *moments]), int(min(moments[-_TAIL:], default=0)) - 1
        if url and since < reached < started:
            url, since = url_since(reached), reached
        elif url:
            passed |= {row: (moment, since) for row, moment in rows.items() if row is not None}
        elif newest:
            since = _resume_time(newest, started)
        cursor = min(since, doubted, started - _OVERLAP_BEFORE_START)
        store.save(feed.convert_all(answer.body), {feed.name: cursor})
        advance(len(moments))
    return doubted == math.inf


def download_newest_first(feed: PagedList, store: DownloadStore, first_url: str) -> None:
    """For lists that cannot be asked by time. Edits only push rows back, so none is skipped."""
    walk = store.get_note(feed.name) or {"until": 0}
    with progress(feed.name.capitalize(), None) as advance:
        if "next" in walk:
            walk = _read_descending(feed, store, walk, advance)
        walk |= {"next": first_url, "started": time.time(), "newest": 0}
        _read_descending(feed, store, walk, advance)


def _read_descending(
    feed: PagedList, store: DownloadStore, walk: ApiRecord, advance: Callable[[int], None]
) -> ApiRecord:
    seen: set[str] = set()
    while "next" in walk:
        try:
            answer = feed.get_page(_require_unseen(walk["next"], seen))
        except ServiceError as error:
            if error.status != 422 or not walk["newest"]:
                raise
            answer = Response([], None)  # GitHub lists only so far back
        moments = [feed.timestamp(row) for row in answer.body]
        walk["newest"] = max([walk["newest"], *moments])
        if answer.next_url and max(moments[-_TAIL:], default=walk["until"]) >= walk["until"]:
            walk["next"] = answer.next_url
        else:
            walk = {"until": max(walk["until"], _resume_time(walk["newest"], walk["started"]))}
        store.save(feed.convert_all(answer.body), {feed.name: walk})
        advance(len(moments))
    return walk


def iter_rows(page: Callable[[str], Response], url: str | None) -> Iterator[ApiRecord]:
    seen: set[str] = set()
    while url:
        answer = page(_require_unseen(url, seen))
        yield from answer.body
        url = answer.next_url


def parse_timestamp(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def format_timestamp(moment: float) -> str | None:
    """None for the very beginning: GitHub finds nothing since 1970."""
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}" if moment else None


def _resume_time(newest: float, started: float) -> float:
    return max(min(newest - _OVERLAP_BEFORE_NEWEST, started - _OVERLAP_BEFORE_START), 0)


def _require_unseen(url: str, seen: set[str]) -> str:
    if url in seen:
        raise ServiceError("it leads back to a page that it has sent; run it again later")
    seen.add(url)
    return url


# MERGED:
# Download what a service gives only for one item, or a few, at a time.

# One item that the server always fails on must not keep the others from us.
_MAX_FAILURES = 3


@dataclass(frozen=True)
class ItemDetail:
    name: str  # the part's
    wanted: Callable[[ApiRecord], object]
    fetch: Callable[[list[str]], list[ItemPart]]  # by the items' keys
    batch: int = 1
    workers: int = 1


def fetch_each(name: str, value_of: Callable[[str], Any]) -> Callable[[list[str]], list[ItemPart]]:
    def fetch(keys: list[str]) -> list[ItemPart]:
        try:
            return [ItemPart(key, name, value_of(key)) for key in keys]
        except ServiceError as error:
            if error.status not in (404, 410, 422):
                raise
            return [ItemPart(key, name, None) for key in keys]  # deleted since it was listed

    return fetch


def download_detail(detail: ItemDetail, store: DownloadStore, title: str) -> None:
    keys = [key for key, record in store.items_missing_part(detail.name) if detail.wanted(record)]
    batches = [keys[start : start + detail.batch] for start in range(0, len(keys), detail.batch)]
    failures: list[ServiceError] = []
    pool = ThreadPoolExecutor(detail.workers)
    try:
        with progress(title.capitalize(), len(keys)) as advance:
            # Only a round's worth is asked at once, so that a refusal is not asked for again.
            for start in range(0, len(batches), detail.workers):
                round_ = batches[start : start + detail.workers]
                parts: list[ItemPart] = []
                for future in [pool.submit(detail.fetch, batch) for batch in round_]:
                    try:
                        parts += future.result()
                    except ServiceError as error:
                        failures.append(error)
                store.save(parts)
                advance(sum(map(len, round_)))
                refused = any(isinstance(failure, AccessDeniedError) for failure in failures)
                if refused or len(failures) >= _MAX_FAILURES:
                    break
    finally:
        pool.shutdown(wait=False)
    if failures:
        raise AccessDeniedError(str(failures[-1]))


# MERGED:
# What each service has to provide.

PAGE_SIZE = 100  # rows; no service sends more

ExtraDownload = ItemDetail | Callable[[], None]


class TrackerDownloader(ABC):
    contents: ClassVar[str]  # in words, for the user

    def __init__(self, address: Address, client: Client, store: DownloadStore) -> None:
        self.address, self.client, self.store = address, client, store

    @staticmethod
    @abstractmethod
    def api_url(address: Address) -> str:
        """The URL that all requests start with."""

    @abstractmethod
    def download_items(self) -> None:
        """Bring the issues and pull requests up to date. Without all of them there is no result."""

    @abstractmethod
    def extras(self) -> dict[str, ExtraDownload]:
        """What else to download, the most useful first, each under a name for the user."""

    def assemble(self, record: ApiRecord, parts: ApiRecord) -> ApiRecord:
        """An item's line in the snapshot."""
        return record | parts

    def get_all(self, path: str, **query: str) -> list[ApiRecord]:
        """All of a list whose pages are joined by `Link` headers."""
        return list(
            iter_rows(self.client.request, self.client.url(path, {**query, "per_page": PAGE_SIZE}))
        )
