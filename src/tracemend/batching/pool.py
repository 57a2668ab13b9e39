"""Run the projects of a batch in worker processes, on this machine or on a Dask cluster."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, Protocol

from tracemend.batching.manifest import BatchProject
from tracemend.core.errors import InputError, import_optional, quoted
from tracemend.core.progress import print_notice

LINKS_FILE, SAMPLE_FILE = "links.parquet", "sample.parquet"

_THREAD_VARIABLES = ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS")
_MIN_TASKS = 16  # an adaptive cluster grows only if it sees work waiting


@dataclass(frozen=True)
class ProjectJob:
    """A request to a worker to link one project."""

    project: BatchProject
    stored_key: str | None  # the key of an earlier run's result, if there is one
    on_cluster: bool = False


@dataclass(frozen=True)
class WorkerReply:
    """A worker's reply. With neither an error nor a record, the stored result is still valid."""

    error: str | None = None
    record: dict[str, Any] | None = None  # its `key`, and its row of the status table
    files: dict[str, bytes] = field(default_factory=dict)


class WorkerDiedError(Exception):
    """The worker died without replying."""


class Executor(Protocol):
    """A pool of workers that run jobs, on this machine or on others."""

    size: int  # how many threads may call `run` at once

    def run(self, job: ProjectJob) -> WorkerReply:
        """Run a job and wait for it. Raise `WorkerDiedError` if its worker dies."""

    def close(self) -> None:
        """Stop the workers, which ends the calls of `run` that are waiting."""


class _WorkerProcess:
    """A child process that runs one project at a time, so that its death affects no other.

    It is a new program and not a fork, as libraries read their number of threads when they load.
    """

    def __init__(self, threads: int) -> None:
        environment = os.environ | dict.fromkeys(_THREAD_VARIABLES, str(threads))
        environment |= {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
        self._resources = ExitStack()
        # A killed worker cannot clean up, so its temp files go in a folder that we remove.
        temp_folder = TemporaryDirectory(prefix="tracemend-", ignore_cleanup_errors=True)
        environment["TMPDIR"] = self._resources.enter_context(temp_folder)
        self._stderr = self._resources.enter_context(TemporaryFile())  # noqa: SIM115
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "tracemend.batching.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=environment,
            start_new_session=True,  # with no terminal, ssh cannot ask for a password
        )
        self._resources.enter_context(self._child)

    def run(self, job: ProjectJob) -> WorkerReply:
        requests, replies = self._child.stdin, self._child.stdout
        assert requests is not None
        assert replies is not None
        with TemporaryDirectory(prefix="tracemend-") as folder:
            try:
                requests.write(json.dumps({"job": asdict(job), "folder": folder}).encode() + b"\n")
                requests.flush()
                reply = json.loads(replies.readline())
            except (OSError, ValueError):
                raise WorkerDiedError(self._cause_of_death()) from None
            files = Path(folder).iterdir() if reply.get("record") else ()
            return WorkerReply(**reply, files={file.name: file.read_bytes() for file in files})

    def stop(self) -> None:
        """Make the process exit, by closing its input. Any thread may call this."""
        assert self._child.stdin is not None
        with suppress(OSError):
            self._child.stdin.close()

    def close(self) -> None:
        self.stop()
        self._resources.close()

    def _cause_of_death(self) -> str:
        self.stop()
        code = self._child.wait()
        if sys.platform != "win32":
            with suppress(OSError):  # any git process that it left would keep writing to a clone
                os.killpg(self._child.pid, signal.SIGTERM)
        if code == -9:
            return "signal 9, as when memory runs out"
        if code < 0:
            return f"signal {-code}"
        self._stderr.seek(0)
        last = self._stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        return last or f"exit {code}"


class LocalExecutor:
    """Runs jobs in local processes, and reuses them, as a start takes longer than a small job."""

    def __init__(self, size: int, cores: int) -> None:
        self.size, self._threads = size, max(cores // size, 1)
        self._idle: list[_WorkerProcess] = []
        self._busy: set[_WorkerProcess] = set()
        self._lock, self._is_closed = threading.Lock(), False

    def run(self, job: ProjectJob) -> WorkerReply:
        with self._lock:
            if self._is_closed:
                raise WorkerDiedError("the batch was stopped")
            process = self._idle.pop() if self._idle else _WorkerProcess(self._threads)
            self._busy.add(process)
        reply = None
        try:
            reply = process.run(job)
            return reply
        finally:
            with self._lock:
                self._busy.remove(process)
                if reply is None or self._is_closed:
                    process.close()
                else:
                    self._idle.append(process)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for process in (*self._busy, *self._idle):
                process.stop()
            while self._idle:
                self._idle.pop().close()


class DaskExecutor:
    """Runs jobs on an existing Dask cluster."""

    def __init__(self, scheduler: str, size: int | None) -> None:
        self._dask, self._version = import_optional("distributed"), version("tracemend")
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
                print_notice("The cluster has no worker yet; waiting for one.")
        except BaseException:
            self.close()
            raise
        self.size = size or max(2 * threads, _MIN_TASKS)

    def run(self, job: ProjectJob) -> WorkerReply:
        trackers = (source for source in job.project.sources if source.kind == "tracker")
        snapshots = {source.location: Path(source.location).read_bytes() for source in trackers}
        # Wrapped, so that Dask neither looks into the job nor shows it: a URL may hold a password.
        task, key = _DaskTask(job, snapshots, self._version), f"tracemend-{secrets.token_hex(8)}"
        try:
            reply: WorkerReply = self._client.submit(task, key=key).result()
        except self._dask.KilledWorker:
            raise WorkerDiedError("the Dask workers that took it were killed") from None
        except (CancelledError, OSError, RuntimeError) as error:
            raise WorkerDiedError(f"the cluster gave it up: {error}") from None
        return reply

    def close(self) -> None:
        self._client.close()

    def _check_workers(self) -> None:
        found = self._client.run(version, "tracemend", on_error="return")
        for worker, theirs in sorted(found.items()):
            if theirs != self._version:
                raise InputError(_format_mismatch(worker, theirs, self._version))


class _DaskTask:
    """Runs a job on a Dask worker, in the same kind of child process as a local batch uses.

    So a project that crashes does not kill the Dask worker, whose settings cannot change a result.
    """

    def __init__(self, job: ProjectJob, snapshots: dict[str, bytes], version: str) -> None:
        self._job, self._snapshots, self._version = job, snapshots, version

    def __call__(self) -> WorkerReply:
        if (own := version("tracemend")) != self._version:  # it joined after the start
            return WorkerReply(
                error=_format_mismatch(f"on {socket.gethostname()}", own, self._version)
            )
        project = self._job.project
        with (
            TemporaryDirectory(prefix="tracemend-") as folder,
            closing(_WorkerProcess(1)) as process,
        ):
            copies = {path: Path(folder, Path(path).name) for path in self._snapshots}
            for path, copy in copies.items():
                copy.write_bytes(self._snapshots[path])
            sources = tuple(
                replace(source, location=str(copies.get(source.location, source.location)))
                for source in project.sources
            )
            project = replace(project, sources=sources)
            return process.run(replace(self._job, project=project, on_cluster=True))


def _format_mismatch(worker: str, theirs: object, ours: str) -> str:
    has = f"tracemend {theirs}" if isinstance(theirs, str) else "no tracemend"
    return f"the worker {worker} has {has}; install {ours} there, as here, and restart it"
