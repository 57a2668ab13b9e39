"""Bring one snapshot up to date."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import filelock
import httpx

from tracemend.core.errors import InputError
from tracemend.core.progress import print_notice
from tracemend.readers.remote import pagination as details
from tracemend.readers.remote.addresses import Address
from tracemend.readers.remote.client import AccessDeniedError, Client, ServiceError
from tracemend.readers.remote.credentials import Service, find_token
from tracemend.readers.remote.github import GitHub
from tracemend.readers.remote.gitlab import GitLab
from tracemend.readers.remote.jira import Jira
from tracemend.readers.remote.pagination import TrackerDownloader
from tracemend.readers.remote.rate_limit import RateLimit
from tracemend.readers.remote.store import DownloadStore, make_header, read_header, write_snapshot

log = logging.getLogger(__name__)

_DOWNLOADERS: dict[Service, type[TrackerDownloader]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "jira": Jira,
}


def update_snapshot(address: Address, snapshot: Path, limit: RateLimit) -> None:
    kind, folder = _DOWNLOADERS[address.service], snapshot.parent
    try:
        token = find_token(address.service, address.site)
        with (
            closing(Client(address, kind.api_url(address), token, limit)) as client,
            _lock_folder(folder),
            closing(DownloadStore(folder / "downloads.sqlite")) as store,
        ):
            _sync(kind(address, client, store), snapshot)
    except ServiceError as error:
        offline = "; --offline uses the last download" if snapshot.exists() else ""
        raise InputError(f"{address}: {error}{offline}") from None
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"{folder}: cannot keep the download ({getattr(error, 'strerror', None) or error}); "
            "make room, delete this folder if it is damaged, or set TRACEMEND_DATA to another"
        ) from None


def _sync(tracker: TrackerDownloader, snapshot: Path) -> None:
    store, written = tracker.store, read_header(snapshot)
    if tracker.client.token and not store.get_note("signed in"):
        store.start_over()  # a token may show older issues that a stranger does not see
        store.save(notes={"signed in": True})
    _announce(tracker, is_first=not store.fingerprint()[0], is_whole=written is not None)
    with _refuse_unexpected_json(tracker.address):
        tracker.download_items()
        if not store.fingerprint()[0]:
            raise ServiceError(f"it shows no issues; {tracker.client.remedy()}")
        lacking = _download_extras(tracker)
    header = make_header(tracker.address, lacking)
    if store.get_note("unwritten") or header != written:
        write_snapshot(snapshot, header, (tracker.assemble(*item) for item in store.iter_items()))
        store.save(notes={"unwritten": False})
    snapshot.touch()  # its time says when it was last known to be current


def _download_extras(tracker: TrackerDownloader) -> list[str]:
    """Returns the names of those that could not be completed. The next run carries on with them."""
    store, withheld = tracker.store, dict[str, list[str]]()
    fingerprint = store.fingerprint()
    for name, extra in tracker.extras().items():
        if store.get_note(f"{name}, complete for") == fingerprint:
            continue
        try:
            details.download_detail(extra, store, name) if isinstance(
                extra, details.ItemDetail
            ) else extra()
        except AccessDeniedError as error:
            withheld.setdefault(str(error), []).append(name)
        else:
            store.save(notes={f"{name}, complete for": fingerprint})
    for cause, names in withheld.items():
        log.warning("%s: going on without some %s: %s", tracker.address, ", ".join(names), cause)
    return [name for names in withheld.values() for name in names]


def _announce(tracker: TrackerDownloader, *, is_first: bool, is_whole: bool) -> None:
    token = tracker.client.token
    what = "what is new among the" if is_whole else "all" if is_first else "the rest of the"
    print_notice(
        f"Downloading {what} {tracker.contents} of {tracker.address} "
        f"from {httpx.URL(tracker.client.api).host}, "
        f"{f'with the token in {token.variable}' if token else 'without a token'}"
    )


@contextmanager
def _lock_folder(folder: Path) -> Iterator[None]:
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    lock = filelock.FileLock(folder / "lock", mode=0o600)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        log.warning("another tracemend is downloading into %s; waiting for it", folder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _refuse_unexpected_json(address: Address) -> Iterator[None]:
    """Any server can be named, and its JSON can have any shape."""
    try:
        yield
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, httpx.InvalidURL) as error:
        raise ServiceError(
            f"it does not answer as {_DOWNLOADERS[address.service].__name__} does "
            f"({type(error).__name__}: {error}); check the address"
        ) from None
