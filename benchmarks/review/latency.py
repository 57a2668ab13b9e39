"""How long a person waits, asked over HTTP of `tracemend review` in a process of its own."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np

from benchmarks.clones import find_clone
from benchmarks.history.projects import load_history

DECISIONS = 50  # in each phase
IN_BULK = 5000
PACE = 0.2  # seconds between two decisions, which is faster than anybody reads


class Page:
    """It asks what the page asks."""

    def __init__(self, client: httpx.Client) -> None:
        self._client, self._seen = client, list[str]()

    def ask(self, question: str, **fields: object) -> Any:
        return self._client.post(f"/api/{question}", json=fields).raise_for_status().json()

    def phase(self, name: str, verdicts: tuple[str, ...]) -> None:
        stored, shown = [], []
        source, target = self._open(self._next())
        for number in range(DECISIONS):
            upcoming = self._next()
            time.sleep(PACE)
            verdict, start = verdicts[number % len(verdicts)], time.perf_counter()
            if verdict == "waive":
                self.ask("waive", id=source, reason="benchmark")
            else:
                self.ask("decide", verdict=verdict, pairs=[[source, target]])
            stored.append(time.perf_counter() - start)
            self.ask("card", id=source, count=10)
            source, target = self._open(upcoming)
            shown.append(time.perf_counter() - start)
        times = [np.percentile(each, [50, 95, 100]) * 1000 for each in (stored, shown)]
        print(f"| {name} | {' | '.join(f'{ms:.0f}' for ms in np.concatenate(times))} |", flush=True)

    def _next(self) -> str:
        self._seen.append(self.ask("queue", seen=self._seen)["rows"][len(self._seen)]["id"])
        return self._seen[-1]

    def _open(self, source: str) -> tuple[str, str]:
        target = self.ask("card", id=source, count=10)["pairs"][0]["id"]
        self.ask("comparison", id=source, partner=target)
        return source, target


def report(clones: Path, held_out: Path) -> None:
    with _page(clones, held_out) as page:
        first = page.ask("queue", side="target")["rows"][0]["id"]
        page.ask("diagnosis", side="target", id=first)  # the last of the work that starting leaves
        print("\n| ms | stored: median | 95% | worst | next pair shown: median | 95% | worst |")
        print("|---" * 7 + "|")
        page.phase("At rest", ("waive",))  # a waiver sets off no re-ranking
        page.phase("While re-ranking", ("accept", "reject"))
        weakest = page.ask("above", least=0.0001, show="all")["pairs"][:IN_BULK]
        page.ask("decide", verdict="reject", pairs=weakest)
        page.phase(f"The same, with {len(weakest):,} more in the file", ("accept", "reject"))


@contextmanager
def _page(clones: Path, held_out: Path) -> Iterator[Page]:
    issues = load_history("activemq", clones).issues.table
    with TemporaryDirectory() as folder:
        columns = ("id", "title", "body", "created", "closed", "author", "assignee", "resolution")
        issues.select(columns).write_ndjson(Path(folder, "issues.jsonl"))
        command = [
            *(sys.executable, "-m", "tracemend", "review", "--no-browser", "--by=benchmark"),
            *("--issues=issues.jsonl", "--decisions=decisions.jsonl"),
            f"--commits={find_clone(clones, 'apache/activemq').resolve()}",
            f"--model={(held_out / 'without-activemq').resolve()}",
        ]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
            try:
                said = next(line for line in server.stderr or () if line.startswith("Review at"))
                address, secret = said.split()[-1].split("#")
                headers = {"authorization": f"Bearer {secret}"}
                with httpx.Client(
                    base_url=address, headers=headers, timeout=None, trust_env=False
                ) as client:
                    yield Page(client)
            finally:
                server.terminate()
