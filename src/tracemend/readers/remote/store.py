"""Keep downloads on disk: a SQLite database, and the snapshot file that is written from it."""

import hashlib
import json
import re
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tracemend.core.errors import InputError
from tracemend.core.files import atomic_write, data_folder, remove_temp_files
from tracemend.readers.remote.addresses import Address

SNAPSHOT_FORMAT = 1
_SCHEMA_VERSION = 1

ApiRecord = dict[str, Any]

_TABLES = f"""
CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, updated REAL, digest INT, record BLOB);
CREATE TABLE IF NOT EXISTS parts (
    key TEXT, name TEXT, id INT, digest INT, value BLOB, PRIMARY KEY (key, name, id)
);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
PRAGMA user_version = {_SCHEMA_VERSION};
"""
_WHOLE_VALUE = -1  # the id of a part that is not an entry of a list


def snapshot_path(address: Address) -> Path:
    """Return where a tracker's snapshot is kept in the data folder."""
    identity = f"{address.service}:{address}".lower()
    name = folder_name(f"{address.site.host}-{address.project}", identity)
    return data_folder() / "trackers" / name / "snapshot.jsonl"


def folder_name(label: str, identity: str) -> str:
    """Make a folder name that is readable, valid on any disk, and unique to `identity`."""
    readable = re.sub(r"[^a-z0-9.]+", "-", label.lower())[:80].strip("-.")
    return f"{readable}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"


def make_header(address: Address, incomplete: list[str]) -> ApiRecord:
    """Build a snapshot's first line. `incomplete` names the extras that were not finished."""
    return {
        "tracemend_snapshot": SNAPSHOT_FORMAT,
        "service": address.service,
        "site": str(address.site),
        "project": address.project,
        "lacking": incomplete,
    }


def read_header(path: Path) -> ApiRecord | None:
    """Read a snapshot's first line, or return None if it is missing or unreadable."""
    try:
        with path.open("rb") as file:
            header: ApiRecord = json.loads(file.readline())
        is_later = header["tracemend_snapshot"] > SNAPSHOT_FORMAT
    except (OSError, ValueError, LookupError, TypeError):
        return None
    if is_later:
        raise InputError(f"{path}: a later release of tracemend wrote it; upgrade")
    return header


def write_snapshot(path: Path, header: ApiRecord, records: Iterable[ApiRecord]) -> None:
    """Write the header, and then one issue or pull request a line."""
    # The caller holds the lock, so any temporary file was left by a run that was killed.
    remove_temp_files(path)
    with atomic_write(path, durable=True) as file:
        Path(file.name).chmod(0o600)
        file.write(_encode_json(header) + b"\n")
        file.writelines(_encode_json(record) + b"\n" for record in records)


class TrackerItem(NamedTuple):
    """An issue or a pull request."""

    key: str
    updated: float
    record: ApiRecord


class ItemPart(NamedTuple):
    """Data about an item that is downloaded separately: a whole value, or one entry of a list."""

    key: str
    name: str
    value: Any
    id: int = _WHOLE_VALUE


class DownloadStore:
    """The items and parts downloaded so far, and notes such as the cursor of each list."""

    def __init__(self, path: Path) -> None:
        path.touch(0o600)
        self._db = sqlite3.connect(path)
        try:
            if self._db.execute("PRAGMA user_version").fetchone()[0] > _SCHEMA_VERSION:
                raise InputError(f"{path}: a later release of tracemend wrote it; upgrade")
            self._db.executescript(_TABLES)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def get_note(self, name: str) -> Any:
        row = self._db.execute("SELECT value FROM notes WHERE name = ?", [name]).fetchone()
        return json.loads(row[0]) if row else None

    def save(
        self, rows: Iterable[TrackerItem | ItemPart] = (), notes: Mapping[str, Any] = {}
    ) -> None:
        """Save rows and notes in one transaction, so that a cursor never gets ahead of its page."""
        with self._db:
            before = self._db.total_changes
            for row in rows:
                self._put(row)
            changed = {"unwritten": True} if self._db.total_changes > before else {}
            self._db.executemany(
                "REPLACE INTO notes VALUES (?, ?)",
                [(name, json.dumps(value)) for name, value in {**notes, **changed}.items()],
            )

    def start_over(self) -> None:
        """Forget all items and notes. Items that are listed again keep their parts."""
        with self._db:
            self._db.execute("DELETE FROM items")
            self._db.execute("DELETE FROM notes")

    def fingerprint(self) -> list[int]:
        """Return the number of items, and a checksum that changes when any of them does."""
        return list(self._db.execute("SELECT count(*), sum(digest) FROM items").fetchone())

    def items_missing_part(self, name: str) -> Iterator[tuple[str, ApiRecord]]:
        """Yield the items that changed since this part of them was saved, the latest first."""
        rows = self._db.execute(
            "SELECT key, record FROM items WHERE NOT EXISTS (SELECT 1 FROM parts WHERE "
            "parts.key = items.key AND name = ? AND parts.digest = items.digest) "
            "ORDER BY updated DESC",
            [name],
        )
        return ((key, json.loads(record)) for key, record in rows)

    def iter_items(self) -> Iterator[tuple[ApiRecord, ApiRecord]]:
        """Yield each item with its parts by name, in an order that earlier syncs do not affect."""
        keys = self._db.execute("SELECT key FROM items ORDER BY length(key), key").fetchall()
        for key in keys:
            parts: ApiRecord = {}
            for name, number, value in self._db.execute(
                "SELECT name, id, value FROM parts WHERE key = ? ORDER BY name, id", key
            ):
                if number != _WHOLE_VALUE:
                    parts.setdefault(name, []).append(json.loads(value))
                elif (whole := json.loads(value)) is not None:
                    parts[name] = whole
            record = self._db.execute("SELECT record FROM items WHERE key = ?", key).fetchone()
            yield json.loads(record[0]), parts

    def _put(self, row: TrackerItem | ItemPart) -> None:
        if isinstance(row, TrackerItem):
            record = _encode_json(row.record)
            self._db.execute(
                "INSERT INTO items VALUES (:key, :updated, :digest, :record) ON CONFLICT (key) DO "
                "UPDATE SET updated = :updated, digest = :digest, record = :record "
                "WHERE record != :record",
                row._asdict() | {"digest": zlib.crc32(record), "record": record},
            )
            return
        self._db.execute(
            "INSERT INTO parts VALUES "
            "(:key, :name, :id, (SELECT digest FROM items WHERE key = :key), :value) "
            "ON CONFLICT (key, name, id) DO UPDATE SET digest = excluded.digest, value = :value "
            "WHERE value != :value OR digest IS NOT excluded.digest",
            row._asdict() | {"value": _encode_json(row.value)},
        )


def _encode_json(value: object) -> bytes:
    """Encode as compact JSON. Half an emoji, left where a service cut a text, becomes `?`."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
