"""The three guides, from start to end, through the command."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tracemend
from tests.audit.projects import configure, issue, pump, run, sheet, tracked
from tests.repos import Repo
from tests.synthetic import write_files, write_jsonl

RELEASE = """
commits = { api = "api", web = "web" }
issues = ["jira.csv", "api=api-pulls.jsonl"]

[check]
source-coverage = 100
max-self-approved = 0

[[check.waive]]
reason = "Dependency updates"
author = "dependabot[bot]"
"""
JIRA = """Issue key,Summary,Issue Type,Resolution,Created,Resolved,Fix Version/s
SHOP-1,Old work,Task,Done,01/Jan/24 8:00 AM,01/Jan/24 11:00 AM,1.0
SHOP-2,Add a cart,Story,Done,01/Jan/24 8:00 AM,02/Jan/24 8:00 AM,2.0
SHOP-3,Refund twice,Bug,Done,01/Jan/24 8:00 AM,02/Jan/24 8:00 AM,2.0
SHOP-4,Checkout button is hidden on phones,Bug,Done,01/Jan/24 8:00 AM,01/Jan/24 11:10 AM,2.0
SHOP-5,Dark theme,Story,Won't Do,01/Jan/24 8:00 AM,02/Jan/24 8:00 AM,2.0
"""


def request(number, title, commit, approvers):
    about = {"kind": "pull-request", "author": "dev-a", "merged": "2024-01-02T08:00:00Z"}
    return about | {"id": number, "title": title, "approvers": approvers, "commits": [commit]}


def test_a_release_audit_over_one_jira_and_two_repositories():
    api, web = Repo("api"), Repo("web")
    for repo, tag in ((api, "v1"), (web, "w7")):
        repo.commit(f"Before {tag}, and without a ticket")
        repo.git("tag", tag)
    cart = api.commit("Add the cart (#11)", {"cart.py": "cart"})
    refund = api.commit("SHOP-3 Refund once (#12)", {"refund.py": "once"})
    button = web.commit("Show the checkout button on phones", {"checkout.css": "button"})
    web.commit("Bump a library", {"deps": "2"}, author="dependabot[bot] <bot@example.test>")
    pulls = [request(11, "SHOP-2 Cart", cart, ["dev-b"]), request(12, "Refund", refund, ["DEV-A"])]
    write_jsonl("api-pulls.jsonl", pulls)
    write_files(".", {"jira.csv": JIRA, "tracemend.toml": RELEASE})
    scope = ("--range", "api=v1..HEAD", "--range", "web=w7..HEAD", "--version", "2.0")

    done = run("check", *scope, "--suggest", "--out", "check.xml")
    assert done.returncode == 1, done.stderr
    assert (
        f"web:{button[:10]}  Show the checkout button on phones\n            maybe SHOP-4"
        in done.stdout
    )
    assert ElementTree.parse("check.xml").getroot().get("failures") == "6"  # three, twice each

    tracemend.accept("SHOP-4", button, by="release-manager", reason="Compared with the ticket")
    report = json.loads(run("check", *scope, "--format", "json").stdout)
    assert [(f["finding"], f["target"]) for f in report["findings"]] == [
        ("self-approved", f"api:{refund}")
    ]

    assert run("export", *scope, "--out", "audit.xlsx").returncode == 0
    changes = {row["commit"]: row for row in sheet("audit.xlsx", "Changes")}
    columns = ("tickets", "pull request", "requested by", "approvers", "approval")
    assert len(changes) == 4
    assert [[changes[f"api:{commit}"][c] for c in columns] for commit in (cart, refund)] == [
        ["SHOP-2", "api:11", "dev-a", "dev-b", "approved"],
        ["SHOP-3", "api:12", "dev-a", "DEV-A", "self-approved"],
    ]
    assert [row["reason"] for row in sheet("audit.xlsx", "Waivers")] == ["Dependency updates"]
    assert [row["by"] for row in sheet("audit.xlsx", "Links")] == [None, None, "release-manager"]
    pinned = {row["path"]: row["revision"] for row in sheet("audit.xlsx", "Inputs")}
    assert pinned["api"].startswith(f"v1..HEAD = {refund} ^")


def test_a_safety_matrix_from_risks_down_to_the_results_of_a_real_test_run():
    def run_tests():
        pytest = [sys.executable, "-B", "-m", "pytest", "tests", "--junitxml=results.xml"]
        subprocess.run([*pytest, "--disable-plugin-autoload"], capture_output=True)

    pump("[check]\nresults = 'results.xml'")
    run_tests()
    done = run("check")
    assert done.returncode == 1
    failed = "tests:test_alarm.py::TestAlarm.test_volume (failed)"
    assert f"requirements:REQ-2  Sound an alarm  ({failed})" in done.stdout

    alarm = Path("tests/test_alarm.py")
    alarm.write_text(alarm.read_text().replace("== 10", "== 9"))
    Path("src/bubbles.py").write_text("STOP = True\n")
    tracemend.accept("REQ-10", "bubbles.py", by="safety-engineer")
    between = "requirements,tests"
    tracemend.waive("REQ-10", reason="Tested on the bench", between=between, by="safety-engineer")
    run_tests()
    assert run("check").returncode == 0

    assert run("export", "--out", "matrix.xlsx").returncode == 0
    columns = ("risks", "requirements: Safety class", "code", "tests", "requirements verification")
    rows = sheet("matrix.xlsx", "Matrix")
    assert [[row[column] for column in columns] for row in rows] == [
        ["RISK-1", "C", "dose.py", "test_dose.py::test_limit (passed)", "passed"],
        ["RISK-1", "B", "alarm.py", "test_alarm.py::TestAlarm (passed)", "passed"],
        ["RISK-2", "C", "bubbles.py", None, "waived"],
    ]
    assert rows[2]["missing links"] == "no tests (waived: Tested on the bench)"


def test_a_data_set_for_szz():
    repo = Repo("repo", remote="https://github.com/Acme/Shop.git")
    repo.commit("Start", {"a": "0"})
    repo.switch("release", create=True)
    repo.switch("main")
    plain = repo.commit("SHOP-1 SHOP-2 Mend the total", {"a": "1"})
    repo.commit("Rename things\n\nSee SHOP-3", {"b": "1"})
    repo.git("revert", "--no-edit", repo.commit("SHOP-4 A try", {"c": "1"}))
    repo.commit("SHOP-5 A feature", {"d": "1"})
    repo.switch("work", create=True)
    branched = repo.commit("Mend the tax", {"e": "1"})
    repo.switch("main")
    merge = repo.merge("work", "Merge branch 'work'")
    repo.switch("release")
    repo.cherry_pick(plain)
    repo.switch("main")
    issues = [issue(f"SHOP-{n}") for n in (1, 3, 4, 6)]
    tracked(*issues, issue("SHOP-2", created="2023-05-01T10:00:00Z"), issue("SHOP-5", type="Story"))
    tracemend.accept("SHOP-6", merge, by="dev-a")

    filters = ("--type", "Bug", "--resolution", "Fixed", "--all-branches")
    done = run("export", "--format", "pyszz", *filters, "--out", "fixes.json")
    assert done.returncode == 0, done.stderr
    entries = json.loads(Path("fixes.json").read_text())
    assert [(*list(e.values())[:4], [i["id"] for i in e["issues"]]) for e in entries] == [
        ("Acme/Shop", plain, "2023-05-01T10:00:00+00:00", "declared", ["SHOP-1", "SHOP-2"]),
        ("Acme/Shop", branched, "2024-01-01T08:00:00+00:00", "accepted", ["SHOP-6"]),
    ]


@pytest.mark.parametrize(
    ("config", "arguments", "cause"),
    [
        ("[check]\nmax-suspects = 0", (), "'max-suspects'"),
        ("", ("--range", "v0..v9"), "'v0..v9'"),
        (None, (), "cycle"),
    ],
)
def test_bad_input_is_named_with_status_2(config, arguments, cause):
    Repo("repo").commit("Start")
    if config is None:
        pump("[[relations]]\nsource = 'code'\ntarget = 'risks'")
    else:
        tracked(issue("SHOP-1"), config=config)
    done = run("check", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_a_check_without_suggestions_loads_no_model():
    Repo("repo").commit("Start")
    configure(issues=write_jsonl("issues.jsonl", [issue("SHOP-1")]), commits="repo")
    script = "import sys, tracemend; print(tracemend.check()); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "tracemend.audit.checks" in modules
    assert not {"tracemend.models", "tracemend.text", "tracemend.learning"} & set(modules)
