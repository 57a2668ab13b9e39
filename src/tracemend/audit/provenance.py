"""Record exactly what a report was made from, so that it can be told from a later one."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from tracemend.audit.checks import AuditReport, NamedRanges
from tracemend.readers.git.repository import find_work_tree, run_git
from tracemend.readers.input import Input
from tracemend.readers.project import distinct_inputs

_ProvenanceRow = tuple[str, str, str | None, str | None]  # input, path, revision, sha256


def build_provenance(report: AuditReport) -> pl.DataFrame:
    """List each input, the config, the decisions and the test results with revision and hash."""
    loaded_inputs = [coverage.loaded for coverage in report.coverages]
    rows = [_describe_input(input, report.ranges) for input in distinct_inputs(loaded_inputs)]
    others = [("config", report.config_path), ("decisions", loaded_inputs[0].decisions)]
    for role, path in [*others, *(("test results", path) for path in report.result_files)]:
        if path and path.is_file():
            rows.append(_describe_files(role, path, [path]))
    columns = dict.fromkeys(("input", "path", "revision", "sha256"), pl.String)
    return pl.DataFrame(rows, columns, orient="row")


def git_blob_id(data: bytes, like: str) -> str:
    """Return git's id for this content, in a repository whose hashes are as long as `like`."""
    blob = b"blob %d\0%b" % (len(data), data)
    return hashlib.new("sha1" if len(like) == 40 else "sha256", blob).hexdigest()


def _describe_input(input: Input, ranges: NamedRanges) -> _ProvenanceRow:
    role = input.name or input.option
    if input.is_repository:
        own_ranges = [revisions for name, revisions in ranges if name in (None, input.name)]
        return role, str(input.path), "\n".join(_resolve_ranges(input.path, own_ranges)), None
    if not input.path.is_dir():
        return _describe_files(role, input.path, [input.path])
    if input.option in ("sources", "targets") and "paths" in input.rows.columns:
        files = [
            input.path / name for name in input.rows["paths"].list.first().drop_nulls().unique()
        ]
    else:
        files = list(input.path.rglob("*"))
    return _describe_files(role, input.path, files)


def _resolve_ranges(repository: Path, ranges: Sequence[str]) -> Iterator[str]:
    for revisions in (*ranges, "HEAD"):
        hashes = run_git(repository, "rev-parse", "--revs-only", revisions, "--").stdout.decode()
        yield f"{revisions} = {' '.join(hashes.split())}"


def _describe_files(role: str, path: Path, files: Sequence[Path]) -> _ProvenanceRow:
    """Describe a file or a folder. A folder's hash is that of what `sha256sum` prints for it."""
    folder = path if path.is_dir() else path.parent
    names = sorted(file.relative_to(folder).as_posix() for file in files if file.is_file())
    head, committed = _committed_blobs(path)
    digests, is_changed = [], not all(os.path.lexists(folder / name) for name in committed)
    for name in names:
        data = (folder / name).read_bytes()
        digests.append(hashlib.sha256(data).hexdigest())
        # `git status` would tell too, but it runs the filter programs that a repository names.
        forms = (data, data.replace(b"\r\n", b"\n"))
        is_changed |= all(git_blob_id(form, head) != committed.get(name) for form in forms)
    if path.is_dir():
        listing = "".join(f"{d}  {name}\n" for d, name in zip(digests, names, strict=True))
        digests = [hashlib.sha256(os.fsencode(listing)).hexdigest()]
    revision = f"{head} with uncommitted changes" if is_changed else head
    return role, str(path), revision if committed else None, next(iter(digests), None)


def _committed_blobs(path: Path) -> tuple[str, dict[str, str]]:
    """Return the commit checked out around a file or a folder, and its blob ids there by path."""
    folder, name = (path, ".") if path.is_dir() else (path.parent, path.name)
    if not find_work_tree(folder):
        return "", {}
    head = run_git(folder, "rev-parse", "--verify", "--quiet", "HEAD").stdout.decode().strip()
    listed = run_git(folder, "--literal-pathspecs", "ls-tree", "-rz", "HEAD", "--", name).stdout
    entries = (entry.partition("\t") for entry in os.fsdecode(listed).split("\0") if entry)
    return head, {file: fields.split()[-1] for fields, _, file in entries}
