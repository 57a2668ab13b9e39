"""A real review server, and the requests that its page would send."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.synthetic import EXAMPLE, write_files
from tracemend.api.review import make_input_reader
from tracemend.core.options import LinkSettings, Representation
from tracemend.models.registry import load_model
from tracemend.reviewing.server import listen, serve
from tracemend.reviewing.session import ReviewSession, open_session

ISSUES = {"issues": EXAMPLE / "issues.jsonl", "commits": EXAMPLE / "commits.jsonl"}
REQUIREMENTS = {"sources": EXAMPLE / "requirements.md", "targets": EXAMPLE / "src"}
DECISIONS = Path(".tracemend/decisions.jsonl")


@dataclass
class Served:
    address: str
    client: httpx.Client
    session: ReviewSession

    def __call__(self, endpoint, **fields):
        response = self.client.post(f"/api/{endpoint}", content=json.dumps(fields))
        assert response.status_code == 200, response.text
        return response.json()

    def refusal(self, endpoint, status=400, **fields):
        response = self.client.post(f"/api/{endpoint}", content=json.dumps(fields))
        assert response.status_code == status
        return response.json()["error"]

    def pair(self, source, target, **view):
        return self("card", id=source, pinned=[target], **view)["pairs"][0]

    def decide(self, verdict, source, target, **fields):
        """Decide on a pair as it is now, and return the records for an undo."""
        decided = self.pair(source, target, **fields)["decided"]
        return self("decide", verdict=verdict, pairs=[[source, target]], decided=decided, **fields)

    def ids(self, **query):
        return [row["id"] for row in self("queue", **query)["rows"]]

    def statuses(self, identifier, **view):
        """Of an artifact's pairs that are more than candidates."""
        pairs = self("card", id=identifier, **view)["pairs"]
        return {pair["id"]: pair["status"] for pair in pairs}


def client_for(address):
    base, _, secret = address.partition("#")
    headers = {"authorization": f"Bearer {secret}"}
    return httpx.Client(base_url=base, headers=headers, trust_env=False, timeout=60)


@contextmanager
def served(model="evidence", **inputs):
    make_model = load_model(model, Representation(), 0)
    with (
        listen(0) as listener,
        open_session(make_input_reader(inputs), make_model, LinkSettings(), "dev-a") as session,
        serve(session, listener) as address,
        client_for(address) as client,
    ):
        yield Served(address, client, session)


def write_levels():
    """Write a config in which the example's requirements need both code and tests."""
    write_files("tests", {"test_reset.py": "def test_password_reset_link(): ...\n"})
    Path("tracemend.toml").write_text(
        f"[levels]\nneeds = '{EXAMPLE / 'requirements.md'}'\ncode = '{EXAMPLE / 'src'}'\n"
        "tests = 'tests'\n"
        "[[relations]]\nsource = 'needs'\ntarget = 'code'\n"
        "[[relations]]\nsource = 'needs'\ntarget = 'tests'\n"
    )


def stored():
    """Each line of the decisions file as its verdict and its ids."""
    lines = map(json.loads, DECISIONS.read_text().splitlines()) if DECISIONS.exists() else []
    return [
        (line["verdict"], *(line[side]["id"] for side in ("source", "target") if side in line))
        for line in lines
    ]
