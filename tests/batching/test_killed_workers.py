"""A request to the git server tells that a project is under way, and so when to strike."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

import tracemend
from tests.batching.projects import (
    assert_all_end,
    batch,
    issues,
    repository,
    status,
    statuses,
    workers_under,
)


def test_a_worker_that_dies_takes_only_its_own_project(host):
    urls = {name: host.publish(repository(name)) for name in ("once", "always", "never")}
    deaths = ["/acme/once/", *["/acme/always/"] * 2]
    gits, released = [], threading.Event()

    def kill(request):
        if (project := request.path.removesuffix("info/refs")) in deaths:
            deaths.remove(project)
            [worker] = workers_under()
            gits.extend(worker.children(recursive=True))
            worker.kill()
            released.wait(120)  # so that no git ends by itself
            return "drop"
        return None

    host.before = kill
    result = batch(f'issues = "{issues()}"\nprojects = {list(urls.values())}')
    assert statuses(result) == {"acme/once": "done", "acme/always": "failed", "acme/never": "done"}
    assert "died twice (signal 9" in status(result, "acme/always")["error"]
    assert not workers_under()
    assert gits
    assert_all_end(gits)
    released.set()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_batch_keeps_what_was_finished_and_leaves_no_process(host, stop):
    repository("first")
    url = host.publish(repository("second"))
    reached, released = threading.Event(), threading.Event()
    host.before = lambda request: reached.set() or (released.wait(60) and None)
    Path("projects.toml").write_text(f'issues = "{issues()}"\nprojects = ["repos/first", "{url}"]')
    command = [sys.executable, "-m", "tracemend", "batch", "projects.toml", "--workers", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert reached.wait(60)
        with pytest.raises(tracemend.InputError, match="another batch is writing"):
            tracemend.batch("projects.toml")
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        try:
            assert "Traceback" not in process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert family
    assert_all_end(family)
    released.set()
    assert statuses(tracemend.batch("projects.toml", workers=1)) == {
        "repos/first": "skipped",
        "acme/second": "done",
    }
