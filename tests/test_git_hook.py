"""The git hook, as git runs it."""

import os
import select
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import tracemend
from tests.audit.projects import configure, issue
from tests.repos import Repo
from tests.synthetic import write_jsonl
from tracemend.git_hook import MIN_HINT_SCORE, find_last_model

OPEN = {"closed": None, "resolution": None}
CHANGE = "def expire_password_reset_token(token):\n    token.expires = 3600\n"


@pytest.fixture
def repo():
    repo = Repo(".")
    issues = [
        issue("SHOP-1", "Password reset token never expires", **OPEN),
        issue("SHOP-2", "Search ignores accents", **OPEN),
        issue("SHOP-3", "Password reset token expires too late"),
    ]
    rule = "[[check.waive]]\nreason = 'Release'\ntitle = 'Release *'"
    configure(rule, issues=write_jsonl("issues.jsonl", issues))
    repo.commit("Start", {".gitignore": ".cache\n", "accounts.py": "pass\n"})
    Path("accounts.py").write_text(CHANGE)
    return repo


def commit_all(message):
    identity = ("-c", "user.name=dev-a", "-c", "user.email=a@example.test")
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", *identity, "commit", "--all", "--message", message]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def hint(message):
    Path("message").write_text(message)
    return str(tracemend.hook("message"))


def test_it_suggests_an_open_issue_and_leaves_the_commit_alone(repo):
    tracemend.hook(install=True)
    Path("polars.py").write_text("raise SystemExit('a file of the repository was imported')")
    done = commit_all("Mend it")
    assert done.returncode == 0
    assert done.stderr.splitlines()[1].startswith("  maybe SHOP-1")
    assert "SHOP-3" not in done.stderr
    assert repo.git("log", "-1", "--format=%B") == "Mend it"


def test_a_mistake_in_the_config_blocks_no_commit(repo):
    tracemend.hook(install=True)
    configure("isues = 'x'")
    done = commit_all("Mend it")
    assert (done.returncode, "unknown key" in done.stderr) == (0, True)


def test_it_is_silent_where_no_issue_is_needed(repo):
    repo.git("add", "accounts.py")
    assert [hint(text) for text in ("SHOP-2 Mend", "Release 2", "fixup! Start")] == [""] * 3
    assert "maybe SHOP-1" in hint("Mend\n# On branch SHOP-2\n# ---- >8 ----\nSHOP-2")


@pytest.mark.parametrize(("setting", "mark"), [(";", ";"), ("auto", "@"), ("//", "//")])
def test_it_passes_over_comments_whatever_marks_them(repo, setting, mark):
    repo.git("add", "accounts.py")
    repo.git("config", "core.commentString" if len(mark) > 1 else "core.commentChar", setting)
    assert "cites no known issue" in hint(f"Mend\n\n{mark} On branch SHOP-2\n{mark}\n")
    assert hint(f"Mend SHOP-2\n\n{mark} On branch main\n") == ""


def test_it_is_silent_with_only_weak_guesses_unless_asked_directly(repo):
    Path("accounts.py").write_text("def log_in(user, password): pass\n")
    repo.git("add", "accounts.py")
    assert 0 < tracemend.hook().table["score"].max() < MIN_HINT_SCORE
    assert hint("Mend it") == ""


def test_it_names_the_issue_of_the_branch(repo):
    repo.switch("feature/shop-2-accents", create=True)
    assert "the branch names SHOP-2" in hint("Mend")


def test_it_works_before_the_first_commit(repo):
    repo.git("checkout", "--orphan", "new")
    repo.git("rm", "--cached", "issues.jsonl")
    repo.git("add", "accounts.py")
    assert tracemend.hook().table["source"][0] == "SHOP-1"


def test_it_downloads_nothing(repo):
    with socket.create_server(("127.0.0.1", 0)) as server:
        configure(issues=f"jira:http://127.0.0.1:{server.getsockname()[1]}/browse/SHOP")
        with pytest.raises(tracemend.InputError, match="no whole download"):
            tracemend.hook()
        assert select.select([server], [], [], 0)[0] == []


def test_it_scores_with_the_model_last_saved_for_this_clone(repo):
    repo.commit("SHOP-3 Expire the token", {"tokens.py": "expires = 1\n"})
    Path("accounts.py").write_text(CHANGE * 2)
    repo.git("add", "accounts.py")
    shipped = tracemend.hook()
    for name in ("first", "last"):
        tracemend.train(model="evidence", out=name, learner="none")
    found = tracemend.hook()
    assert str(found).endswith(f"(scored by {Path('last').resolve()})")
    assert found.table.equals(tracemend.hook(model="last").table)
    assert not found.table.equals(shipped.table)

    other = Repo("other")
    other.commit("SHOP-3 Start", {"a.py": "pass\n"})
    tracemend.train(model="evidence", out="foreign", commits="other")
    assert str(tracemend.hook()) == str(found)
    tracemend.train(model="evidence", out="last", commits="other")
    assert "scored by" not in str(tracemend.hook())
    Path("last").unlink()
    assert "scored by" not in str(tracemend.hook())


def test_another_project_in_the_place_of_a_clone_does_not_get_its_model(repo):
    repo.commit("SHOP-3 Expire the token", {"tokens.py": "expires = 1\n"})
    tracemend.train(model="evidence", out="model", learner="none")
    assert find_last_model(repo.path)
    Path(".git").rename("earlier")
    Repo(".").commit("Another start")
    assert find_last_model(repo.path) is None


def test_installing_says_if_it_has_no_issues(repo, caplog):
    tracemend.hook(install=True)
    assert not caplog.text
    Path("tracemend.toml").unlink()
    tracemend.hook(install=True)
    assert "cannot work yet: the hook needs the issues" in caplog.text


def test_another_s_hook_is_kept(repo):
    tracemend.hook(install=True)
    tracemend.hook(install=True)
    Path(".git/hooks/commit-msg").write_text("#!/bin/sh\nlint\n")
    with pytest.raises(tracemend.InputError, match="there is a hook already"):
        tracemend.hook(install=True)
    repo.git("config", "core.hooksPath", "shared-hooks")
    with pytest.raises(tracemend.InputError, match="shares these hooks"):
        tracemend.hook(install=True)


@pytest.mark.parametrize("call", ["hook('message')", "check(commits='.')"])
def test_a_silent_hook_and_a_plain_check_load_no_model_and_no_document_library(repo, call):
    Path("message").write_text("SHOP-1 Mend it")
    script = f"import sys, tracemend; str(tracemend.{call}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"tracemend.models", "jinja2", "markupsafe", "xlsxwriter"} & set(modules)
