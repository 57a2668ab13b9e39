"""Run a download: lock its folder, pick the service's downloader, and write the snapshot."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import filelock
import httpx

from tracemend.core.errors import InputError
from tracemend.core.progress import print_notice
from tracemend.readers.remote.addresses import Address
from tracemend.readers.remote.client import (
    AccessDeniedError,
    Client,
    ServiceError,
    UnavailableError,
)
from tracemend.readers.remote.credentials import RateLimit, Service, find_token
from tracemend.readers.remote.github import GitHub
from tracemend.readers.remote.gitlab import GitLab
from tracemend.readers.remote.jira import Jira
from tracemend.readers.remote.pagination import ItemDetail, TrackerDownloader, download_detail
from tracemend.readers.remote.store import DownloadStore, make_header, read_header, write_snapshot

log = logging.getLogger(__name__)

_DOWNLOADERS: dict[Service, type[TrackerDownloader]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "jira": Jira,
}


def update_snapshot(address: Address, snapshot: Path, limit: RateLimit | None) -> None:
    """Download what is new in a tracker, and rewrite its snapshot if anything changed."""
    downloader_class, folder = _DOWNLOADERS[address.service], snapshot.parent
    try:
        token = find_token(address.service, address.site)
        api = downloader_class.api_url(address)
        with (
            closing(Client(address, api, token, limit or RateLimit())) as client,
            _lock_folder(folder),
            closing(DownloadStore(folder / "downloads.sqlite")) as store,
        ):
            _sync(downloader_class(address, client, store), snapshot)
    except ServiceError as error:
        offline = "; --offline uses the last download" if snapshot.exists() else ""
        raise InputError(f"{address}: {error}{offline}") from None
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"{folder}: cannot keep the download ({getattr(error, 'strerror', None) or error}); "
            "make room, delete this folder if it is damaged, or set TRACEMEND_DATA to another"
        ) from None


def _sync(downloader: TrackerDownloader, snapshot: Path) -> None:
    store, written = downloader.store, read_header(snapshot)
    if downloader.client.token and not store.get_note("signed in"):
        store.start_over()  # a token may show older issues that are hidden without one
        store.save(notes={"signed in": True})
    _announce(downloader, is_first=not store.fingerprint()[0], has_snapshot=written is not None)
    with _refuse_unexpected_json(downloader.address):
        downloader.download_items()
        if not store.fingerprint()[0]:
            raise ServiceError(f"it shows no issues; {downloader.client.remedy()}")
        incomplete = _download_extras(downloader)
    header = make_header(downloader.address, incomplete)
    if store.get_note("unwritten") or header != written:
        write_snapshot(
            snapshot, header, (downloader.assemble(*item) for item in store.iter_items())
        )
        store.save(notes={"unwritten": False})
    snapshot.touch()  # its time says when it was last known to be current


def _download_extras(downloader: TrackerDownloader) -> list[str]:
    """Download the extras, and return the names of those that are left for the next run."""
    store, denied = downloader.store, dict[str, list[str]]()
    fingerprint = store.fingerprint()
    for name, extra in downloader.extras().items():
        if store.get_note(f"{name}, complete for") == fingerprint:
            continue
        try:
            if isinstance(extra, ItemDetail):
                download_detail(extra, store, name)
            else:
                extra()
        except (AccessDeniedError, UnavailableError) as error:
            denied.setdefault(str(error), []).append(name)
        else:
            store.save(notes={f"{name}, complete for": fingerprint})
    for cause, names in denied.items():
        log.warning("%s: going on without some %s: %s", downloader.address, ", ".join(names), cause)
    return [name for names in denied.values() for name in names]


def _announce(downloader: TrackerDownloader, *, is_first: bool, has_snapshot: bool) -> None:
    token = downloader.client.token
    if has_snapshot:
        what = "what is new among the"
    elif is_first:
        what = "all"
    else:
        what = "the rest of the"
    print_notice(
        f"Downloading {what} {downloader.contents} of {downloader.address} "
        f"from {httpx.URL(downloader.client.api).host}, "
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
    """Report JSON of the wrong shape as a wrong address, since any server can be named."""
    try:
        yield
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, httpx.InvalidURL) as error:
        raise ServiceError(
            f"it does not answer as {_DOWNLOADERS[address.service].__name__} does "
            f"({type(error).__name__}: {error}); check the address"
        ) from None
