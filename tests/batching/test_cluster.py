"""A real scheduler and real workers, each a process with a disk area of its own."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import tracemend
from tests.batching.projects import TOPICS, batch, repository, rows, running, status, statuses
from tests.readers.remote.servers import TOKEN
from tests.synthetic import write_files

distributed = pytest.importorskip("distributed")

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder):
        self.file, self.processes = str(folder / "scheduler.json"), []

    def start(self, role, *options, **variables):
        home = Path(self.file).with_name(f"{role}-{len(self.processes)}")
        home.mkdir()
        own = dict.fromkeys(("TRACEMEND_DATA", "TRACEMEND_CACHE", "TMPDIR"), str(home))
        program = [sys.executable, "-m", f"distributed.cli.dask_{role}"]
        process = subprocess.Popen(
            [*program, "--scheduler-file", self.file, *LOOPBACK, *options],
            cwd=home,
            env=os.environ | own | variables,
            stderr=subprocess.DEVNULL,
        )
        self.processes.append(process)
        return process

    def add_worker(self, **variables):
        return self.start("worker", "--nthreads", "1", "--no-nanny", **variables)

    def wait_for(self, workers):
        with distributed.Client(scheduler_file=self.file, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=60)
            return client.scheduler.address


@pytest.fixture
def cluster(tmp_path):
    made = Cluster(tmp_path)
    made.start("scheduler", "--port", "0")
    yield made
    for process in made.processes:
        process.kill()
        process.wait()


def test_two_workers_of_which_one_is_killed_midway(cluster, host, github, sign_in):
    alive = [cluster.add_worker(), cluster.add_worker()]
    sign_in(github)  # too late for the workers to have the token
    repos = {name: repository(name) for name in ("first", "second", "third")}
    urls = [host.publish(repo) for repo in repos.values()]
    for topic in TOPICS:
        github.issue(topic)

    def kill_its_worker(request):
        if len(alive) == 2 and request.path.startswith("/acme/second/objects/"):
            [worker] = [worker for worker in alive if _is_cloning(worker.pid, urls[1])]
            alive.remove(worker)
            worker.kill()
            return "drop"
        return None

    host.before, address = kill_its_worker, cluster.wait_for(2)
    toml = f'issues = "{github.address}"\nprojects = {[*urls, "absent"]}'
    result = batch(toml, scheduler=address, workers=None)
    assert len(alive) == 1
    assert list(statuses(result).values()) == ["done", "done", "done", "failed"]
    assert "has no such path; put it on a disk" in status(result, "absent")["error"]
    assert {request.headers["authorization"] for request in github.requests} == {f"Bearer {TOKEN}"}
    assert not Path(".data/clones").exists()
    for name, url in zip(repos, urls, strict=True):
        repos[name].git("clone", url, Path(name).resolve())
        expected = tracemend.link(issues=github.address, commits=name, offline=True).table
        assert rows(result, f"acme/{name}").equals(expected)
    assert list(statuses(batch(toml)).values())[:3] == ["skipped"] * 3

    metadata = "Metadata-Version: 2.1\nName: tracemend\nVersion: 0.0.1\n"
    write_files("old", {"tracemend-0.0.1.dist-info/METADATA": metadata})
    cluster.add_worker(PYTHONPATH=str(Path("old").resolve()))
    cluster.wait_for(2)
    with pytest.raises(tracemend.InputError, match=r"worker tcp://.* has tracemend 0\.0\.1"):
        batch(toml, scheduler=cluster.file)


def test_without_the_extra_one_line_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(tracemend.InputError, match="the extra 'cluster'"):
        batch('issues = "i.csv"\nprojects = ["repo"]', scheduler="scheduler.json")


def _is_cloning(pid, url):
    return running(url, psutil.Process(pid).children(recursive=True))
