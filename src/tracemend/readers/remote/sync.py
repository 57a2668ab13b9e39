"""From a tracker's address to a file. Importing this costs nothing."""

import logging
import re
from datetime import datetime
from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.readers.remote.rate_limit import RateLimit

log = logging.getLogger(__name__)

SNAPSHOT_FORMAT = 1

_ADDRESS = re.compile(r"\s*(github|gitlab|jira):", re.IGNORECASE)


def is_address(place: str) -> bool:
    return _ADDRESS.match(place) is not None


def sync_snapshot(address: str, *, offline: bool, limit: RateLimit | None = None) -> Path:
    """The tracker's snapshot: brought up to date, or as the last download left it."""
    from tracemend.readers.remote.addresses import parse_address
    from tracemend.readers.remote.store import read_header, snapshot_path

    tracker = parse_address(address)
    path = snapshot_path(tracker)
    if not offline:
        from tracemend.readers.remote.download import update_snapshot

        update_snapshot(tracker, path, limit or RateLimit())
    elif (header := read_header(path)) is None:
        raise InputError(f"{tracker}: no whole download of it is kept; run once without --offline")
    elif lacking := header.get("lacking"):
        log.warning(
            "%s: the download of %s lacks some %s; run without --offline to carry on",
            tracker,
            datetime.fromtimestamp(path.stat().st_mtime).date(),
            ", ".join(lacking),
        )
    return path
