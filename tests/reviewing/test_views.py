from pathlib import Path

import polars as pl
import pytest

import tracemend
from tests.audit.projects import issue, tracked
from tests.repos import Repo
from tests.reviewing.served import ISSUES, REQUIREMENTS, served, stored, write_levels
from tests.synthetic import history, pump, write_jsonl
from tracemend.reviewing import diffs, views
from tracemend.reviewing.bulk import BulkOffer


@pytest.mark.parametrize("inputs", [ISSUES, REQUIREMENTS])
def test_the_page_claims_what_link_claims(inputs):
    with served(**inputs) as shop:
        shown = {
            (source, target, status)
            for source in shop.ids(show="all")
            for target, status in shop.statuses(source).items()
        }
    assert shown == set(tracemend.link(**inputs).claims["source", "target", "status"].rows())


def test_filters_orders_and_search():
    with served(**ISSUES) as shop:
        assert sorted(shop.ids(show="declared")) == ["SHOP-1", "SHOP-5"]
        assert sorted(shop.ids(show="all")[-4:]) == ["SHOP-1", "SHOP-4", "SHOP-5", "SHOP-9"]
        assert shop.ids(show="all", order="listed")[0] == "SHOP-9"  # the newest
        assert shop.ids(search="CAFÉ products") == ["SHOP-3"]
        assert shop.ids(search=".* (") == []
        assert len(shop.ids(side="target", show="all", search="src/cart.py")) >= 1
        counts = shop("queue")["counts"]
        assert counts == {show: len(shop.ids(show=show)) for show in counts}


def test_a_search_for_an_id_puts_that_id_first():
    issues = [{"id": id, "title": "Slow 103"} for id in ("SHOP-1039", "SHOP-103", "2103", "103")]
    inputs = {"issues": write_jsonl("issues.jsonl", issues), "targets": REQUIREMENTS["targets"]}
    with served(**inputs) as server:

        def find(search):
            found = server("partners", side="target", id="cart.py", search=search)
            return [each["id"] for each in found]

        assert find("shop-103") == server.ids(search="shop-103") == ["SHOP-103", "SHOP-1039"]
        assert find("#103") == ["103", "SHOP-103"]
        assert find("#2103") == ["2103"]


@pytest.mark.parametrize(("inputs", "fewest"), [(ISSUES, 0), (REQUIREMENTS, 15)])
def test_a_bulk_offer_gives_a_range_of_errors_and_never_trusts_documents_fully(inputs, fewest):
    with served(**inputs) as server:
        state = server.session.reviews[0].state()
        offer = server("above", least=0)
    low, high = offer["expected_wrong"]
    assert 0 < low < high <= len(offer["pairs"])
    low, high = BulkOffer(state, pl.DataFrame({"score": [1.0] * 100})).estimate_errors()
    assert fewest == low < high - 2


def test_a_range_shows_only_the_issues_that_its_commits_are_about():
    repo = Repo("repo")
    repo.commit("SHOP-1 Apply codes", {"a.py": "a"})
    repo.commit("SHOP-2 Round totals", {"b.py": "b"})
    tracked(*map(issue, ["SHOP-1", "SHOP-2", "SHOP-3"]))
    with served(range="HEAD~..HEAD") as server:
        assert server("project")["relations"][0]["range"] == "HEAD~..HEAD"
        assert server.ids(show="all") == ["SHOP-2"]
        assert server.ids() == []
        assert len(server("matrix", side="target", show="all")["columns"]) == 1


def test_the_matrix_counts_the_empty_columns_that_it_leaves_out(shop, monkeypatch):
    monkeypatch.setattr(views, "_FEW_COLUMNS", 2)
    matrix = shop("matrix", show="all", search="REQ-2")
    assert 0 < matrix["empty_columns"] == 8 - len(matrix["columns"])


def test_the_teaching_order_puts_doubt_before_certainty(shop):
    def doubt(source):
        pairs = shop("card", id=source, count=99)["pairs"]
        return sum(p["score"] * (1 - p["score"]) for p in pairs if p["status"] != "declared")

    doubts = list(map(doubt, shop.ids(order="teaching", show="all")))
    assert doubts == sorted(doubts, reverse=True)


def test_seen_rows_keep_their_places_and_the_rest_follow_in_order(monkeypatch):
    monkeypatch.setattr(views, "_PREFETCH_ROWS", 5)
    with served(**history(20).inputs()) as server:
        first = server.ids()
        seen = [first[3], first[0]]
        server("waive", id=first[0], reason="a duplicate")
        answer = server("queue", seen=seen)
    assert [row["id"] for row in answer["rows"]][:5] == [*seen, first[1], first[2], first[4]]
    assert (len(answer["rows"]), answer["rows"][1]["state"]) == (7, "waived")
    assert not answer["is_fresh"]


def test_pinned_partners_keep_their_places(shop):
    card = shop("card", id="REQ-2", pinned=["log.py", "cart.py"], count=3)
    assert [pair["id"] for pair in card["pairs"]] == ["log.py", "cart.py", "accounts.py"]
    assert card["more"] == 5


def test_commits_show_git_s_diff_and_odd_names_stay_text(monkeypatch):
    repo, odd = Repo("repo"), "--upload-pack=x"
    repo.commit("Start", {"cart.py": "def total():\n    return 0\n"})
    fix = repo.commit(odd, {"cart.py": "def total():\n    return discounted\n", odd: "=1+1\n"})
    issues = write_jsonl("issues.jsonl", [{"id": odd, "title": "Discounts are not in the total"}])
    with served(issues=issues, commits={"shop": repo.path}, range="HEAD~..HEAD") as server:
        assert server("project")["relations"][0]["side"] == "target"
        assert server.ids(side="target") == [f"shop:{fix}"]
        shown = server("comparison", id=odd, partner=f"shop:{fix}")
        diff = shown["ends"]["target"]["diff"]
        assert " def total():\n-    return 0\n+    return discounted" in diff
        assert f"b/{odd}" in diff
        assert {"discounts", "discounted"} <= set(shown["words"])
        assert "not among" in server.refusal("comparison", id=odd, partner=odd)

        monkeypatch.setattr(diffs, "_MAX_DIFF_LINES", 3)
        cut = server("comparison", id=odd, partner=f"shop:{fix}")["ends"]["target"]["diff"]
        assert cut.splitlines()[3:] == ["@@ Only the first 3 lines are shown."]


def test_a_clone_without_contents_still_shows_its_commits():
    repo = Repo("repo")
    fix = repo.commit("Apply discounts", {"cart.py": "total = discounted\n"})
    clone = repo.clone("partial", "--filter=blob:none", "--no-checkout")
    issues = write_jsonl("issues.jsonl", [{"id": "SHOP-1", "title": "Discounts are ignored"}])
    with served(issues=issues, commits=clone) as server:
        commit = server("comparison", id="SHOP-1", partner=fix)["ends"]["target"]
    assert (commit["paths"], commit["diff"]) == (["cart.py"], None)


def test_the_matrix_counts_only_links_and_waivers_as_coverage(shop):
    shop("decide", verdict="accept", pairs=[["REQ-2", "accounts.py"]])
    shop("waive", id="REQ-3", reason="bought in")
    matrix = shop("matrix", show="all", order="listed", page=7)
    counts = matrix["coverage"][0]["counts"]
    assert (counts["linked"], counts["waived"], sum(counts.values())) == (2, 1, 6)
    (cell,) = (cell for cell in matrix["cells"] if cell["status"] == "accepted")
    assert matrix["rows"][cell["y"]]["id"] == "REQ-2"
    assert matrix["columns"][cell["x"]]["id"] == "accounts.py"
    assert (len(matrix["columns"]), matrix["page"]) == (8, 0)


def test_the_page_asks_for_the_links_that_check_asks_for():
    repo = Repo("repo")
    repo.commit("Start", {"a.txt": "a\n"})
    repo.git("checkout", "-qb", "side")
    repo.commit("Release 1.0", {"b.txt": "b\n"})
    repo.git("checkout", "-q", "-")
    repo.git("merge", "--no-ff", "-m", "Bring in the side", "side")
    endings = {"SHOP-1": "Fixed", "SHOP-2": "Won't Fix", "SHOP-3": None}
    issues = [{"id": key, "title": "Slow", "resolution": end} for key, end in endings.items()]
    inputs = {"issues": write_jsonl("issues.jsonl", issues), "commits": repo.path}
    Path("tracemend.toml").write_text('[[check.waive]]\nreason = "Routine"\ntitle = "Release *"\n')
    orphans = tracemend.check(**inputs).artifacts.filter(state="orphan")
    with served(**inputs) as server:
        for side in ("source", "target"):
            assert server.ids(side=side, show="unlinked") == list(orphans.filter(side=side)["id"])
        assert server.ids() == ["SHOP-1"]
        assert ["needs no link:", "Won't Fix"] in server("card", id="SHOP-2")["facts"]
        commits = server("queue", side="target", show="all")["rows"]
        assert {row["title"]: (row["state"], row["is_merge"]) for row in commits} == {
            "Start": ("unlinked", False),
            "Release 1.0": ("waived", False),
            "Bring in the side": ("exempt", True),
        }
        coverage = [side["counts"] for side in server("matrix")["coverage"]]
        assert coverage == [{"unlinked": 1}, {"unlinked": 1, "waived": 1}]
        assert server.ids(side="target", show="decided") == []


def test_what_a_relation_s_where_leaves_out_needs_no_link_but_counts_with_one():
    pump()
    Path("needs.csv").write_text("id,text,safety\nR-1,Stop,high\nR-2,Start,low\nR-3,Buzz,low\n")
    Path("tracemend.toml").write_text(
        "[levels]\nneeds = 'needs.csv'\ncode = 'src'\n"
        "[[relations]]\nsource = 'needs'\ntarget = 'code'\nwhere = { safety = 'high' }\n"
    )
    with served() as server:
        server.decide("accept", "needs:R-2", "code:pump.py")
        assert server.ids(show="unlinked") == ["needs:R-1"]
        counts = server("matrix")["coverage"][0]["counts"]
    assert (counts["linked"], sum(counts.values())) == (1, 2)


def test_a_mention_or_a_reverted_fix_covers_nothing_as_in_check():
    repo = Repo("repo")
    repo.commit("SHOP-1 Apply codes\n\nSee also SHOP-2.", {"a.py": "a"})
    undone = repo.commit("SHOP-3 Round totals", {"b.py": "b"})
    repo.commit(f"Undo\n\nThis reverts commit {undone}.", {"b.py": None})
    repo.commit("SHOP-4 Begin", {"c.py": "c"})
    tracked(*map(issue, ["SHOP-1", "SHOP-2", "SHOP-3"]), {"id": "SHOP-4", "title": "Still open"})
    states = tracemend.check().artifacts.filter(pl.col("state") != "exempt")
    with served() as server:
        assert set(server.ids(show="unlinked")) == set(server.ids()) == {"SHOP-2", "SHOP-3"}
        for side, shown in zip(("source", "target"), server("matrix")["coverage"], strict=True):
            own = states.filter(side=side)
            assert shown["counts"]["linked"] == own.filter(state="linked").height
            assert sum(shown["counts"].values()) == own.height


def test_each_relation_of_the_levels_is_reviewed_apart():
    write_levels()
    with served() as server:
        assert [r["names"]["target"] for r in server("project")["relations"]] == ["code", "tests"]
        server("decide", relation=1, pairs=[["needs:REQ-2", "tests:test_reset.py"]])
        server("waive", relation=0, id="needs:REQ-3", reason="bought in")
        records = server("waive", relation=1, id="needs:REQ-3", reason="by inspection")
        server("undo", relation=1, records=records)
        assert server.ids(relation=0, show="decided") == ["needs:REQ-3"]
        assert server.ids(relation=1, show="decided") == ["needs:REQ-2"]
    assert stored()[0] == ("accept", "needs:REQ-2", "tests:test_reset.py")
