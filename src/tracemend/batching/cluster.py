"""Workers on an existing Dask cluster.

A task starts the same process as a local batch does, so a project that crashes it does not take
the Dask worker down, and the worker's own settings have no say in a result.
"""

import secrets
import socket
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from tracemend.batching.jobs import Job, LostError, Reply
from tracemend.batching.processes import Process
from tracemend.core.errors import InputError, quoted
from tracemend.core.extras import optional
from tracemend.core.notices import notice

_FEWEST_TASKS = 16  # a cluster that adapts grows only if it sees work waiting


class Cluster:
    def __init__(self, scheduler: str, size: int | None) -> None:
        self._dask, self._version = optional("distributed"), version("tracemend")
        where = "scheduler_file" if Path(scheduler).is_file() else "address"
        try:
            self._client = self._dask.Client(**{where: scheduler}, set_as_default=False)
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise InputError(
                f"--scheduler {quoted(scheduler)}: no Dask scheduler answers ({error}); give its "
                "address, as in tcp://HOST:8786, or its scheduler file"
            ) from None
        try:
            self._check_workers()
            if not (threads := sum(self._client.nthreads().values())):
                notice("The cluster has no worker yet; waiting for one.")
        except BaseException:
            self.close()
            raise
        self.size = size or max(2 * threads, _FEWEST_TASKS)

    def run(self, job: Job) -> Reply:
        trackers = (source for source in job.project.sources if source.kind == "tracker")
        snapshots = {source.location: Path(source.location).read_bytes() for source in trackers}
        # Wrapped, so that Dask neither looks into the job nor shows it: a URL may hold a password.
        task, key = _Task(job, snapshots, self._version), f"tracemend-{secrets.token_hex(8)}"
        try:
            reply: Reply = self._client.submit(task, key=key).result()
        except self._dask.KilledWorker:
            raise LostError("the Dask workers that took it were killed") from None
        except (CancelledError, OSError, RuntimeError) as error:
            raise LostError(f"the cluster gave it up: {error}") from None
        return reply

    def close(self) -> None:
        self._client.close()

    def _check_workers(self) -> None:
        found = self._client.run(version, "tracemend", on_error="return")
        for worker, theirs in sorted(found.items()):
            if theirs != self._version:
                raise InputError(_mismatch(worker, theirs, self._version))


class _Task:
    def __init__(self, job: Job, snapshots: dict[str, bytes], version: str) -> None:
        self._job, self._snapshots, self._version = job, snapshots, version

    def __call__(self) -> Reply:
        if (own := version("tracemend")) != self._version:  # it joined after the start
            return Reply(_mismatch(f"on {socket.gethostname()}", own, self._version))
        project = self._job.project
        with TemporaryDirectory(prefix="tracemend-") as folder, closing(Process(1)) as process:
            copies = {path: Path(folder, Path(path).name) for path in self._snapshots}
            for path, copy in copies.items():
                copy.write_bytes(self._snapshots[path])
            sources = tuple(
                replace(source, location=str(copies.get(source.location, source.location)))
                for source in project.sources
            )
            return process.run(Job(replace(project, sources=sources), self._job.done, True))


def _mismatch(worker: str, theirs: object, ours: str) -> str:
    has = f"tracemend {theirs}" if isinstance(theirs, str) else "no tracemend"
    return f"the worker {worker} has {has}; install {ours} there, as here, and restart it"
