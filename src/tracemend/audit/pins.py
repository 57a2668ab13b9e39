"""What exactly a report was made from, so that it can be told from a later one."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from tracemend.audit.report import Ranges, Report
from tracemend.read.git.repository import ask, top_of
from tracemend.read.inputs import distinct_inputs
from tracemend.read.parts import Input

_Pin = tuple[str, str, str | None, str | None]


def pins(report: Report) -> pl.DataFrame:
    """`input`, `path`, `revision` and `sha256`."""
    readings = [gate.trace.reading for gate in report.gates]
    rows = [_of_input(part, report.ranges) for part in distinct_inputs(readings)]
    others = [("config", report.config), ("decisions", readings[0].decisions)]
    for role, path in [*others, *(("test results", path) for path in report.result_files)]:
        if path and path.is_file():
            rows.append(_of_files(role, path, [path]))
    columns = dict.fromkeys(("input", "path", "revision", "sha256"), pl.String)
    return pl.DataFrame(rows, columns, orient="row")


def blob_id(data: bytes, like: str) -> str:
    """What git calls this content, in a repository whose hashes are as long as `like`."""
    blob = b"blob %d\0%b" % (len(data), data)
    return hashlib.new("sha1" if len(like) == 40 else "sha256", blob).hexdigest()


def _of_input(part: Input, ranges: Ranges) -> _Pin:
    role = part.name or part.option
    if part.is_repository:
        own = [revisions for name, revisions in ranges if name in (None, part.name)]
        return role, str(part.path), "\n".join(_resolved(part.path, own)), None
    if not part.path.is_dir():
        return _of_files(role, part.path, [part.path])
    if part.option in ("sources", "targets") and "paths" in part.rows.columns:
        files = [part.path / name for name in part.rows["paths"].list.first().drop_nulls().unique()]
    else:
        files = list(part.path.rglob("*"))
    return _of_files(role, part.path, files)


def _resolved(repository: Path, ranges: Sequence[str]) -> Iterator[str]:
    for revisions in (*ranges, "HEAD"):
        hashes = (
            ask(repository, "rev-parse", "--revs-only", revisions, "--").stdout.decode().split()
        )
        yield f"{revisions} = {' '.join(hashes)}"


def _of_files(role: str, place: Path, files: Sequence[Path]) -> _Pin:
    """A folder's hash is that of the list which `sha256sum` prints for its files, by name."""
    folder = place if place.is_dir() else place.parent
    names = sorted(file.relative_to(folder).as_posix() for file in files if file.is_file())
    head, committed = _committed(place)
    digests, is_changed = [], not all(os.path.lexists(folder / name) for name in committed)
    for name in names:
        data = (folder / name).read_bytes()
        digests.append(hashlib.sha256(data).hexdigest())
        # `git status` would tell too, but it runs the filter programs that a repository names.
        forms = (data, data.replace(b"\r\n", b"\n"))
        is_changed |= all(blob_id(form, head) != committed.get(name) for form in forms)
    if place.is_dir():
        listing = "".join(f"{d}  {name}\n" for d, name in zip(digests, names, strict=True))
        digests = [hashlib.sha256(os.fsencode(listing)).hexdigest()]
    revision = head + " with uncommitted changes" * is_changed if committed else None
    return role, str(place), revision, next(iter(digests), None)


def _committed(place: Path) -> tuple[str, dict[str, str]]:
    """The commit that is checked out around a file or a folder, and its blobs there by path."""
    folder, name = (place, ".") if place.is_dir() else (place.parent, place.name)
    if not top_of(folder):
        return "", {}
    head = ask(folder, "rev-parse", "--verify", "--quiet", "HEAD").stdout.decode().strip()
    listed = ask(folder, "--literal-pathspecs", "ls-tree", "-rz", "HEAD", "--", name).stdout
    entries = (entry.partition("\t") for entry in os.fsdecode(listed).split("\0") if entry)
    return head, {path: about.split()[-1] for about, _, path in entries}
