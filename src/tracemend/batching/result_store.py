"""Finished projects, kept one by one in the batch's folder, so that no later event loses them."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tracemend.batching.pool import LINKS, SAMPLE
from tracemend.core.errors import InputError
from tracemend.core.files import remove_drafts
from tracemend.output.tables import writing
from tracemend.readers.remote.store import folder_name

FORMAT = 1

_RECORD = "record.json"
_MARK = ".tracemend-batch"


class Shelf:
    def __init__(self, folder: Path) -> None:
        self.folder, self.snapshots = folder, folder / "snapshots"

    def path(self, project: str, file: str) -> Path:
        return self.folder / "projects" / folder_name(project, project) / file

    def key(self, project: str) -> str | None:
        """What the project was done with. None if it was not, or if a file of it is damaged."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            record = self.record(project)
            files = {name: self.path(project, name).read_bytes() for name in (LINKS, SAMPLE)}
            if record["tracemend"] == FORMAT and record["files"] == _digests(files):
                return str(record["key"])
        return None

    def record(self, project: str) -> dict[str, Any]:
        return dict(json.loads(self.path(project, _RECORD).read_bytes()))

    def keep(self, project: str, record: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
        whole = {"tracemend": FORMAT, "project": project, **record, "files": _digests(files)}
        self.path(project, _RECORD).parent.mkdir(parents=True, exist_ok=True)
        for name, content in {**files, _RECORD: json.dumps(whole, indent=2).encode()}.items():
            remove_drafts(path := self.path(project, name))
            with writing(path) as file:
                file.write(content)


@contextmanager
def open_shelf(folder: Path) -> Iterator[Shelf]:
    """The folder is this batch's alone for the length of the block."""
    lock = FileLock(folder / f"{_MARK}.lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / _MARK).exists() and any(folder.glob("[!.]*")):
            raise InputError(f"{folder}: it holds other files; give --out a new or an empty folder")
        lock.acquire(blocking=False)
        (folder / _MARK).touch()
    except Timeout:
        raise InputError(
            f"{folder}: another batch is writing there; wait for it, or give --out another folder"
        ) from None
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be written ({error.strerror}); give --out another folder"
        ) from None
    try:
        yield Shelf(folder)
    finally:
        lock.release()


def _digests(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
