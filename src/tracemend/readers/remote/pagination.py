"""What the downloaders of all services share: resumable paging, and requests for each item."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, ClassVar, Self

from tracemend.core.progress import progress
from tracemend.readers.remote.addresses import Address
from tracemend.readers.remote.client import AccessDeniedError, Client, Response, ServiceError
from tracemend.readers.remote.store import ApiRecord, DownloadStore, ItemPart, TrackerItem

# Seconds by which syncs overlap: a change can show up some time after its timestamp.
_OVERLAP_BEFORE_NEWEST = 60
_OVERLAP_BEFORE_START = 600

# A row edited while its page is put together has a later time than its position implies, so the
# time that a page reaches is judged by this many of its last rows.
_TAIL_ROWS = 2

_MAX_PASSES = 3  # in one sync, over a list that keeps moving

# One item that the server always fails on must not keep the others from us.
_MAX_FAILURES = 3

PAGE_SIZE = 100  # rows; no service sends more


@dataclass(frozen=True)
class PagedList:
    """A list in a service's API that is ordered by time, and how to store its rows."""

    name: str
    get_page: Callable[[str], Response]  # its body is the rows
    timestamp: Callable[[ApiRecord], float]
    convert: Callable[[ApiRecord], TrackerItem | ItemPart | None]

    def convert_all(self, rows: list[ApiRecord]) -> list[TrackerItem | ItemPart]:
        return [converted for row in rows if (converted := self.convert(row))]


@dataclass(frozen=True)
class ItemDetail:
    """Data that a service gives only for one item, or a few, at a time."""

    name: str  # of the part in the store
    wanted: Callable[[ApiRecord], object]
    fetch: Callable[[list[str]], list[ItemPart]]  # by the items' keys
    batch_size: int = 1
    workers: int = 1

    @classmethod
    def from_getter(
        cls,
        name: str,
        wanted: Callable[[ApiRecord], object],
        get: Callable[[str], Any],
        workers: int = 1,
    ) -> Self:
        """Make a detail that is downloaded by calling `get` with each item's key."""

        def fetch(keys: list[str]) -> list[ItemPart]:
            try:
                return [ItemPart(key=key, name=name, value=get(key)) for key in keys]
            except ServiceError as error:
                if error.status not in (404, 410, 422):  # these mean deleted since it was listed
                    raise
                return [ItemPart(key=key, name=name, value=None) for key in keys]

        return cls(name=name, wanted=wanted, fetch=fetch, workers=workers)


ExtraDownload = ItemDetail | Callable[[], None]


class TrackerDownloader(ABC):
    """Downloads one project's issues and pull requests. Each service has a subclass."""

    contents: ClassVar[str]  # in words, for the user

    def __init__(self, address: Address, client: Client, store: DownloadStore) -> None:
        self.address, self.client, self.store = address, client, store

    @staticmethod
    @abstractmethod
    def api_url(address: Address) -> str:
        """Return the URL that all requests start with."""

    @abstractmethod
    def download_items(self) -> None:
        """Bring the issues and pull requests up to date. Without all of them there is no result."""

    @abstractmethod
    def extras(self) -> dict[str, ExtraDownload]:
        """List what else to download, the most useful first, each under a name for the user."""

    def assemble(self, record: ApiRecord, parts: ApiRecord) -> ApiRecord:
        """Combine an item and its parts into its line of the snapshot."""
        return record | parts

    def get_all(self, path: str, **query: str) -> list[ApiRecord]:
        """Download all rows of a list whose pages are joined by `Link` headers."""
        url = self.client.url(path, {**query, "per_page": PAGE_SIZE})
        return list(iter_rows(self.client.request, url))


def download_oldest_first(
    pages: PagedList, store: DownloadStore, url_since: Callable[[float], str]
) -> None:
    """Download the rows that changed since the last sync.

    The list moves as it is read: a row that somebody edits goes to its end. By page number, that
    would push an unread row onto a page already passed. So each page is requested by time, and the
    server's link is followed only through rows that share a timestamp. If one of those turns up
    again, edited, that stretch is read once more.
    """
    with progress(pages.name.capitalize(), None) as advance:
        for _ in range(_MAX_PASSES):
            if _read_ascending(pages, store, url_since, advance):
                return


def download_newest_first(pages: PagedList, store: DownloadStore, first_url: str) -> None:
    """Download the new rows of a list that cannot be requested by time.

    An edit only pushes the other rows back, so none is skipped.
    """
    cursor = store.get_note(pages.name) or {"until": 0}
    with progress(pages.name.capitalize(), None) as advance:
        if "next" in cursor:
            cursor = _read_descending(pages, store, cursor, advance)
        cursor |= {"next": first_url, "started": time.time(), "newest": 0}
        _read_descending(pages, store, cursor, advance)


def download_detail(detail: ItemDetail, store: DownloadStore, title: str) -> None:
    """Download a detail for each item that wants it and has changed since it was last saved."""
    keys = [key for key, record in store.items_missing_part(detail.name) if detail.wanted(record)]
    size = detail.batch_size
    batches = [keys[start : start + size] for start in range(0, len(keys), size)]
    failures: list[ServiceError] = []
    pool = ThreadPoolExecutor(detail.workers)
    try:
        with progress(title.capitalize(), len(keys)) as advance:
            # Each worker gets one batch at a time, so that no requests queue behind a refusal.
            for start in range(0, len(batches), detail.workers):
                wave = batches[start : start + detail.workers]
                parts: list[ItemPart] = []
                for future in [pool.submit(detail.fetch, batch) for batch in wave]:
                    try:
                        parts += future.result()
                    except ServiceError as error:
                        failures.append(error)
                store.save(parts)
                advance(sum(map(len, wave)))
                refused = any(isinstance(failure, AccessDeniedError) for failure in failures)
                if refused or len(failures) >= _MAX_FAILURES:
                    break
    finally:
        pool.shutdown(wait=False)
    if failures:
        raise AccessDeniedError(str(failures[-1]))


def iter_rows(get_page: Callable[[str], Response], url: str | None) -> Iterator[ApiRecord]:
    """Yield the rows of every page, starting at `url`."""
    seen: set[str] = set()
    while url:
        response = get_page(_require_unseen(url, seen))
        yield from response.body
        url = response.next_url


def parse_timestamp(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def format_timestamp(timestamp: float) -> str | None:
    """Format as ISO 8601. Zero gives None, because GitHub finds nothing since 1970."""
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%dT%H:%M:%SZ}" if timestamp else None


def _read_ascending(
    pages: PagedList,
    store: DownloadStore,
    url_since: Callable[[float], str],
    advance: Callable[[int], None],
) -> bool:
    """Make one pass. If a row may have been missed, keep the cursor before it and return False."""
    started, since = time.time(), store.get_note(pages.name) or 0
    newest, redo_from = 0.0, math.inf
    url: str | None = url_since(since)
    seen: set[str] = set()
    # The rows of the pages that were left by the server's link and not by time.
    linked_past: dict[object, tuple[float, float]] = {}  # by row id: its timestamp, and `since`
    while url:
        response = pages.get_page(_require_unseen(url, seen))
        url, timestamps = response.next_url, [pages.timestamp(row) for row in response.body]
        rows = {
            row.get("id"): timestamp
            for row, timestamp in zip(response.body, timestamps, strict=True)
        }
        for row in rows.keys() & linked_past:
            timestamp, position = linked_past[row]
            if rows[row] != timestamp:  # it was edited, so the rows behind it have shifted
                redo_from = min(redo_from, position)
        newest = max([newest, *timestamps])
        reached = int(min(timestamps[-_TAIL_ROWS:], default=0)) - 1
        if url and since < reached < started:
            url, since = url_since(reached), reached
        elif url:
            linked_past |= {
                row: (timestamp, since) for row, timestamp in rows.items() if row is not None
            }
        elif newest:
            since = _resume_time(newest, started)
        cursor = min(since, redo_from, started - _OVERLAP_BEFORE_START)
        store.save(pages.convert_all(response.body), {pages.name: cursor})
        advance(len(timestamps))
    return redo_from == math.inf


def _read_descending(
    pages: PagedList, store: DownloadStore, cursor: ApiRecord, advance: Callable[[int], None]
) -> ApiRecord:
    """Read from the cursor's `next` page back to its `until` time, and return the new cursor."""
    seen: set[str] = set()
    while "next" in cursor:
        try:
            response = pages.get_page(_require_unseen(cursor["next"], seen))
        except ServiceError as error:
            if error.status != 422 or not cursor["newest"]:
                raise
            response = Response([], None)  # GitHub lists only so far back
        timestamps = [pages.timestamp(row) for row in response.body]
        cursor["newest"] = max([cursor["newest"], *timestamps])
        if (
            response.next_url
            and max(timestamps[-_TAIL_ROWS:], default=cursor["until"]) >= cursor["until"]
        ):
            cursor["next"] = response.next_url
        else:
            cursor = {
                "until": max(cursor["until"], _resume_time(cursor["newest"], cursor["started"]))
            }
        store.save(pages.convert_all(response.body), {pages.name: cursor})
        advance(len(timestamps))
    return cursor


def _resume_time(newest: float, started: float) -> float:
    return max(min(newest - _OVERLAP_BEFORE_NEWEST, started - _OVERLAP_BEFORE_START), 0)


def _require_unseen(url: str, seen: set[str]) -> str:
    if url in seen:
        raise ServiceError("it leads back to a page that it has sent; run it again later")
    seen.add(url)
    return url
