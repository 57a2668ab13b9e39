"""Record exactly what a report was made from, so that it can be told from a later one."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl

from tracemend.audit.checks import AuditReport
from tracemend.audit.commits import NamedRanges
from tracemend.core.errors import printable
from tracemend.core.paths import decode_path
from tracemend.readers.git.repository import find_work_tree, run_git
from tracemend.readers.input import Input
from tracemend.readers.project import distinct_inputs

_COLUMNS = dict.fromkeys(("input", "path", "revision", "sha256"), pl.String)


class _Record(NamedTuple):
    input: str
    path: Path
    revision: str | None  # None if it is not committed
    sha256: str | None = None
    has_changes: bool = False  # since that revision
    range_ends: Sequence[str] = ()  # the newest commits that a range asks about


class Revision(NamedTuple):
    """A commit that was audited."""

    clone: str  # its folder's name
    hash: str
    date: str  # of the commit, with its zone
    tags: list[str]

    @classmethod
    def from_clone(cls, clone: Path, commit: str) -> Self | None:
        """Look up a commit, or return None if the clone has none yet."""
        lines = run_git(clone, "rev-list", "-1", "--format=%ci", commit, "--").stdout.splitlines()
        if len(lines) != 2:
            return None
        hash, date = lines[0].decode().split()[-1], lines[1].decode()
        options = f"--points-at={hash}", "--format=%(refname:lstrip=2)"
        tags = run_git(clone, "for-each-ref", *options, "refs/tags").stdout
        return cls(printable(clone.name), hash, date, tags.decode(errors="replace").split())

    def __str__(self) -> str:
        return f"{' '.join([self.clone, *self.tags])}, commit {self.hash} of {self.date}"


@dataclass(frozen=True)
class Provenance:
    """Each input, the config, the decisions and the test results, with revision and hash."""

    inputs: list[_Record]  # those that the links are between
    settings: list[_Record]  # the config and the decisions
    results: list[_Record]

    @classmethod
    def from_report(cls, report: AuditReport) -> Self:
        loaded = [coverage.loaded for coverage in report.coverages]
        settings = {"config": report.config_path, "decisions": loaded[0].decisions}
        return cls(
            [_describe_input(input, report.ranges) for input in distinct_inputs(loaded)],
            [_describe_files(role, p, [p]) for role, p in settings.items() if p and p.is_file()],
            [_describe_files("test results", p, [p]) for p in report.result_files if p.is_file()],
        )

    @property
    def table(self) -> pl.DataFrame:
        records = self.inputs + self.settings + self.results
        rows = [
            (role, str(path), f"{head} with uncommitted changes" if has_changes else head, digest)
            for role, path, head, digest, has_changes, _ in records
        ]
        return pl.DataFrame(rows, _COLUMNS, orient="row")

    @cached_property
    def revisions(self) -> list[Revision]:
        """The commit of each clone that holds an input: its head, or the end of its range."""
        ends = dict.fromkeys(
            (record.path if record.path.is_dir() else record.path.parent, end)
            for record in self.inputs
            if record.revision
            for end in record.range_ends or ["HEAD"]
        )
        found = (Revision.from_clone(find_work_tree(at) or at.resolve(), end) for at, end in ends)
        return list({revision.hash: revision for revision in found if revision}.values())

    def describe_revisions(self) -> str:
        """Give each revision a line, and name what it does not pin. Results are never committed."""
        if not self.revisions:
            return "None: the inputs are not in git. See Inputs for hashes."
        lines = list(map(str, self.revisions))
        loose = (r for r in self.inputs + self.settings if r.has_changes or not r.revision)
        if roles := ", ".join(dict.fromkeys(record.input for record in loose)):
            lines.append(f"Not committed, or changed since: {roles}. See Inputs for hashes.")
        return "\n".join(lines)


def git_blob_id(data: bytes, like: str) -> str:
    """Return git's id for this content, in a repository whose hashes are as long as `like`."""
    blob = b"blob %d\0%b" % (len(data), data)
    return hashlib.new("sha1" if len(like) == 40 else "sha256", blob).hexdigest()


def _describe_input(input: Input, ranges: NamedRanges) -> _Record:
    role = input.name or input.option
    if input.is_repository:
        own_ranges = [revisions for name, revisions in ranges if name in (None, input.name)]
        resolved = {own: _resolve_range(input.path, own) for own in (*own_ranges, "HEAD")}
        lines = (f"{own} = {' '.join(hashes)}" for own, hashes in resolved.items())
        ends = [hash for own in own_ranges for hash in resolved[own] if not hash.startswith("^")]
        return _Record(role, input.path, "\n".join(lines), range_ends=ends)
    if input.frame:
        return _Record(role, input.path, None, input.frame.sha256)
    if not input.path.is_dir():
        return _describe_files(role, input.path, [input.path])
    if input.option in ("sources", "targets") and "paths" in input.rows.columns:
        files = [
            input.path / name for name in input.rows["paths"].list.first().drop_nulls().unique()
        ]
    else:
        files = list(input.path.rglob("*"))
    return _describe_files(role, input.path, files)


def _resolve_range(repository: Path, revisions: str) -> list[str]:
    return run_git(repository, "rev-parse", "--revs-only", revisions, "--").stdout.decode().split()


def _describe_files(role: str, path: Path, files: Sequence[Path]) -> _Record:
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
    digest = next(iter(digests), None)
    return (
        _Record(role, path, head, digest, is_changed)
        if committed
        else _Record(role, path, None, digest)
    )


def _committed_blobs(path: Path) -> tuple[str, dict[str, str]]:
    """Return the commit checked out around a file or a folder, and its blob ids there by path."""
    folder, name = (path, ".") if path.is_dir() else (path.parent, path.name)
    if not find_work_tree(folder):
        return "", {}
    head = run_git(folder, "rev-parse", "--verify", "--quiet", "HEAD").stdout.decode().strip()
    listed = run_git(folder, "--literal-pathspecs", "ls-tree", "-rz", "HEAD", "--", name).stdout
    entries = (entry.partition("\t") for entry in decode_path(listed).split("\0") if entry)
    return head, {file: fields.split()[-1] for fields, _, file in entries}
