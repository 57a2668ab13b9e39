import gzip
import os
import shutil
from pathlib import Path

import pytest

import tracemend
from tests.batching.projects import TOPICS, batch, issues, repository, rows, status, statuses
from tests.readers.remote.servers import GitHub, Reply
from tests.repos import Repo
from tests.synthetic import history, write_files
from tracemend.core import limits


def test_rows_are_those_of_link_whatever_the_working_directory_holds():
    repo, inputs = repository("shop"), history(cited=30).inputs()
    issues("few.jsonl")
    write_files(".", {f"req/R{n}.md": t for n, t in enumerate(TOPICS)})
    clone = {"issues": "few.jsonl", "commits": repo.clone("elsewhere/shop")}
    expected = {
        "files": tracemend.link(**inputs, top=2, per="target", seed=3).table,
        "url": tracemend.link(**clone, top=2).table,
        "documents": tracemend.link(sources="req", targets=repo, top=2, model="tfidf").table,
    }
    tracemend.reject("2", repo.git("rev-parse", "HEAD~"), **clone, by="a reviewer")
    decided = tracemend.link(**clone, top=2).table
    Path("tracemend.toml").write_text('range = "HEAD~..HEAD"\nexclude = "*.py"')
    result = batch(f"""
        top = 2
        [projects]
        files = {{issues = "issues.jsonl", commits = "commits.jsonl", per = "target", seed = 3}}
        url = {{issues = "few.jsonl", commits = "{repo.path.as_uri()}"}}
        broken = {{issues = "few.jsonl", commits = "req"}}
        documents = {{sources = "req", targets = "repos/shop", model = "tfidf"}}
        [projects.decided]
        issues = "few.jsonl"
        commits = "elsewhere/shop"
        decisions = ".tracemend/decisions.jsonl"
    """)
    assert not decided.equals(expected["url"])
    for name, table in (expected | {"decided": decided}).items():
        assert rows(result, name).equals(table), name
    assert not result.passed
    assert "git cannot open it" in status(result, "broken")["error"]
    assert status(result, "url")["inputs"][0]["revision"] == repo.git("rev-parse", "HEAD")
    assert status(result, "files")["declared"] == 30


def test_a_rerun_redoes_what_changed_and_nothing_else():
    grown, same = repository("grown"), repository("same")
    same.git("tag", "--annotate", "--message=Release", "v1", "HEAD~")
    issues(), issues("edited.jsonl")
    write_files("docs", {"a.md": TOPICS[0], "b.md": TOPICS[1]})
    spec = Repo("spec")
    write_files("spec", {"a.md": TOPICS[0]})
    part = "[DOCUMENT]\nTITLE: Part\n\n[REQUIREMENT]\nUID: R-1\nSTATEMENT: {}\n".format
    whole = "[DOCUMENT]\nTITLE: Whole\n\n[DOCUMENT_FROM_FILE]\nFILE: part.sdoc\n"
    write_files(".", {"whole.sdoc": whole, "part.sdoc": part(TOPICS[0])})
    toml = f"""
        issues = "issues.jsonl"
        commits = "repos/same"
        [projects]
        pinned = {{commits = "{same.path.as_uri()}", revision = "v1"}}
        moved-on = {{commits = "{grown.path.as_uri()}"}}
        local = {{commits = "repos/grown"}}
        edited = {{issues = "edited.jsonl"}}
        documents = {{sources = "docs", issues = [], model = "tfidf"}}
        including = {{sources = "whole.sdoc", issues = [], model = "tfidf"}}
        committed = {{sources = "spec", issues = [], model = "tfidf"}}
        option = {{top = 1}}
        damaged = {{}}
        touched = {{}}
    """
    first = batch(toml)
    assert status(first, "pinned")["targets"] == 2
    assert status(first, "pinned")["inputs"][0]["revision"] == same.git("rev-parse", "HEAD~")
    before = Path("projects-results/links.parquet").read_bytes()
    assert set(statuses(batch(toml, offline=True)).values()) == {"skipped"}
    assert Path("projects-results/links.parquet").read_bytes() == before

    head = grown.commit("Mend the password reset mail again")
    spec.commit("Only its history changes", {"a.md": TOPICS[0]})
    issues(), issues("edited.jsonl", TOPICS[:2])
    write_files(".", {"docs/c.md": TOPICS[2], "part.sdoc": part(TOPICS[1])})
    next(Path("projects-results/projects").glob("damaged-*/links.parquet")).write_bytes(b"")
    shutil.rmtree(next(Path(".data/clones").glob("same-*")))
    second = batch(toml.replace("top = 1", "top = 2"))
    assert [name for name, how in statuses(second).items() if how != "done"] == [
        "pinned",
        "touched",
    ]
    assert status(second, "moved-on")["inputs"][0]["revision"] == head
    assert not any(Path(".data/clones").glob("same-*"))  # to be skipped, it needed no clone


def test_credentials_are_used_and_kept_nowhere(host, capfd):
    host.login, url = "me:right-secret", host.publish(repository("shop"))
    issues()
    result = batch(f"""
        issues = "issues.jsonl"
        [projects]
        right = "{url.replace("://", "://me:right-secret@")}"
        wrong = "{url.replace("://", "://me:wrong-secret@")}"
        none = "{url}"
    """)
    assert statuses(result) == {"right": "done", "wrong": "failed", "none": "failed"}
    assert "terminal prompts disabled" in status(result, "none")["error"]
    assert status(result, "right")["inputs"][0]["place"] == url
    assert "secret" not in f"{result}{result.status.rows()}{capfd.readouterr()}"
    kept = [file for file in Path().rglob("*") if file.is_file() and file.name != "projects.toml"]
    assert not [file for file in kept if b"-secret" in file.read_bytes() or "secret" in str(file)]


def test_a_tracker_is_asked_once_and_its_snapshot_is_kept(github):
    repo = repository("shop")
    for topic in TOPICS:
        github.issue(topic)
    toml = f'issues = "{github.address}"\nprojects = {{a = "repos/shop", b = "repos/shop"}}'
    first = batch(toml)
    assert sum(request.path.endswith("/issues") for request in github.requests) == 1
    assert rows(first, "b").equals(tracemend.link(issues=github.address, commits=repo).table)
    assert statuses(batch(toml)) == {"a": "skipped", "b": "skipped"}
    github.issue("A later one")
    assert status(batch(toml), "a")["sources"] == 4
    kept = first.folder / "snapshots" / status(first, "a")["inputs"][1]["snapshot"]
    assert b"A later one" not in gzip.decompress(kept.read_bytes())
    assert rows(first, "a").height > tracemend.link(issues=kept, commits=repo).table.height


def test_a_spent_rate_limit_holds_for_every_project_of_that_site(github, start):
    other = start(GitHub)
    repository("shop"), other.issue(TOPICS[0])
    github.before = lambda request: Reply({}, 429, {"Retry-After": 3000})
    projects = [f'p{n} = {{issues = "{github.address}{n}"}}' for n in range(5)]
    projects.append(f'other = {{issues = "{other.address}"}}')
    result = batch('commits = "repos/shop"\n[projects]\n' + "\n".join(projects), workers=2)
    assert len(github.requests) == 1
    assert result.status["error"].str.contains("run it again in 50 minutes").sum() == 5
    assert statuses(result)["other"] == "done"


def test_what_cannot_be_read_whole_and_twice_fails_at_once():
    repo = repository("shop")
    repo.git("clone", "--depth=1", repo.path.as_uri(), shallow := Path("shallow").resolve())
    os.mkfifo("pipe")
    with Path("huge.csv").open("wb") as file:
        file.truncate(limits.TABLE.maximum + 1)
    result = batch(f"""
        issues = "{issues()}"
        commits = "repos/shop"
        [projects]
        shallow = "{shallow.as_uri()}"
        pipe = {{issues = "pipe"}}
        huge = {{issues = "huge.csv"}}
    """)
    assert "it is a shallow clone" in status(result, "shallow")["error"]
    assert "can be read twice" in status(result, "pipe")["error"]
    assert "over the limit" in status(result, "huge")["error"]
    assert result.links.collect().is_empty()


def test_a_folder_with_other_files_is_left_alone():
    write_files("mine", {"links.parquet": "precious"})
    with pytest.raises(tracemend.InputError, match="holds other files"):
        batch('issues = "i.csv"\nprojects = ["repo"]', out="mine")
    assert [file.read_text() for file in Path("mine").iterdir()] == ["precious"]
