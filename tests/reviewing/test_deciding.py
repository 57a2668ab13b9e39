import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

import tracemend
from tests.repos import Repo
from tests.reviewing.served import DECISIONS, REQUIREMENTS, served, stored
from tests.synthetic import EXAMPLE, pairs, with_status, write_jsonl
from tracemend.reviewing.state import Guesses

PAIR = ["REQ-2", "accounts.py"]


def wait_until(holds):
    for _ in range(1200):
        if holds():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def test_undo_walks_back_and_leaves_each_signature_as_it_was(shop):
    tracemend.accept(*PAIR, reason="checked", by="dev-b", **REQUIREMENTS)
    first, second = shop.decide("reject", *PAIR), shop.decide("withdraw", *PAIR)
    assert shop("undo", records=second) == {"restored": 1, "stay": 0}
    assert shop.pair(*PAIR)["status"] == "rejected"
    shop("undo", records=first)
    assert re.fullmatch(r"accepted by dev-b on .* UTC: checked", shop.pair(*PAIR)["note"])
    assert shop("undo", records=first) == {"restored": 0, "stay": 0}
    assert len(stored()) == 5
    assert shop.session.decisions.list_net_result() == []


def test_undo_leaves_what_has_been_decided_since(shop):
    offer = shop("above", least=0.1)["pairs"]
    records = shop("bulk", pairs=offer, least=0.1)
    tracemend.reject(*PAIR, by="dev-b", **REQUIREMENTS)
    assert shop("undo", records=records) == {"restored": len(offer) - 1, "stay": 1}
    assert shop.ids(show="decided") == ["REQ-2"]
    assert shop.pair(*PAIR)["status"] == "rejected"


def test_undo_gives_a_cherry_pick_the_decision_of_its_original_again():
    repo = Repo("repo")
    repo.commit("Start", {"a.py": "a\n"})
    repo.switch("fix", create=True)
    original = repo.commit("Round totals", {"cart.py": "round(total)\n"})
    repo.switch("main")
    repo.commit("Tidy", {"b.py": "b\n"})
    repo.git("cherry-pick", original)
    copy = repo.git("rev-parse", "HEAD")
    issues = write_jsonl("issues.jsonl", [{"id": "SHOP-1", "title": "Totals are not rounded"}])
    with served(issues=issues, commits=repo.path, all_branches=True) as server:
        accepted = server.decide("accept", "SHOP-1", original)
        server("undo", records=server.decide("reject", "SHOP-1", copy))
        assert server.pair("SHOP-1", copy)["status"] == "accepted"
        server("undo", records=accepted)
        assert server.ids(side="target", show="decided") == []


@pytest.mark.parametrize(
    ("verb", "ids", "told"),
    [
        (tracemend.reject, PAIR, "it: rejected by dev-b"),
        (tracemend.waive, PAIR[:1], "REQ-2 is waived by dev-b"),
        (tracemend.waive, PAIR[1:], "accounts.py is waived by dev-b"),
    ],
)
def test_a_write_replaces_only_what_it_has_seen(shop, verb, ids, told):
    verb(*ids, reason="bought in", by="dev-b", **REQUIREMENTS)
    assert told in shop.refusal("decide", 409, pairs=[PAIR], decided=[])
    assert shop("bulk", pairs=[PAIR]) == []
    assert len(stored()) == 1
    shop.decide("accept", *PAIR)
    assert shop.pair(*PAIR)["status"] == "accepted"


def test_of_two_writers_that_saw_the_same_only_one_is_stored(shop):
    def post(verdict):
        return shop.client.post("/api/decide", json={"verdict": verdict, "pairs": [PAIR]})

    with ThreadPoolExecutor() as pool:
        answers = pool.map(post, ["accept", "reject"] * 3)
    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 5
    assert len(stored()) == 1


def test_the_result_is_what_remains_of_the_steps(shop):
    shop("undo", records=shop("bulk", pairs=shop("above", least=0.1)["pairs"]))
    shop.decide("accept", *PAIR)
    shop.decide("reject", *PAIR)
    (decision,) = shop.session.decisions.list_net_result()
    assert (decision.verdict, *decision.ids) == ("reject", *PAIR)


def test_suspect_links_come_first_and_are_suspect_again_after_an_undo():
    shutil.copytree(EXAMPLE / "src", "src")
    inputs = REQUIREMENTS | {"targets": "src"}
    tracemend.accept("REQ-6", "log.py", by="dev-b", **inputs)
    Path("src/log.py").write_text("def log(): ...\n")
    with served(**inputs) as shop:
        assert shop.ids()[0] == "REQ-6"
        assert ["REQ-6", "log.py"] not in shop("above", least=0)["pairs"]
        records = shop.decide("accept", "REQ-6", "log.py")
        assert shop.ids(show="suspect") == []
        shop("undo", records=records)
        assert shop.ids(show="suspect") == ["REQ-6"]


def test_a_waiver_ends_suggestions_on_both_sides(shop):
    records = shop("waive", side="target", id="accounts.py", reason="generated")
    assert "accounts.py" not in shop.statuses("REQ-2")
    assert PAIR not in shop("above", least=0)["pairs"]
    assert shop.ids(side="target", show="waived") == ["accounts.py"]
    shop("undo", records=records)
    assert shop.statuses("REQ-2")["accounts.py"] == "suggested"


def test_bulk_accepts_what_was_offered_but_for_what_was_decided_since(shop):
    offer = shop("above", least=0.2)["pairs"]
    assert PAIR in offer
    assert shop("above", least=0.2, search="password")["pairs"] == [PAIR]
    tracemend.reject(*PAIR, by="dev-b", **REQUIREMENTS)
    records = shop("bulk", pairs=offer, least=0.2)
    assert len(records) == len(offer) - 1 > 1
    accepted = with_status(tracemend.link(**REQUIREMENTS).table, "accepted")
    assert pairs(accepted) == set(map(tuple, offer)) - {tuple(PAIR)}
    assert accepted["reasons"].str.ends_with("in bulk, at a score from 0.2").all()
    shop("undo", records=records)
    assert shop.ids(show="decided") == ["REQ-2"]


def test_a_damaged_file_is_reported_and_left_alone_until_it_is_mended(shop):
    records = shop.decide("accept", *PAIR)
    whole = DECISIONS.read_bytes()
    DECISIONS.write_bytes(damaged := whole + b"<<<<<<< HEAD\n")
    for endpoint in ("status", "decide", "undo"):
        assert "line 2: a merge conflict" in shop.refusal(endpoint, pairs=[PAIR])
    assert DECISIONS.read_bytes() == damaged
    DECISIONS.write_bytes(whole)
    assert shop("undo", records=records)["restored"] == 1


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
    records = shop.decide("reject", *PAIR)
    assert shop.statuses("REQ-2")["accounts.py"] == "rejected"
    go_on.set()
    wait_until(lambda: "no memory" in shop("status")["notice"])
    assert shop("undo", records=records)["restored"] == 1


def test_a_similarity_says_what_it_is_and_learns_nothing():
    with served("bm25", **REQUIREMENTS) as shop:
        shop("decide", verdict="accept", pairs=[PAIR])
        assert shop("above", least=0)["expected_wrong"] is None
        assert not shop("status")["is_learning"]
        assert "reset" in shop("comparison", id="REQ-2", partner="accounts.py")["words"]


def test_undo_brings_back_a_waiver_that_was_given_between_levels(shop):
    tracemend.waive("REQ-6", reason="bought in", by="dev-b", **REQUIREMENTS)
    path = Path(DECISIONS)
    path.write_text(path.read_text().replace('"reason"', '"towards": "code", "reason"'))
    assert shop.ids(show="waived") == ["REQ-6"]
    decided = shop("card", id="REQ-6")["decided"]
    records = shop("waive", verdict="withdraw", id="REQ-6", decided=decided)
    assert shop.ids(show="waived") == []
    shop("undo", records=records)
    assert shop.ids(show="waived") == ["REQ-6"]
