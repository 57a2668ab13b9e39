import shutil
import time
from pathlib import Path
from threading import Event

import pytest

import tracemend
from tests.reviewing.served import DECISIONS, REQUIREMENTS, served, stored
from tests.synthetic import EXAMPLE, pairs, with_status
from tracemend.reviewing.state import Guesses

PAIR = ["REQ-2", "accounts.py"]


def wait_until(holds):
    for _ in range(1200):
        if holds():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def test_undo_walks_back_through_each_step(shop):
    shop("decide", verdict="accept", pairs=[PAIR], reason="checked")
    shop("decide", verdict="reject", pairs=[PAIR])
    assert shop.statuses("REQ-2")["accounts.py"] == "rejected"
    assert shop("undo") == {"count": 1, "relation": 0, "ends": PAIR}
    (pair,) = (p for p in shop("card", id="REQ-2")["pairs"] if p["id"] == "accounts.py")
    assert pair["status"] == "accepted"
    assert pair["note"].endswith(": checked")
    shop("undo")
    assert shop.statuses("REQ-2")["accounts.py"] == "suggested"
    assert shop("undo") == {"count": 0}
    assert [line[0] for line in stored()] == ["accept", "reject", "accept", "withdraw"]


def test_undo_leaves_what_a_colleague_has_decided_since(shop):
    shop("decide", verdict="accept", pairs=[PAIR])
    tracemend.reject(*PAIR, by="dev-b", **REQUIREMENTS)
    assert "elsewhere" in shop.refusal("undo")
    assert shop.statuses("REQ-2")["accounts.py"] == "rejected"


def test_suspect_links_come_first_and_are_suspect_again_after_an_undo():
    shutil.copytree(EXAMPLE / "src", "src")
    inputs = REQUIREMENTS | {"targets": "src"}
    tracemend.accept("REQ-6", "log.py", by="dev-b", **inputs)
    Path("src/log.py").write_text("def log(): ...\n")
    with served(**inputs) as shop:
        assert shop.ids()[0] == "REQ-6"
        assert ["REQ-6", "log.py"] not in shop("above", least=0)["pairs"]
        shop("decide", verdict="accept", pairs=[["REQ-6", "log.py"]])
        assert shop.ids(show="suspect") == []
        shop("undo")
        assert shop.ids(show="suspect") == ["REQ-6"]


def test_a_waiver_ends_suggestions_on_both_sides(shop):
    shop("waive", side="target", id="accounts.py", reason="generated")
    assert "accounts.py" not in shop.statuses("REQ-2")
    assert PAIR not in shop("above", least=0)["pairs"]
    assert shop.ids(side="target", show="waived") == ["accounts.py"]
    shop("undo")
    assert shop.statuses("REQ-2")["accounts.py"] == "suggested"


def test_bulk_accepts_what_was_offered_but_for_what_was_decided_since(shop):
    offer = shop("above", least=0.2)["pairs"]
    assert PAIR in offer
    assert shop("above", least=0.2, search="password")["pairs"] == [PAIR]
    tracemend.reject(*PAIR, by="dev-b", **REQUIREMENTS)
    assert shop("bulk", pairs=offer, least=0.2)["count"] == len(offer) - 1 > 1
    accepted = with_status(tracemend.link(**REQUIREMENTS).table, "accepted")
    assert pairs(accepted) == set(map(tuple, offer)) - {tuple(PAIR)}
    assert accepted["reasons"].str.ends_with("in bulk, at a score from 0.2").all()
    shop("undo")
    assert shop.ids(show="decided") == ["REQ-2"]


def test_a_damaged_file_is_reported_and_left_alone_until_it_is_mended(shop):
    shop("decide", verdict="accept", pairs=[PAIR])
    whole = DECISIONS.read_bytes()
    DECISIONS.write_bytes(damaged := whole + b"<<<<<<< HEAD\n")
    for endpoint in ("status", "decide", "undo"):
        assert "line 2: a merge conflict" in shop.refusal(endpoint, pairs=[PAIR])
    assert DECISIONS.read_bytes() == damaged
    DECISIONS.write_bytes(whole)
    assert shop("undo")["count"] == 1


def test_the_scores_become_those_of_link_whoever_decides(shop):
    def scores():
        return {p["id"]: p["score"] for p in shop("card", id="REQ-2", count=99)["pairs"]}

    before = scores()
    tracemend.reject(*PAIR, by="dev-b", **REQUIREMENTS)
    shop("decide", verdict="accept", pairs=[["REQ-5", "payment.py"]])
    wait_until(lambda: not shop("status")["is_learning"])
    rows, after = tracemend.link(**REQUIREMENTS).table.filter(source="REQ-2"), scores()
    assert after != pytest.approx(before, abs=1e-5)
    assert [after[target] for target in rows["target"]] == pytest.approx(rows["score"], abs=1e-5)


def test_decisions_do_not_wait_for_the_model_and_outlive_its_failure(shop, monkeypatch):
    started, go_on = Event(), Event()

    def stuck(*_):
        started.set()
        go_on.wait(60)
        raise MemoryError("no memory")

    monkeypatch.setattr(Guesses, "from_task", stuck)
    shop("decide", verdict="accept", pairs=[PAIR])
    assert started.wait(60)
    shop("decide", verdict="reject", pairs=[PAIR])
    assert shop.statuses("REQ-2")["accounts.py"] == "rejected"
    go_on.set()
    wait_until(lambda: "no memory" in (shop("status")["error"] or ""))
    assert shop("undo")["count"] == 1


def test_a_similarity_says_what_it_is_and_learns_nothing():
    with served("bm25", **REQUIREMENTS) as shop:
        shop("decide", verdict="accept", pairs=[PAIR])
        assert not shop("project")["is_calibrated"]
        assert not shop("status")["is_learning"]
        assert "reset" in shop("comparison", id="REQ-2", partner="accounts.py")["words"]


def test_undo_brings_back_a_waiver_that_was_given_between_levels(shop):
    tracemend.waive("REQ-6", reason="bought in", by="dev-b", **REQUIREMENTS)
    path = Path(DECISIONS)
    path.write_text(path.read_text().replace('"reason"', '"towards": "code", "reason"'))
    assert shop.ids(show="waived") == ["REQ-6"]
    shop("waive", verdict="withdraw", id="REQ-6")
    assert shop.ids(show="waived") == []
    shop("undo")
    assert shop.ids(show="waived") == ["REQ-6"]
