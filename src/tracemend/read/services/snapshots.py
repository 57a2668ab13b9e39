"""The file that a sync ends in: a header, then one issue or pull request a line."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.core.files import remove_drafts, replacing
from tracemend.core.places import data_folder
from tracemend.read.services.addresses import Address
from tracemend.read.services.store import Record, encoded
from tracemend.read.services.sync import SNAPSHOT_FORMAT


def snapshot_path(address: Address) -> Path:
    identity = f"{address.service}:{address}".lower()
    name = folder_name(f"{address.site.host}-{address.project}", identity)
    return data_folder() / "trackers" / name / "snapshot.jsonl"


def folder_name(label: str, identity: str) -> str:
    """A name that a person can tell by its label, that any disk takes, and that no other has."""
    readable = re.sub(r"[^a-z0-9.]+", "-", label.lower())[:80].strip("-.")
    return f"{readable}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"


def header_of(address: Address, lacking: list[str]) -> Record:
    return {
        "tracemend_snapshot": SNAPSHOT_FORMAT,
        "service": address.service,
        "site": str(address.site),
        "project": address.project,
        "lacking": lacking,
    }


def read_header(path: Path) -> Record | None:
    """None if there is no snapshot, or none that can be read."""
    try:
        with path.open("rb") as file:
            header: Record = json.loads(file.readline())
        is_later = header["tracemend_snapshot"] > SNAPSHOT_FORMAT
    except (OSError, ValueError, LookupError, TypeError):
        return None
    if is_later:
        raise InputError(f"{path}: a later release of tracemend wrote it; upgrade")
    return header


def write_snapshot(path: Path, header: Record, records: Iterable[Record]) -> None:
    """The caller holds the lock, so any draft beside it was left by a run that was killed."""
    remove_drafts(path)
    with replacing(path, durable=True) as file:
        Path(file.name).chmod(0o600)
        file.write(encoded(header) + b"\n")
        file.writelines(encoded(record) + b"\n" for record in records)
