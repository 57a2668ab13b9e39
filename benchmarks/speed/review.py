"""Time how long a person waits for `tracemend review`, over HTTP and in a process of its own."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.speed import baselines
from benchmarks.speed.runner import TRACEMEND, ProjectTimer, Times, format_row
from benchmarks.speed.scenarios import BASELINES, warm_cache
from benchmarks.timing import Cost, best_of, time_call

DECISIONS = 15  # in each phase
IN_BULK = 5000
PAUSE = 0.2  # seconds between two decisions, which is faster than anybody reads


class ReviewClient:
    """Sends the requests that the page sends."""

    def __init__(self, client: httpx.Client) -> None:
        self._client, self._seen = client, list[str]()

    def post(self, route: str, **fields: object) -> Any:
        return self._client.post(f"/api/{route}", json=fields).raise_for_status().json()

    def load(self) -> None:
        self._client.get("/").raise_for_status()

    def decide(self, verdicts: tuple[str, ...]) -> Iterator[tuple[float, float]]:
        """For each decision the seconds until it is stored, and until the next pair is there."""
        card, pair = self.open(self.next())
        for number in range(DECISIONS):
            upcoming = self.next()
            time.sleep(PAUSE)
            verdict, start = verdicts[number % len(verdicts)], time.perf_counter()
            if verdict == "waive":
                self.post("waive", id=card["id"], reason="benchmark", decided=card["decided"])
            else:
                ends = [card["id"], pair["id"]]
                self.post("decide", verdict=verdict, pairs=[ends], decided=pair["decided"])
            stored = time.perf_counter() - start
            self.post("card", id=card["id"], count=10)
            card, pair = self.open(upcoming)
            yield stored, time.perf_counter() - start

    def next(self) -> str:
        """Return the next of all sources, as a small project has too few in its usual queue."""
        rows = self.post("queue", seen=self._seen, show="all")["rows"]
        self._seen.append(rows[len(self._seen)]["id"])
        return self._seen[-1]

    def open(self, source: str) -> tuple[Any, Any]:
        """Return a source's card, and the first of its pairs."""
        card = self.post("card", id=source, count=10)
        self.post("comparison", id=source, partner=card["pairs"][0]["id"])
        return card, card["pairs"][0]


def time_review(timer: ProjectTimer) -> Iterator[str]:
    """Yield rows of median waits. A waiver sets off no re-ranking, and the other decisions do."""
    warm_cache(timer.project)
    tfidf, start = timer.baseline_times(baselines.tfidf), time.perf_counter()
    with _serve_review() as page:
        page.open(page.next())
        first = Times(Cost(time.perf_counter() - start))
        yield format_row(
            "review, the first pair", str(timer), first, BASELINES[baselines.tfidf], tfidf
        )
        source = page.next()
        while not page.post("card", id=source)["diagnosis"]:  # the last work that starting leaves
            time.sleep(PAUSE)
        request = best_of(lambda: time_call(page.load)).seconds
        floors = {
            "stored": (
                "a request and an fsync",
                request + best_of(lambda: time_call(_sync)).seconds,
            ),
            "next pair": ("four requests", 4 * request),
        }

        def phase(name: str, *verdicts: str) -> Iterator[str]:
            medians = np.median(list(page.decide(verdicts)), axis=0)
            for (wait, (floor, least)), seconds in zip(floors.items(), medians, strict=True):
                ours, theirs = Times(Cost(seconds)), Times(Cost(least))
                yield format_row(f"review, {wait}, {name}", str(timer), ours, floor, theirs)

        yield from phase("at rest", "waive")
        yield from phase("while re-ranking", "accept", "reject")
        weakest = page.post("above", least=0.0001, show="all")["pairs"][-IN_BULK:]
        if len(weakest) == IN_BULK:
            page.post("decide", verdict="reject", pairs=weakest)
            yield from phase(f"after {IN_BULK:,} decisions", "accept", "reject")


def _sync() -> None:
    with Path("synced").open("ab", buffering=0) as file:
        file.write(b"\n")
        os.fsync(file.fileno())


@contextmanager
def _serve_review() -> Iterator[ReviewClient]:
    command = [*TRACEMEND, "review", "--no-browser", "--by=benchmark", "--decisions=page.jsonl"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            line = next(line for line in server.stderr or () if line.startswith("Review at"))
            address, secret = line.split()[-1].split("#")
            headers = {"authorization": f"Bearer {secret}"}
            with httpx.Client(
                base_url=address, headers=headers, timeout=None, trust_env=False
            ) as client:
                yield ReviewClient(client)
        finally:
            server.terminate()
