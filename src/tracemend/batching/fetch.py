"""Fetch the remote inputs of a batch: clones of repositories, and snapshots of trackers."""

import gzip
import hashlib
import os
import re
import shutil
import subprocess
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from tracemend.batching import urls
from tracemend.batching.manifest import BatchProject, ProjectInput
from tracemend.core.errors import InputError, quoted
from tracemend.core.files import data_folder, remove_temp_files
from tracemend.core.progress import hide_progress
from tracemend.output.tables import open_output
from tracemend.readers.git.repository import init_arguments, run_git
from tracemend.readers.remote.addresses import parse_address
from tracemend.readers.remote.credentials import RateLimit
from tracemend.readers.remote.store import folder_name, read_header
from tracemend.readers.remote.sync import sync_snapshot

_HASH = re.compile(r"[0-9a-f]{7,64}")
_REF_PREFIXES = ("refs/heads/", "refs/tags/")
_REMOTE_HEAD_REF = "refs/default"  # the server's HEAD, as the clone's own is the commit being read

# Credential helpers, ssh keys and proxies work as they do for the user, but nothing may prompt.
_NO_PROMPT_ENV = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_ALLOW_PROTOCOL": ":".join(urls.SCHEMES),
    "LC_ALL": "C",
}
_NETWORK_ENV_PREFIXES = (
    "GIT_SSH",
    "GIT_SSL",
    "GIT_HTTP",
    "GIT_PROXY",
    "GIT_CONFIG_",
    "GIT_EXEC_PATH",
)
_STALL_TIMEOUT_ENV = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "600"}


class CachedClone:
    """A bare clone of a URL, kept between runs and fetched only when its project has changed."""

    def __init__(self, source: ProjectInput, *, offline: bool) -> None:
        self._source, self._offline = source, offline
        repository = urls.repository_path(source.place)
        parent = folder_name(repository, f"{source.name} {source.place}")
        # Issues cite a repository that has no host by its folder's name, so that name is kept.
        name = repository.rpartition("/")[2]
        self.path = data_folder().absolute() / "clones" / parent / f"{name}.git"

    @cached_property
    def refs(self) -> dict[str, str]:
        """The commit of each branch and tag, and of HEAD. Listing them fetches no objects."""
        if self._offline and not self.path.is_dir():
            raise self._error("no clone of it is kept; run once without --offline")
        where = self.path if self._offline else self._source.location
        head = _REMOTE_HEAD_REF if self._offline else "HEAD"
        lines = (line.split("\t") for line in self._run_git("ls-remote", "--", where).splitlines())
        # A tag's inherited line is followed by that of its commit.
        refs = {ref.removesuffix("^{}"): commit for commit, ref in lines}
        kept = {ref: commit for ref, commit in refs.items() if ref.startswith(_REF_PREFIXES)}
        return kept | ({"HEAD": refs[head]} if head in refs else {})

    @cached_property
    def wanted_commit(self) -> str:
        """The hash of the commit to read, which is abbreviated if the user's `revision` is."""
        revision = self._source.revision or "HEAD"
        if _HASH.fullmatch(revision) and len(revision) >= 40:
            return revision
        for ref in (revision, f"refs/tags/{revision}", f"refs/heads/{revision}"):
            if ref in self.refs:
                return self.refs[ref]
        if _HASH.fullmatch(revision):
            return revision
        if not self.refs:
            raise self._error("the repository has no commits; give one with a history")
        raise self._error(f"it has no {quoted(revision)}; give revision a branch, a tag or a hash")

    @contextmanager
    def checkout(self) -> Iterator[str]:
        """Lock and fetch the clone, point HEAD at the wanted commit, and yield its full hash."""
        self.path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.path.parent.mkdir(exist_ok=True)
        with FileLock(self.path.with_name("lock")):
            for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*"):
                for leftover in self.path.glob(pattern):  # left by a git process that was killed
                    _remove_file(leftover)
            if not self._offline:
                self._fetch()
            if not (commit := self._resolve_commit(self.wanted_commit)):
                raise self._error(f"it has no commit {self.wanted_commit}; check revision")
            self._run_git_in_clone("update-ref", "--no-deref", "HEAD", commit)
            yield commit

    def _fetch(self) -> None:
        algorithm = "sha256" if 64 in map(len, self.refs.values()) else "sha1"
        self._run_git(*init_arguments(algorithm), "--", self.path)
        self._run_git_in_clone("config", "--", "remote.origin.url", self._source.place)
        quietly = ("--quiet", "--no-auto-gc")
        fetch = ("fetch", *quietly, "--prune", "--update-shallow", "--", self._source.location)
        self._run_git_in_clone(*fetch, *(f"+{prefix}*:{prefix}*" for prefix in _REF_PREFIXES))
        wanted = self.wanted_commit
        if len(wanted) >= 40 and not self._resolve_commit(wanted):  # it is on no branch
            self._run_git_in_clone(*fetch, wanted)
        if (self.path / "shallow").exists():
            # Its refs stay the same when it gains its history, so a rerun would wrongly skip it.
            for file in filter(Path.is_file, list(self.path.rglob("*"))):
                _remove_file(file)
            shutil.rmtree(self.path)
            raise self._error("it is a shallow clone; give its path, or the URL of all its history")
        if head := self._resolve_commit(self.refs.get("HEAD", "")):
            self._run_git_in_clone("update-ref", _REMOTE_HEAD_REF, head)

    def _resolve_commit(self, prefix: str) -> str:
        found = run_git(self.path, "rev-parse", "--verify", "--quiet", f"{prefix}^{{commit}}")
        return found.stdout.decode().strip()

    def _run_git_in_clone(self, *arguments: str) -> None:
        self._run_git(f"--git-dir={self.path}", *arguments)

    def _run_git(self, *arguments: str | Path) -> str:
        if not shutil.which("git"):
            raise self._error("cloning needs the `git` program; install it")
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(_NETWORK_ENV_PREFIXES)
        }
        result = subprocess.run(
            ["git", *arguments],
            env=_STALL_TIMEOUT_ENV | inherited | _NO_PROMPT_ENV,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        if result.returncode:
            stderr = urls.redact_credentials(
                result.stderr.decode(errors="replace"), self._source.location
            )
            lines = [line for line in stderr.splitlines() if not line.startswith(("hint", "warn"))]
            cause = next(iter(lines), "no message").removeprefix("fatal: ")
            raise self._error(
                f"it cannot be cloned ({cause}); check the URL, and that git can read it without "
                "asking for a password"
            )
        return result.stdout.decode(errors="replace")

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self._source.place}: {problem}")


class SnapshotDownloader:
    """Downloads the trackers of all projects, with one thread for each site.

    It runs in the batch's own process and not in the workers. So all projects share a site's rate
    limit, and no worker needs a token or sits idle while that limit holds.
    """

    def __init__(self, folder: Path, projects: Sequence[BatchProject]) -> None:
        self.warnings: dict[str, list[str]] = defaultdict(list)  # by project
        self._folder, self._projects = folder, projects
        sites = {_site(source) for project in projects for source in _tracker_sources(project)}
        self._limits = {site: RateLimit() for site in sites}
        self._copying = threading.Lock()
        self._copies: dict[tuple[object, bool], tuple[Path, list[str]]] = {}

    def start(
        self,
        on_ready: Callable[[BatchProject], object],
        on_error: Callable[[BatchProject, Exception], object],
    ) -> None:
        """Start the threads, which call `on_ready` with each project once it has its snapshots."""
        by_site: dict[str | None, list[BatchProject]] = defaultdict(list)
        for project in self._projects:
            by_site[next(map(_site, _tracker_sources(project)), None)].append(project)

        def download_all(projects: list[BatchProject]) -> None:
            for project in projects:
                try:
                    with hide_progress():
                        sources = tuple(self._download(s, project) for s in project.sources)
                    on_ready(replace(project, sources=sources))
                except Exception as error:
                    on_error(project, error)

        for projects in by_site.values():
            # A daemon, so that Ctrl-C need not wait for a server. A sync may end at any point.
            threading.Thread(target=download_all, args=[projects], daemon=True).start()

    def close(self) -> None:
        """Stop all downloads, without waiting for any server."""
        for limit in self._limits.values():
            limit.stopped.set()
        with self._copying:  # exiting during a copy would leave its temp file behind
            pass

    def _download(self, source: ProjectInput, project: BatchProject) -> ProjectInput:
        """Return a tracker with its snapshot as its location, and any other input as it is."""
        if source.kind != "tracker":
            return source
        limit, offline = self._limits[_site(source)], project.options.get("offline", False)
        address = parse_address(source.place)
        key = address, offline
        with limit.lock:
            _check_running(limit)
            if key not in self._copies:  # one tracker often serves several projects
                snapshot = sync_snapshot(source.place, offline=offline, limit=limit)
                lacking = (read_header(snapshot) or {}).get("lacking", [])
                with self._copying:
                    _check_running(limit)
                    self._copies[key] = self._copy_snapshot(snapshot), lacking
        copy, lacking = self._copies[key]
        if lacking:
            self.warnings[project.name] += [f"{address} lacks some {', '.join(lacking)}"]
        return replace(source, location=str(copy))

    def _copy_snapshot(self, snapshot: Path) -> Path:
        """Copy a snapshot to a file named by its hash, as the next sync replaces the original."""
        with snapshot.open("rb") as original:
            digest = hashlib.file_digest(original, "sha256").hexdigest()[:16]
            name = snapshot.parent.name.rpartition("-")[0]
            if not (copy := self._folder / f"{name}-{digest}.jsonl.gz").exists():
                self._folder.mkdir(0o700, exist_ok=True)  # as private as the snapshots are
                original.seek(0)
                remove_temp_files(copy)
                with open_output(copy) as file, gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
                    shutil.copyfileobj(original, packed)
        return copy.absolute()


def _remove_file(path: Path) -> None:
    path.chmod(0o600)  # git's objects are read-only, and Windows deletes no such file
    path.unlink()


def _check_running(limit: RateLimit) -> None:
    if limit.stopped.is_set():
        raise InputError("the batch was stopped")


def _tracker_sources(project: BatchProject) -> list[ProjectInput]:
    return [source for source in project.sources if source.kind == "tracker"]


def _site(source: ProjectInput) -> str:
    return parse_address(source.place).site.origin
