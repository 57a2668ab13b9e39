"""What release 0.3.0 stored opens, whole, in this release.

That release wrote every file in `format1`, from the small project there. Beside each model is a
CSV file of the scores that it gave. Never write these files again: add a folder for a new format.
"""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tracemend
from tests.readers.remote import servers
from tracemend.decisions.store import DecisionStore
from tracemend.readers.remote.sync import sync_snapshot

STORED = Path(__file__).with_name("format1")
TRACKER = "github:http://127.0.0.1:37393/acme/shop"  # Its snapshot is only read offline.
HISTORY = {"issues": "issues.jsonl", "commits": "commits.jsonl"}
DOCUMENTS = {"sources": "requirements.md", "targets": "src"}


@pytest.fixture(autouse=True)
def project(tmp_path):
    shutil.copytree(STORED / "project", tmp_path, dirs_exist_ok=True)
    shutil.copy(STORED / "decisions.jsonl", "stored.jsonl")
    shutil.copytree(STORED / "trackers", tmp_path / ".data" / "trackers")


@pytest.mark.parametrize("model", sorted(STORED.glob("*.safetensors")), ids=lambda path: path.stem)
def test_a_saved_model_gives_the_scores_that_it_gave(model, monkeypatch):
    if model.stem in ("tbert", "btlink"):  # Their scores are from a processor without bf16.
        pytest.importorskip("torch", reason="needs the extra deep")
        monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: False)
    inputs = HISTORY if model.stem == "evidence-history" else DOCUMENTS
    rows = tracemend.link(model=model, top="all", **inputs).table
    scores = rows.select("source", "target", "score").sort("source", "target")
    assert_frame_equal(scores, pl.read_csv(model.with_suffix(".csv")), abs_tol=1e-3)


def test_every_field_of_every_decision_is_read():
    decisions = DecisionStore(Path("stored.jsonl")).read()
    lines = Path("stored.jsonl").read_bytes().splitlines()
    assert [json.loads(decision.to_json_line()) for decision in decisions] == list(
        map(json.loads, lines)
    )


def test_decisions_on_commits_keep_their_effect():
    rows = tracemend.link(decisions="stored.jsonl", top="all", **HISTORY).table
    status = {(row["source"], row["target"][:7]): row["status"] for row in rows.to_dicts()}
    assert status["SHOP-2", "97f4a10"] == "accepted"
    assert ("SHOP-1", "58028bc") not in status  # declared, and then rejected
    assert status["SHOP-3", "996fc49"] == "suggested"  # accepted, and then withdrawn
    assert "größer" in rows.filter(status="accepted")["reasons"].item()
    waived = tracemend.check(decisions="stored.jsonl", **HISTORY).artifacts.filter(state="waived")
    assert waived["id"].str.head(7).to_list() == ["e4afe78"]


def test_decisions_on_documents_keep_their_effect_until_an_end_changes():
    def statuses():
        rows = tracemend.link(decisions="stored.jsonl", top="all", **DOCUMENTS).table
        return {(row["source"], row["target"]): row["status"] for row in rows.to_dicts()}

    assert statuses()["REQ-1", "cart.py"] == "accepted"
    assert ("REQ-2", "log.py") not in statuses()
    audit = tracemend.check(decisions="stored.jsonl", **DOCUMENTS)
    assert "log.py" in audit.artifacts.filter(state="waived")["id"]
    with Path("src/cart.py").open("a") as file:
        file.write("LIMIT = 3\n")
    assert statuses()["REQ-1", "cart.py"] == "suspect"


def test_a_waiver_between_levels_keeps_its_relation():
    shutil.copy("levels.toml", "tracemend.toml")
    waived = tracemend.check(decisions="stored.jsonl").artifacts.filter(
        state="waived", id="requirements:REQ-6"
    )
    assert waived["between"].to_list() == ["requirements → code"]


@pytest.mark.parametrize("place", [TRACKER, next(STORED.glob("trackers/*/snapshot.jsonl"))])
def test_a_snapshot_is_read_by_its_address_and_as_a_file(place):
    first, second, pull = tracemend.inspect(issues=place, offline=True).artifacts.to_dicts()
    assert (first["id"], first["title"]) == ("1", "Search ignores accents")
    assert (first["body"], first["comments"]) == ("Café finds nothing.", ["Also with ü."])
    assert (first["status"], first["commits"]) == ("closed", [servers.sha(7)])
    assert first["closed"].isoformat() == "2024-01-01T01:30:00+00:00"
    assert (second["status"], second["author"]) == ("open", "reporter")
    assert (pull["kind"], pull["branch"]) == ("pull-request", "change-3")
    assert (pull["commits"], pull["approvers"]) == ([servers.sha(9), servers.sha(8)], ["dev-b"])


def test_a_later_sync_builds_on_the_stored_downloads(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    server = servers.GitHub()
    server.issue("Search ignores accents")
    try:
        snapshot = sync_snapshot(server.address, offline=False)
        shutil.copy(next(STORED.glob("trackers/*/downloads.sqlite")), snapshot.parent)
        snapshot.unlink()
        server.issues.clear()  # Nothing is new, so all that is written comes from the stored pages.
        lines = sync_snapshot(server.address, offline=False).read_bytes().splitlines()
    finally:
        server.close()
    stored = next(STORED.glob("trackers/*/snapshot.jsonl")).read_bytes().splitlines()
    assert list(map(json.loads, lines[1:])) == list(map(json.loads, stored[1:]))
