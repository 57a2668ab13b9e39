"""A real review server, and the requests that its page would send."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.synthetic import EXAMPLE
from tracemend.api.inputs import InputLoader
from tracemend.audit.policy import Policy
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

    def refusal(self, endpoint, **fields):
        response = self.client.post(f"/api/{endpoint}", content=json.dumps(fields))
        assert response.status_code == 400
        return response.json()["error"]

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
    loader = InputLoader(inputs)
    loaded_inputs = loader.load_all(None, both_sides=True)
    rules = Policy.from_config(loader.config).rules
    make_model = load_model(model, Representation(), 0)
    with (
        listen(0) as listener,
        open_session(loaded_inputs, make_model, LinkSettings(), "dev-a", rules) as session,
        serve(session, listener) as address,
        client_for(address) as client,
    ):
        yield Served(address, client, session)


def stored():
    """Each line of the decisions file as its verdict and its ids."""
    lines = map(json.loads, DECISIONS.read_text().splitlines()) if DECISIONS.exists() else []
    return [
        (line["verdict"], *(line[side]["id"] for side in ("source", "target") if side in line))
        for line in lines
    ]
