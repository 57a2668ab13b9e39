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
from tracemend.batching.manifest import Project, Source
from tracemend.core.errors import InputError, quoted
from tracemend.core.files import data_folder, remove_drafts
from tracemend.core.progress import unwatched
from tracemend.output.tables import writing
from tracemend.readers.git.repository import ask
from tracemend.readers.remote.addresses import parse_address
from tracemend.readers.remote.rate_limit import RateLimit
from tracemend.readers.remote.store import folder_name, read_header
from tracemend.readers.remote.sync import snapshot_of

# MERGED:
# Bare clones of URLs, kept between runs and fetched only when a project has work to do.

_HASH = re.compile(r"[0-9a-f]{7,64}")
_KEPT = ("refs/heads/", "refs/tags/")
_DEFAULT = "refs/default"  # the server's HEAD; ours is the revision that is being read

# Credential helpers, ssh keys and proxies work as they do for the user, but nothing may ask.
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_ALLOW_PROTOCOL": ":".join(urls.SCHEMES),
    "LC_ALL": "C",
}
_FOR_THE_NETWORK = ("GIT_SSH", "GIT_SSL", "GIT_HTTP", "GIT_PROXY", "GIT_CONFIG_", "GIT_EXEC_PATH")
_STALLED = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "600"}


class Clone:
    def __init__(self, source: Source, *, offline: bool) -> None:
        self._source, self._offline = source, offline
        home = folder_name(urls.path_of(source.place), f"{source.name} {source.place}")
        # Without a host, it is the folder's name by which issues cite a repository.
        name = urls.path_of(source.place).rpartition("/")[2]
        self.path = data_folder().absolute() / "clones" / home / f"{name}.git"

    @cached_property
    def refs(self) -> dict[str, str]:
        """The commit of each branch and tag, and of HEAD. To ask for them downloads nothing."""
        if self._offline and not self.path.is_dir():
            raise self._error("no clone of it is kept; run once without --offline")
        where, head = (self.path, _DEFAULT) if self._offline else (self._source.location, "HEAD")
        lines = (line.split("\t") for line in self._git("ls-remote", "--", where).splitlines())
        # A tag's own line is followed by that of its commit.
        refs = {ref.removesuffix("^{}"): commit for commit, ref in lines}
        kept = {ref: commit for ref, commit in refs.items() if ref.startswith(_KEPT)}
        return kept | ({"HEAD": refs[head]} if head in refs else {})

    @cached_property
    def wanted(self) -> str:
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
    def checked_out(self) -> Iterator[str]:
        """For the length of the block, HEAD is the wanted commit. Gives its full hash."""
        self.path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.path.parent.mkdir(exist_ok=True)
        with FileLock(self.path.with_name("lock")):
            for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*"):
                for leftover in self.path.glob(pattern):  # of a git that was killed
                    leftover.unlink()
            if not self._offline:
                self._fetch()
            if not (commit := self._commit(self.wanted)):
                raise self._error(f"it has no commit {self.wanted}; check revision")
            self._inside("update-ref", "--no-deref", "HEAD", commit)
            yield commit

    def _fetch(self) -> None:
        hashing = "sha256" if 64 in map(len, self.refs.values()) else "sha1"
        self._git("init", "--bare", "--template=", f"--object-format={hashing}", "--", self.path)
        self._inside("config", "--", "remote.origin.url", self._source.place)
        quietly = ("--quiet", "--no-write-fetch-head", "--no-auto-gc")
        fetch = ("fetch", *quietly, "--prune", "--update-shallow", "--")
        self._inside(*fetch, self._source.location, *(f"+{refs}*:{refs}*" for refs in _KEPT))
        if len(self.wanted) >= 40 and not self._commit(self.wanted):  # it is on no branch
            self._inside(*fetch, self._source.location, self.wanted)
        if (self.path / "shallow").exists():
            # Its refs would not tell a rerun when it has gained its history.
            shutil.rmtree(self.path)
            raise self._error("it is a shallow clone; give its path, or the URL of all its history")
        if head := self._commit(self.refs.get("HEAD", "")):
            self._inside("update-ref", _DEFAULT, head)

    def _commit(self, start: str) -> str:
        found = ask(self.path, "rev-parse", "--verify", "--quiet", f"{start}^{{commit}}")
        return found.stdout.decode().strip()

    def _inside(self, *arguments: str) -> None:
        self._git(f"--git-dir={self.path}", *arguments)

    def _git(self, *arguments: str | Path) -> str:
        if not shutil.which("git"):
            raise self._error("cloning needs the `git` program; install it")
        own = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(_FOR_THE_NETWORK)
        }
        done = subprocess.run(
            ["git", *arguments],
            env=_STALLED | own | _UNATTENDED,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        if done.returncode:
            said = urls.scrubbed(done.stderr.decode(errors="replace"), self._source.location)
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


class Downloads:
    def __init__(self, folder: Path, projects: Sequence[Project]) -> None:
        self.warnings: dict[str, list[str]] = defaultdict(list)  # by project
        self._folder, self._projects = folder, projects
        sites = {_site(source) for project in projects for source in _trackers(project)}
        self._limits = {site: RateLimit() for site in sites}
        self._copying = threading.Lock()
        self._kept: dict[tuple[object, bool], tuple[Path, list[str]]] = {}

    def start(
        self, ready: Callable[[Project], object], failed: Callable[[Project, Exception], object]
    ) -> None:
        """Hand each project to `ready` as soon as it has its snapshots, from any thread."""
        lanes: dict[str | None, list[Project]] = defaultdict(list)
        for project in self._projects:
            lanes[next(map(_site, _trackers(project)), None)].append(project)

        def follow(lane: list[Project]) -> None:
            for project in lane:
                try:
                    with unwatched():
                        sources = tuple(self._settled(s, project) for s in project.sources)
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

    def _settled(self, source: Source, project: Project) -> Source:
        if source.kind != "tracker":
            return source
        limit, offline = self._limits[_site(source)], project.options.get("offline", False)
        key = parse_address(source.place), offline
        with limit.turn:
            _check_running(limit)
            if key not in self._kept:  # one tracker often serves several projects
                snapshot = snapshot_of(source.place, offline=offline, limit=limit)
                lacking = (read_header(snapshot) or {}).get("lacking", [])
                with self._copying:
                    _check_running(limit)
                    self._kept[key] = self._keep(snapshot), lacking
        copy, lacking = self._kept[key]
        if lacking:
            self.warnings[project.name] += [f"{key[0]} lacks some {', '.join(lacking)}"]
        return replace(source, location=str(copy))

    def _keep(self, snapshot: Path) -> Path:
        """A copy that is named by its content, as the next sync replaces the snapshot itself."""
        with snapshot.open("rb") as original:
            digest = hashlib.file_digest(original, "sha256").hexdigest()[:16]
            name = snapshot.parent.name.rpartition("-")[0]
            if not (copy := self._folder / f"{name}-{digest}.jsonl.gz").exists():
                self._folder.mkdir(0o700, exist_ok=True)  # as private as the snapshots are
                original.seek(0)
                remove_drafts(copy)
                with writing(copy) as file, gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
                    shutil.copyfileobj(original, packed)
        return copy.absolute()


def _check_running(limit: RateLimit) -> None:
    if limit.stopped.is_set():
        raise InputError("the batch was stopped")


def _trackers(project: Project) -> list[Source]:
    return [source for source in project.sources if source.kind == "tracker"]


def _site(source: Source) -> str:
    return parse_address(source.place).site.origin
