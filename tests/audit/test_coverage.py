"""What counts as a link, and who is owed one."""

import json
import random
from pathlib import Path

import polars as pl
import pytest

import tracemend
from tests.audit.projects import configure, found, issue, pump, states, tracked
from tests.models.similarity.projects import shop, write
from tests.repos import Repo
from tests.synthetic import history, write_files, write_jsonl
from tracemend.audit.scope import find_reverted
from tracemend.core.artifacts import Artifacts

OPEN = {"closed": None, "resolution": None}


@pytest.fixture
def repo():
    return Repo("repo")


def test_a_commit_needs_a_link_or_a_waiver_and_an_issue_is_only_reported(repo):
    repo.commit("SHOP-1 Add the cart")
    stray = repo.commit("Tidy up")
    tracked(issue("SHOP-1"), issue("SHOP-2"))
    audit = tracemend.check()
    assert not audit.passed
    assert audit.findings["source", "target", "fails"].rows() == [
        ("SHOP-2", None, False),
        (None, stray, True),
    ]
    tracemend.waive(stray, reason="No change in behaviour", by="dev-a")
    assert tracemend.check().passed


def test_a_requirement_needs_a_link_and_a_file_is_only_reported():
    write_files(".", {"req.md": "# REQ-1 Cart\nAdd.\n# REQ-2 Pay\nPay.\n"})
    write_files("src", {"cart.py": "# REQ-1\n", "pay.py": "pay = 1\n", "log.py": "log = 1\n"})
    configure(sources="req.md", targets="src")
    assert tracemend.check().findings.filter("fails")["source"].to_list() == ["REQ-2"]
    tracemend.accept("REQ-2", "pay.py", by="dev-a")
    assert tracemend.check().passed

    Path("src/pay.py").write_text("pay = 2\n")
    audit = tracemend.check()
    assert found(audit, "suspect") == [("REQ-2", "pay.py")]
    assert states(audit, "source")["REQ-2"] == ("orphan", "its link is suspect")
    tracemend.waive("REQ-2", reason="Bought in", by="dev-a")
    assert tracemend.check().checks.filter(passed=False)["check"].to_list() == ["suspect"]


def test_issues_that_are_open_or_declined_are_no_orphans(repo):
    repo.commit("Start")
    tracked(
        issue("SHOP-1", **OPEN),
        issue("SHOP-2", resolution="Won't Fix"),
        issue("SHOP-3", resolution="Duplicate"),
        issue("SHOP-4", **OPEN, status="Done"),
        issue("SHOP-5", **OPEN, status="Rejected"),
        issue("SHOP-6", resolution="Hecho", closed=None),
        issue("SHOP-7", resolution="Unresolved", closed=None),
    )
    assert states(tracemend.check(), "source") == {
        "SHOP-1": ("exempt", "open"),
        "SHOP-2": ("exempt", "Won't Fix"),
        "SHOP-3": ("exempt", "Duplicate"),
        "SHOP-4": ("orphan", None),
        "SHOP-5": ("exempt", "Rejected"),
        "SHOP-6": ("orphan", None),
        "SHOP-7": ("exempt", "open"),
    }


def test_an_export_without_states_lists_what_was_done(repo):
    repo.commit("Start")
    tracked({"id": "SHOP-1", "title": "Cart"})
    assert states(tracemend.check(), "source") == {"SHOP-1": ("orphan", None)}


def test_a_mention_or_a_revert_gives_a_commit_its_ticket_but_fixes_nothing(repo):
    mention = repo.commit("Prepare the cart\n\nSee SHOP-1", {"a": "1"})
    fix = repo.commit("SHOP-2 Pay", {"b": "1"})
    repo.git("revert", "--no-edit", fix)
    tracked(issue("SHOP-1"), issue("SHOP-2"))
    audit = tracemend.check()
    assert {state for state, _ in states(audit, "target").values()} == {"linked"}
    assert states(audit, "source") == {
        "SHOP-1": ("orphan", f"only mentioned in {mention}"),
        "SHOP-2": ("orphan", "reverted"),
    }
    # In the same second, as in a rebase.
    repo.git("revert", "--no-edit", "HEAD")
    repo.git(
        "commit",
        "--amend",
        "-m",
        f"Restore\n\nThis reverts commit {repo.git('rev-parse', 'HEAD~')}.",
    )
    assert states(tracemend.check(), "source")["SHOP-2"] == ("linked", None)


def test_a_squashed_revert_is_known_by_its_subject(repo):
    repo.commit("SHOP-1 Pay (#7)", {"a": "1"})
    repo.commit('Revert "SHOP-1 Pay (#7)" (#8)\n\nReverts acme/shop#7', {"a": None})
    tracked(issue("SHOP-1"))
    assert states(tracemend.check(), "source") == {"SHOP-1": ("orphan", "reverted")}
    repo.commit("SHOP-1 Pay (#9)", {"a": "2"})
    assert states(tracemend.check(), "source") == {"SHOP-1": ("linked", None)}


@pytest.mark.parametrize(
    ("message", "is_revert"),
    [
        ("revert: SHOP-1 Pay", True),
        ("revert(cart): 'SHOP-1 Pay'", True),
        ("Revert {}", True),
        ("Undo it\n\nThis reverts commits 0123abc, 4567def and {}.", True),
        ("Partly revert {}", False),
        ("Revert the colours of SHOP-1 Pay", False),
    ],
)
def test_a_revert_that_was_worded_by_hand(repo, message, is_revert):
    fix = repo.commit("SHOP-1 Pay")
    repo.commit(message.format(fix[:8]))
    tracked(issue("SHOP-1"))
    assert (states(tracemend.check(), "source")["SHOP-1"][0] == "orphan") is is_revert


def test_each_revert_of_one_subject_undoes_the_latest_commit_before_it(repo):
    first, _, second, _, third = (
        repo.commit(message) for message in ["Bump", 'Revert "Bump"'] * 2 + ["Bump"]
    )
    commits = Artifacts(tracemend.inspect(commits="repo").artifacts)
    assert set(find_reverted(commits)["target"]) & {first, second, third} == {first, second}


def test_a_merge_is_judged_by_its_commits(repo):
    repo.commit("SHOP-1 Start")
    repo.switch("work", create=True)
    stray = repo.commit("Tidy up", {"a": "1"})
    repo.switch("main")
    merge = repo.merge("work", "Merge branch 'work'")
    tracked(issue("SHOP-1"))
    audit = tracemend.check()
    assert states(audit, "target")[merge] == ("exempt", "merge")
    assert found(audit, "orphan") == [(None, stray)]


def test_what_a_merge_changes_itself_needs_a_ticket_or_a_rule(repo):
    repo.commit("SHOP-1 Start")
    repo.switch("work", create=True)
    repo.commit("SHOP-1 Add the cart", {"cart.py": "1"})
    repo.switch("main")
    repo.git("merge", "--no-ff", "--no-commit", "work")
    merge = repo.commit("Merge branch 'work'", {"news.md": "Slipped in."})
    tracked(issue("SHOP-1"))
    note = "the merge itself changes news.md"
    assert states(tracemend.check(), "target")[merge] == ("orphan", note)
    tracked(issue("SHOP-1"), config="[[check.waive]]\nreason = 'Notes'\npaths = '*.md'")
    assert states(tracemend.check(), "target")[merge] == ("waived", "Notes")


def test_an_unknown_key_is_reported_and_can_be_made_to_fail(repo):
    commit = repo.commit("SHOP-1 SHOP-99 Add the cart")
    tracked(issue("SHOP-1"))
    audit = tracemend.check()
    assert (audit.passed, found(audit, "dangling")) == (True, [(None, commit)])
    tracked(issue("SHOP-1"), config="[check]\nmax-dangling = 0")
    assert not tracemend.check().passed


@pytest.mark.parametrize("between", [None, "requirements,code"])
def test_a_key_that_another_level_has_is_not_dangling(between):
    pump()
    for name in ("risks.csv", "controls.csv"):
        Path(name).write_text(Path(name).read_text().replace("RISK-", "REQ-5"))
    Path("src/dose.py").write_text("# Implements REQ-1, against REQ-51 and REQ-77\n")
    notes = tracemend.check(between=between).findings.filter(finding="dangling")["note"]
    assert notes.to_list() == ["cites REQ-77"]


def test_a_range_s_report_is_the_whole_report_filtered(repo):
    rng, commits = random.Random(1), []
    for number in range(40):
        key = f"SHOP-{rng.randrange(1, 16)}"
        forms = [f"{key} Work", f"Work\n\nSee {key}", "Tidy", "Release 1", f'Revert "{key} Work"']
        commits.append(repo.commit(rng.choice(forms), {f"f{number}": "1"}))
    issues = [issue(f"SHOP-{n}", **(OPEN if n % 5 == 0 else {})) for n in range(1, 13)]
    tracked(*issues, config='[[check.waive]]\nreason = "Release"\ntitle = "Release *"')
    tracemend.accept("SHOP-1", commits[20], by="dev-a")
    whole, links = tracemend.check(), tracemend.export(out="all.csv").table
    assert {"orphan", "dangling"} <= set(whole.findings["finding"])
    for first, last in ((0, 39), (10, 25), (30, 32)):
        part = tracemend.check(range=f"{commits[first]}..{commits[last]}")
        ids = commits[first + 1 : last + 1]
        ids += links.filter(pl.col("target").is_in(ids))["source"].to_list()
        assert part.artifacts.equals(whole.artifacts.filter(pl.col("id").is_in(ids)))
        expected = whole.findings.filter(pl.coalesce("target", "source").is_in(ids))
        assert part.findings.drop("fails").equals(expected.drop("fails"))


def test_a_version_brings_in_its_issues_and_finds_fixes_that_the_release_lacks(repo):
    repo.commit("SHOP-1 Shipped early")
    repo.git("tag", "v1")
    repo.commit("SHOP-2 Shipped now")
    repo.git("tag", "v2")
    repo.commit("SHOP-3 Too late")
    tracked(*(issue(f"SHOP-{n}", versions=["2.0"]) for n in (1, 2, 3, 4)), issue("SHOP-5"))
    audit = tracemend.check(range="v1..v2", version="2.0")
    assert list(states(audit, "source")) == ["SHOP-1", "SHOP-2", "SHOP-3", "SHOP-4"]
    assert found(audit, "orphan") == [("SHOP-4", None)]
    assert found(audit, "unreleased") == [("SHOP-3", None)]
    listed = tracemend.export(range="v1..v2", version="2.0", out="a.html").table["commits"]
    assert listed.list.first().str.ends_with("range)").to_list() == [True, False, True, None]


def test_filters_narrow_the_issues_and_leave_each_commit_its_ticket(repo):
    repo.commit("SHOP-2 A story")
    tracked(
        issue("SHOP-1"),
        issue("SHOP-2", type="Story"),
        issue("SHOP-3", type=None, labels=["ui", "bug"]),
        issue("SHOP-4", resolution="Won\u2019t Fix"),
    )
    audit = tracemend.check(type="bug", resolution="FIXED")
    assert (audit.passed, list(states(audit, "source"))) == (True, ["SHOP-1", "SHOP-3"])
    assert list(states(tracemend.check(resolution="won't fix"), "source")) == ["SHOP-4"]
    with pytest.raises(
        tracemend.InputError, match=r"no issue has the type 'Bgu'; use one of .*Bug"
    ):
        tracemend.check(type="Bgu")


def test_orphans_get_their_likely_links_which_do_not_count():
    made = history(30)
    audit = tracemend.check(suggest=True, **made.inputs())
    best = audit.likely.unique("target", keep="first").filter(pl.col("score") > 0.5)
    assert len(made.links & set(best["source", "target"].rows())) >= 27
    assert audit.findings.equals(tracemend.check(**made.inputs()).findings)
    assert f"maybe {best['source'][0]}" in audit.render("junit")


def test_an_orphan_requirement_says_whether_it_has_a_target_at_all():
    inputs = shop()
    write("docs", {"zoo.txt": "Zebras shall graze on the savanna."})
    audit = tracemend.check(suggest=True, **inputs)
    has_target = dict(audit.has_target["source", "has_target"].rows())
    assert has_target["zoo.txt"] < 0.5 < has_target["mail.txt"]
    assert "may have no target" in str(audit).partition("· zoo.txt")[2].splitlines()[1]
    assert tracemend.check(**inputs).has_target.is_empty()


def test_an_empty_range_passes(repo):
    repo.commit("Tidy")
    configure(issues=write_jsonl("issues.jsonl", [issue("SHOP-1")]), commits="repo")
    assert tracemend.check(range="HEAD..HEAD", suggest=True).passed
    for out in ("a.html", "a.xlsx", "a.csv", "a.qrels"):
        assert tracemend.export(range="HEAD..HEAD", out=out).table.is_empty()


def test_a_long_history_is_checked():
    commits = pl.select(id=pl.int_range(60_000).cast(pl.String).str.zfill(40), message=pl.lit("Go"))
    commits.write_csv("commits.csv")
    issues = write_jsonl("issues.jsonl", [issue("SHOP-1")])
    tracemend.check(issues=issues, commits="commits.csv", out="audit.json")
    findings = json.loads(Path("audit.json").read_bytes())["findings"]
    assert len({finding["target"] for finding in findings} - {None}) == 60_000


@pytest.mark.parametrize("title", ["", "PUMP-1"])
def test_a_requirement_without_a_title_of_its_own_is_shown_by_its_text(title):
    Path("spec.csv").write_text(f"Summary,Key,Description\n{title},PUMP-1,The pump shall stop.\n")
    Path("pump.py").write_text("def stop():\n    pass\n")
    inputs = {"sources": "spec.csv", "targets": "pump.py"}
    assert "PUMP-1  The pump shall stop." in str(tracemend.check(**inputs))
    assert tracemend.link(**inputs).table["source_title"].to_list() == ["The pump shall stop."]
