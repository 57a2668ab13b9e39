"""Store each project's result as it finishes, so that an interrupted batch can resume."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tracemend.batching.pool import LINKS_FILE, SAMPLE_FILE
from tracemend.core.errors import InputError
from tracemend.core.files import remove_temp_files
from tracemend.output.tables import open_output
from tracemend.readers.remote.store import folder_name

_FORMAT = 1

_RECORD_FILE = "record.json"
_MARKER_FILE = ".tracemend-batch"


class ResultStore:
    """A batch's folder, which holds each finished project's links, sample and record."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.snapshots = folder, folder / "snapshots"

    def path(self, project: str, file: str) -> Path:
        return self.folder / "projects" / folder_name(project, project) / file

    def stored_key(self, project: str) -> str | None:
        """Return the key of the project's stored result, or None if it is missing or damaged."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            record = self.read_record(project)
            names = (LINKS_FILE, SAMPLE_FILE)
            files = {name: self.path(project, name).read_bytes() for name in names}
            if record["tracemend"] == _FORMAT and record["files"] == _hash_files(files):
                return str(record["key"])
        return None

    def read_record(self, project: str) -> dict[str, Any]:
        return dict(json.loads(self.path(project, _RECORD_FILE).read_bytes()))

    def save(self, project: str, record: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
        """Write the project's files, and last its record, which holds their hashes."""
        record = {"tracemend": _FORMAT, "project": project, **record, "files": _hash_files(files)}
        self.path(project, _RECORD_FILE).parent.mkdir(parents=True, exist_ok=True)
        for name, content in {**files, _RECORD_FILE: json.dumps(record, indent=2).encode()}.items():
            remove_temp_files(path := self.path(project, name))
            with open_output(path) as file:
                file.write(content)


@contextmanager
def open_result_store(folder: Path) -> Iterator[ResultStore]:
    """Create or reopen a batch's folder, and lock it against other batches."""
    lock = FileLock(folder / f"{_MARKER_FILE}.lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / _MARKER_FILE).exists() and any(folder.glob("[!.]*")):
            raise InputError(f"{folder}: it holds other files; give --out a new or an empty folder")
        lock.acquire(blocking=False)
        (folder / _MARKER_FILE).touch()
    except Timeout:
        raise InputError(
            f"{folder}: another batch is writing there; wait for it, or give --out another folder"
        ) from None
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be written ({error.strerror}); give --out another folder"
        ) from None
    try:
        yield ResultStore(folder)
    finally:
        lock.release()


def _hash_files(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
