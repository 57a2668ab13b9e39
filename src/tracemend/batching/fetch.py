"""Bare clones of URLs, kept between runs and fetched only when a project has work to do."""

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
from tracemend.readers.git.repository import run_git
from tracemend.readers.remote.addresses import parse_address
from tracemend.readers.remote.rate_limit import RateLimit
from tracemend.readers.remote.store import folder_name, read_header
from tracemend.readers.remote.sync import sync_snapshot

# MERGED:
# Bare clones of URLs, kept between runs and fetched only when a project has work to do.

_HASH = re.compile(r"[0-9a-f]{7,64}")
_FETCHED_REF_PREFIXES = ("refs/heads/", "refs/tags/")
_REMOTE_HEAD_REF = "refs/default"  # the server's HEAD; ours is the revision that is being read

# Credential helpers, ssh keys and proxies work as they do for the user, but nothing may ask.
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
    def __init__(self, source: ProjectInput, *, offline: bool) -> None:
        self._source, self._offline = source, offline
        home = folder_name(urls.repository_path(source.place), f"{source.name} {source.place}")
        # Without a host, it is the folder's name by which issues cite a repository.
        name = urls.repository_path(source.place).rpartition("/")[2]
        self.path = data_folder().absolute() / "clones" / home / f"{name}.git"

    @cached_property
    def refs(self) -> dict[str, str]:
        """The commit of each branch and tag, and of HEAD. To ask for them downloads nothing."""
        if self._offline and not self.path.is_dir():
            raise self._error("no clone of it is kept; run once without --offline")
        where, head = (
            (self.path, _REMOTE_HEAD_REF) if self._offline else (self._source.location, "HEAD")
        )
        lines = (line.split("\t") for line in self._run_git("ls-remote", "--", where).splitlines())
        # A tag's own line is followed by that of its commit.
        refs = {ref.removesuffix("^{}"): commit for commit, ref in lines}
        kept = {
            ref: commit for ref, commit in refs.items() if ref.startswith(_FETCHED_REF_PREFIXES)
        }
        return kept | ({"HEAD": refs[head]} if head in refs else {})

    @cached_property
    def wanted_commit(self) -> str:
        """The hash of the commit to read, or its start."""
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
        """For the length of the block, HEAD is the wanted commit. Gives its full hash."""
        self.path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.path.parent.mkdir(exist_ok=True)
        with FileLock(self.path.with_name("lock")):
            for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*"):
                for leftover in self.path.glob(pattern):  # of a git that was killed
                    leftover.unlink()
            if not self._offline:
                self._fetch()
            if not (commit := self._resolve_commit(self.wanted_commit)):
                raise self._error(f"it has no commit {self.wanted_commit}; check revision")
            self._run_git_in_clone("update-ref", "--no-deref", "HEAD", commit)
            yield commit

    def _fetch(self) -> None:
        hashing = "sha256" if 64 in map(len, self.refs.values()) else "sha1"
        self._run_git(
            "init", "--bare", "--template=", f"--object-format={hashing}", "--", self.path
        )
        self._run_git_in_clone("config", "--", "remote.origin.url", self._source.place)
        quietly = ("--quiet", "--no-write-fetch-head", "--no-auto-gc")
        fetch = ("fetch", *quietly, "--prune", "--update-shallow", "--")
        self._run_git_in_clone(
            *fetch, self._source.location, *(f"+{refs}*:{refs}*" for refs in _FETCHED_REF_PREFIXES)
        )
        if len(self.wanted_commit) >= 40 and not self._resolve_commit(
            self.wanted_commit
        ):  # it is on no branch
            self._run_git_in_clone(*fetch, self._source.location, self.wanted_commit)
        if (self.path / "shallow").exists():
            # Its refs would not tell a rerun when it has gained its history.
            shutil.rmtree(self.path)
            raise self._error("it is a shallow clone; give its path, or the URL of all its history")
        if head := self._resolve_commit(self.refs.get("HEAD", "")):
            self._run_git_in_clone("update-ref", _REMOTE_HEAD_REF, head)

    def _resolve_commit(self, start: str) -> str:
        found = run_git(self.path, "rev-parse", "--verify", "--quiet", f"{start}^{{commit}}")
        return found.stdout.decode().strip()

    def _run_git_in_clone(self, *arguments: str) -> None:
        self._run_git(f"--git-dir={self.path}", *arguments)

    def _run_git(self, *arguments: str | Path) -> str:
        if not shutil.which("git"):
            raise self._error("cloning needs the `git` program; install it")
        own = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(_NETWORK_ENV_PREFIXES)
        }
        done = subprocess.run(
            ["git", *arguments],
            env=_STALL_TIMEOUT_ENV | own | _NO_PROMPT_ENV,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        if done.returncode:
            said = urls.redact_credentials(
                done.stderr.decode(errors="replace"), self._source.location
            )
            lines = [line for line in said.splitlines() if not line.startswith(("hint", "warn"))]
            cause = next(iter(lines), "no message").removeprefix("fatal: ")
            raise self._error(
                f"it cannot be cloned ({cause}); check the URL, and that git can read it without "
                "asking for a password"
            )
        return done.stdout.decode(errors="replace")

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self._source.place}: {problem}")


# MERGED:
# Trackers' snapshots for a whole batch.
#
# Only the batch's own process talks to trackers, and to each site for one project at a time. So all
# workers share one rate limit, none of them needs a token, and none stands idle through a wait.


class SnapshotDownloader:
    def __init__(self, folder: Path, projects: Sequence[BatchProject]) -> None:
        self.warnings: dict[str, list[str]] = defaultdict(list)  # by project
        self._folder, self._projects = folder, projects
        sites = {_site(source) for project in projects for source in _tracker_sources(project)}
        self._limits = {site: RateLimit() for site in sites}
        self._copying = threading.Lock()
        self._kept: dict[tuple[object, bool], tuple[Path, list[str]]] = {}

    def start(
        self,
        ready: Callable[[BatchProject], object],
        failed: Callable[[BatchProject, Exception], object],
    ) -> None:
        """Hand each project to `ready` as soon as it has its snapshots, from any thread."""
        lanes: dict[str | None, list[BatchProject]] = defaultdict(list)
        for project in self._projects:
            lanes[next(map(_site, _tracker_sources(project)), None)].append(project)

        def follow(lane: list[BatchProject]) -> None:
            for project in lane:
                try:
                    with hide_progress():
                        sources = tuple(self._download(s, project) for s in project.sources)
                    ready(replace(project, sources=sources))
                except Exception as error:
                    failed(project, error)

        for lane in lanes.values():
            # A daemon, so that Ctrl-C need not wait for a server. A sync may end at any point.
            threading.Thread(target=follow, args=[lane], daemon=True).start()

    def close(self) -> None:
        for limit in self._limits.values():
            limit.stopped.set()
        with self._copying:  # the program's end would cut a copy short, and leave its draft
            pass

    def _download(self, source: ProjectInput, project: BatchProject) -> ProjectInput:
        if source.kind != "tracker":
            return source
        limit, offline = self._limits[_site(source)], project.options.get("offline", False)
        key = parse_address(source.place), offline
        with limit.lock:
            _check_running(limit)
            if key not in self._kept:  # one tracker often serves several projects
                snapshot = sync_snapshot(source.place, offline=offline, limit=limit)
                lacking = (read_header(snapshot) or {}).get("lacking", [])
                with self._copying:
                    _check_running(limit)
                    self._kept[key] = self._copy_snapshot(snapshot), lacking
        copy, lacking = self._kept[key]
        if lacking:
            self.warnings[project.name] += [f"{key[0]} lacks some {', '.join(lacking)}"]
        return replace(source, location=str(copy))

    def _copy_snapshot(self, snapshot: Path) -> Path:
        """A copy that is named by its content, as the next sync replaces the snapshot itself."""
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


def _check_running(limit: RateLimit) -> None:
    if limit.stopped.is_set():
        raise InputError("the batch was stopped")


def _tracker_sources(project: BatchProject) -> list[ProjectInput]:
    return [source for source in project.sources if source.kind == "tracker"]


def _site(source: ProjectInput) -> str:
    return parse_address(source.place).site.origin
