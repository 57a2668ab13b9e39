"""From a live tracker to links, through the command line."""

import csv
import json
import subprocess
import sys
from pathlib import Path

from tests.readers.remote.servers import TOKEN
from tests.repos import Repo


def run(*arguments, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "tracemend", *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    assert TOKEN not in done.stdout + done.stderr
    return done


def test_link_in_a_clone_needs_no_options(github, sign_in, monkeypatch):
    sign_in(github)
    repo = Repo("shop", remote=github.url.replace("//", "//me:hidden@") + "/acme/shop.git")
    by_event = repo.commit("Round prices to cents", {"price.py": "round(price, 2)\n"})
    by_pull_request = repo.commit("Escape the search query", {"search.py": "escape(query)\n"})
    repo.commit("Write the manual", {"manual.md": "How to use it\n"})
    github.event(github.issue("Totals are a cent off"), "closed", by_event)
    github.event(github.issue("Search crashes on quotes"), "closed")
    github.pull("Escape it", merge=by_pull_request, closes=[2], reviews=[("reviewer", "APPROVED")])
    out = Path("links.csv").resolve()
    monkeypatch.chdir(repo)

    said = run("link", "--out", out).stderr
    assert f"{github.url}/acme/shop from 127.0.0.1, with the token in GH_ENTERPRISE_TOKEN" in said
    assert "hidden" not in said + repr(github.requests)
    online = out.read_text()
    rows = csv.DictReader(online.splitlines())
    declared = {(row["source"], row["target"]) for row in rows if row["status"] == "declared"}
    assert declared == {("1", by_event), ("2", by_pull_request)}

    github.requests.clear()
    run("link", "--offline", "--out", out)
    assert (out.read_text(), github.requests) == (online, [])


def test_inspect_shows_what_each_service_holds(github, gitlab, jira, sign_in):
    for server in (github, gitlab, jira):
        sign_in(server)
    github.comment(github.issue("On GitHub"), "A comment")
    github.pull("A pull request", merge="a" * 40, reviews=[("reviewer", "APPROVED")])
    gitlab.issue("On GitLab", notes=["A comment"])
    gitlab.merge("A merge request", "b" * 40, approvers=["reviewer"])
    jira.issue("On Jira", comments=["A comment"])
    addresses = [f"hub={github.address}", f"lab={gitlab.address}", jira.address]
    run("inspect", *(f"--issues={address}" for address in addresses), "--out", "read.jsonl")
    rows = {row["id"]: row for row in map(json.loads, Path("read.jsonl").read_text().splitlines())}
    assert {key: (row["kind"], row["title"]) for key, row in rows.items()} == {
        "hub:1": ("issue", "On GitHub"),
        "hub:2": ("pull-request", "A pull request"),
        "lab:1": ("issue", "On GitLab"),
        "lab:!1": ("pull-request", "A merge request"),
        "SHOP-1": ("issue", "On Jira"),
    }
    for key in ("hub:1", "lab:1", "SHOP-1"):
        assert rows[key]["comments"] == ["A comment"]
        assert rows[key]["created"].startswith("2024-01-01")
    for key, merge in (("hub:2", "a" * 40), ("lab:!1", "b" * 40)):
        assert (rows[key]["approvers"], rows[key]["commits"]) == (["reviewer"], [merge])
        assert rows[key]["author"] == "reporter"
        assert rows[key]["merged"]
        assert rows[key]["branch"].startswith("change")


def test_a_refusal_is_one_line(github, sign_in):
    sign_in(github, "an-expired-synthetic-token")
    said = run("inspect", "--issues", github.address, status=2).stderr.splitlines()
    assert said[1:] == [
        f"error: {github.url}/acme/shop: it answered 401 'Bad credentials'; "
        "check that GH_ENTERPRISE_TOKEN is current"
    ]
