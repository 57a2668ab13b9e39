"""Trackers' snapshots for a whole batch.

Only the batch's own process talks to trackers, and to each site for one project at a time. So all
workers share one rate limit, none of them needs a token, and none stands idle through a wait.
"""

import gzip
import hashlib
import shutil
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from tracemend.batching.projects import Project, Source
from tracemend.core.errors import InputError
from tracemend.core.files import remove_drafts
from tracemend.core.progress import unwatched
from tracemend.read.services.addresses import parse_address
from tracemend.read.services.rate_limit import RateLimit
from tracemend.read.services.snapshots import read_header
from tracemend.read.services.sync import snapshot_of
from tracemend.write.tables import writing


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
