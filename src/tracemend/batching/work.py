"""One project, in a worker: see whether it has changed, fetch it, and link it."""

import socket
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from tracemend.batching.clones import Clone
from tracemend.batching.jobs import LINKS, SAMPLE, Job
from tracemend.batching.projects import Project
from tracemend.batching.sampling import IS_ELIGIBLE, shortlist
from tracemend.batching.states import key_of, state_of
from tracemend.core.errors import InputError
from tracemend.linking.pipeline import find_links
from tracemend.linking.ranking import COLUMNS
from tracemend.models.catalogue import find_model
from tracemend.read.inputs import read_inputs
from tracemend.write.tables import write_table


def work(job: Job, folder: Path) -> dict[str, Any] | None:
    """Write the project's files into the folder and return its record. None if it is done."""
    project, started = job.project, time.monotonic()
    _check_present(job)
    offline = project.options.get("offline", False)
    clones = {s: Clone(s, offline=offline) for s in project.sources if s.kind == "url"}
    # Taken before the reading, so that a change in between is redone and not missed.
    states = {source: state_of(source, project, clones) for source in project.sources}
    if (key := key_of(project, map(states.__getitem__, project.sources))) == job.done:
        return None
    with ExitStack() as held:
        # In one order, so that no two projects wait for each other's lock.
        for source, clone in sorted(clones.items(), key=lambda item: item[1].path):
            revision = held.enter_context(clone.checked_out())
            states[source] = replace(states[source], revision=revision)
        local = [replace(s, location=str(clones[s].path)) if s in clones else s for s in states]
        counts = _link(replace(project, sources=tuple(local)), folder)
    inputs = [
        {"option": source.option, "name": source.name, "place": source.place}
        | {"revision": state.revision, "sha256": state.sha256}
        | {"snapshot": Path(source.location).name if source.kind == "tracker" else None}
        for source, state in states.items()
    ]
    return counts | {
        "key": key,
        "inputs": inputs,
        "version": version("tracemend"),
        "finished": datetime.now(UTC).isoformat(),
        "seconds": round(time.monotonic() - started, 2),
    }


def _check_present(job: Job) -> None:
    if source := job.project.absent():
        raise InputError(
            f"{source.location}: the worker on {socket.gethostname()} has no such path; put it on "
            "a disk that all workers share, or give a URL or a tracker's address"
            if job.on_cluster
            else f"{source.location}: no such file or folder; correct the key {source.option!r}"
        )


def _link(project: Project, folder: Path) -> dict[str, Any]:
    """The steps of `link`, less those that look at the working directory."""
    settings = project.settings()
    bind = find_model(project.model(), project.representation(), settings.seed)
    reading = replace(read_inputs(project.inputs()), decisions=project.path("decisions"))
    outcome, eligible = find_links(reading, bind, settings), [COLUMNS.to_frame()]

    def blocks() -> Iterator[pl.DataFrame]:
        yield COLUMNS.to_frame()
        for block in outcome.blocks():
            eligible.append(block.filter(IS_ELIGIBLE))
            yield block

    write_table(blocks(), folder / LINKS)
    rows = pl.concat(eligible)
    write_table([shortlist(project.name, rows, reading, settings.seed)], folder / SAMPLE)
    statuses = Counter(rows["status"])
    counts = {"sources": len(outcome.problem.sources), "targets": len(reading.targets)}
    return counts | {status: statuses[status] for status in ("declared", "suggested")}
