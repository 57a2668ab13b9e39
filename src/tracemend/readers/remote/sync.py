"""Turn a tracker's address into a snapshot file.

Every command imports this module, so it imports the rest of the package only when needed.
"""

import logging
import re
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from tracemend.core.errors import InputError

if TYPE_CHECKING:
    from tracemend.readers.remote.credentials import RateLimit

log = logging.getLogger(__name__)

_ADDRESS = re.compile(r"\s*(github|gitlab|jira):", re.IGNORECASE)


def is_address(text: str) -> bool:
    """Tell whether the text names a live tracker and not a file."""
    return _ADDRESS.match(text) is not None


def sync_snapshot(address: str, *, offline: bool, limit: "RateLimit | None" = None) -> Path:
    """Bring a tracker's snapshot up to date, unless `offline`, and return its path."""
    from tracemend.readers.remote.addresses import parse_address
    from tracemend.readers.remote.store import read_header, snapshot_path

    tracker = parse_address(address)
    path = snapshot_path(tracker)
    if not offline:
        from tracemend.readers.remote.download import update_snapshot

        update_snapshot(tracker, path, limit)
    elif (header := read_header(path)) is None:
        raise InputError(f"{tracker}: no whole download of it is kept; run once without --offline")
    elif missing := header.get("lacking"):
        log.warning(
            "%s: the download of %s lacks some %s; run without --offline to carry on",
            tracker,
            datetime.fromtimestamp(path.stat().st_mtime).date(),
            ", ".join(missing),
        )
    return path
