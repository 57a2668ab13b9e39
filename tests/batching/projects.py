"""Small projects, a git server for them, and ways to look at a batch."""

import base64
import time
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil
import pytest

import tracemend
from tests.readers.remote.servers import Reply, Server
from tests.repos import Repo
from tests.synthetic import write_jsonl

TOPICS = ["invoice totals rounding", "password reset mail", "stock warehouse count"]


def repository(name):
    """Its first commit cites issue 1. The others fix issues 2 and 3, and do not say so."""
    repo = Repo(Path("repos", name))
    for number, topic in enumerate(TOPICS):
        reference = ", fixes #1" if number == 0 else ""
        repo.commit(f"Mend {topic}{reference}", {f"{name}{number}.py": topic})
    return repo


def issues(path="issues.jsonl", topics=TOPICS):
    return write_jsonl(path, [{"id": n, "title": t} for n, t in enumerate(topics, 1)])


def batch(toml, **options):
    Path("projects.toml").write_text(toml)
    return tracemend.batch("projects.toml", **{"workers": 1} | options)


def rows(result, project):
    return result.links.filter(project=project).drop("project").collect()


def statuses(result):
    state = pl.when("skipped").then(pl.lit("skipped")).otherwise("status")
    return dict(result.status.select("project", state).rows())


def status(result, project):
    return result.status.filter(project=project).row(0, named=True)


def workers_under(pid=None):
    return running("tracemend.batching.worker", psutil.Process(pid).children())


def running(argument, processes):
    """Return the processes with this argument. One may end at any moment."""
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if argument in process.cmdline():
                found.append(process)
    return found


def assert_all_end(processes):
    """An orphan stays a zombie where nothing reaps it, as in a container."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            for _ in range(600):
                if process.status() == psutil.STATUS_ZOMBIE:
                    break
                time.sleep(0.05)
            else:
                pytest.fail(f"{process.cmdline()} goes on")


class GitHost(Server):
    """It serves repositories as plain files, which git can clone."""

    def __init__(self):
        super().__init__()
        self.repos, self.login = {}, None

    def publish(self, repo):
        repo.git("gc", "--quiet")
        repo.git("update-server-info")
        self.repos[repo.path.name] = repo.path / ".git"
        return f"{self.url}/acme/{repo.path.name}"

    def answer(self, request):
        expected = self.login and f"Basic {base64.b64encode(self.login.encode()).decode()}"
        if expected and request.headers.get("authorization") != expected:
            return Reply(b"", 401, {"WWW-Authenticate": 'Basic realm="git"'})
        name, _, rest = request.path.removeprefix("/acme/").partition("/")
        if name in self.repos and (file := self.repos[name] / rest).is_file():
            return Reply(file.read_bytes())
        return Reply(b"", 404)
