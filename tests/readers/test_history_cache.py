"""A run with the cache of earlier runs gives what a run without any does."""

import hashlib
import os
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tracemend
from tests.repos import START, Repo
from tests.synthetic import write_jsonl
from tracemend.core.artifacts import STRING_LIST
from tracemend.readers.git.graph import CommitGraph
from tracemend.readers.git.history import read_history
from tracemend.readers.git.repository import Repository
from tracemend.references import issue_references, issue_syntax

KEYS = ["SHOP-1", "SHOP-2", "CART-3", "4", "5", "app-k3x9", "app-abcd", "app-zzzz", "app-12z"]
WORDINGS = ["Fixes {}", "{} Tidy up", "Work\n\nSee {}, {}", 'Revert "{} Tidy up"', "Work ({})"]
TRIES = int(os.environ.get("TRACEMEND_TRIES", "3"))


@pytest.fixture(autouse=True)
def cache_every_message(monkeypatch):
    monkeypatch.setattr(issue_references, "_MIN_CACHED_MESSAGES", 1)


def cache_files():
    return sorted(Path(os.environ["TRACEMEND_CACHE"]).glob("*.rows"))


class Project:
    """A repository, a tracker and the options to read them with, which change at random."""

    def __init__(self, rng):
        self.rng, self.repo, self.keys = rng, Repo("repo"), {"SHOP-1"}
        self.options = {"commits": "repo"}
        for _ in range(4):
            self.commit()

    def commit(self):
        cited = [f"#{key}" if key.isdecimal() else key for key in self.rng.sample(KEYS, 2)]
        name = self.rng.choice(["cart.py", "CHANGELOG.md"])
        at = START + timedelta(days=self.rng.randrange(300))  # often before its parent
        message = self.rng.choice(WORDINGS).format(*cited)
        self.repo.commit(message, {name: f"{self.rng.random()}\n"}, at=at)

    def any_commit(self):
        return self.rng.choice(self.repo.git("rev-list", "--all").split())

    def merge(self):
        parents = ["-p", "HEAD", "-p", self.any_commit(), "-p", self.any_commit()]
        merge = self.repo.git("commit-tree", "HEAD^{tree}", *parents, "-m", "Merge SHOP-2")
        self.repo.git("reset", "--quiet", "--hard", merge)

    def move_head(self):
        self.repo.git("switch", "--force", "-C", self.rng.choice("abc"), self.any_commit())

    def amend_and_prune(self):
        self.repo.git("commit", "--amend", "--allow-empty", "-m", f"CART-3 {self.rng.random()}")
        self.repo.git("reflog", "expire", "--expire=now", "--all")
        self.repo.git("prune")

    def tag(self):
        self.repo.git("tag", "--force", "--annotate", "--message=One", "v1", self.any_commit())

    def replace_and_annotate(self):
        self.repo.git("notes", "add", "--force", "--message=Fixes SHOP-2", "HEAD")
        if " " in self.repo.git("rev-list", "-1", "--parents", "HEAD"):
            self.repo.git("replace", "--force", "--graft", "HEAD")

    def cut_or_deepen(self):
        shallow = Path(self.repo, ".git/shallow")
        if shallow.exists():
            shallow.unlink()
        else:
            shallow.write_text(f"{self.any_commit()}\n")

    def rename_author(self):
        mailmap = f"Author {self.rng.choice('AB')} <one@example.test>\n"
        Path(self.repo, ".mailmap").write_text(mailmap)

    def change_tracker(self):
        self.keys = {"SHOP-1"} | (self.keys ^ set(self.rng.sample(KEYS, 3)))

    def change_options(self):
        self.options = {"commits": "repo", "all_branches": self.rng.random() < 0.5}

    def damage_cache(self):
        for file in self.rng.sample(cache_files(), len(cache_files()) // 3):
            file.write_bytes(file.read_bytes()[: self.rng.choice([0, -9])])

    def store_twice(self):
        for file in cache_files():
            file.with_stem(f"{file.stem}0").write_bytes(file.read_bytes())

    def edit(self):
        edits = [self.commit] * 3 + [self.merge, self.move_head, self.change_tracker] * 2
        edits += [self.tag, self.replace_and_annotate, self.rename_author, self.change_options]
        edits += [self.damage_cache, self.store_twice, self.cut_or_deepen]
        if not Path(self.repo, ".git/shallow").exists():  # git would prune what lies beyond
            edits.append(self.amend_and_prune)
        self.rng.choice(edits)()

    def read(self):
        issues = write_jsonl("issues.jsonl", [{"id": key, "title": "Work"} for key in self.keys])
        found = tracemend.inspect(issues=issues, **self.options)
        return found.artifacts, found.declared, found.dangling


@pytest.mark.parametrize("seed", range(TRIES))
def test_a_warm_run_equals_a_cold_one_after_any_edits(seed, monkeypatch):
    project = Project(random.Random(seed))
    for step in range(8):
        for _ in range(3):
            project.edit()
        warm = project.read()
        with monkeypatch.context() as patch:
            patch.setenv("TRACEMEND_CACHE", f"empty-{step}")
            for with_cache, without in zip(warm, project.read(), strict=True):
                assert_frame_equal(with_cache, without)


def test_runs_at_the_same_time_agree():
    project = Project(random.Random(0))
    for _ in range(2):
        project.commit()
        with ThreadPoolExecutor(3) as pool:
            first, *others = pool.map(read_history, [project.repo.path] * 3)
        assert set(first[0]["id"]) == set(project.repo.git("rev-list", "HEAD").split())
        for rows, _ in others:
            assert_frame_equal(rows, first[0])


def test_a_second_run_walks_and_parses_only_the_new_commit(monkeypatch):
    repo = Repo("repo")
    old = [repo.commit(f"SHOP-1 Step {number}") for number in range(3)]
    tracemend.check(issues=write_jsonl("a.jsonl", [{"id": "SHOP-1", "title": "A"}]), commits=repo)
    new = repo.commit("SHOP-2 Go on")
    printed, parsed = [], []
    read_git, parse = Repository.read_git, issue_syntax.ReferenceParser.parse

    def spy_on_git(*arguments, lines):
        printed.append(read_git(*arguments, lines=lines))
        return printed[-1]

    def spy_on_parser(parser, subject, body):
        parsed.append(subject)
        return parse(parser, subject, body)

    monkeypatch.setattr(Repository, "read_git", spy_on_git)
    monkeypatch.setattr(issue_syntax.ReferenceParser, "parse", spy_on_parser)
    issues = write_jsonl("a.jsonl", [{"id": f"SHOP-{n}", "title": "A"} for n in (1, 2)])

    assert tracemend.check(issues=issues, commits=repo).passed
    assert [commit.encode() in b"".join(printed) for commit in (*old[:2], new)] == [0, 0, 1]
    assert parsed == ["SHOP-2 Go on"]


@pytest.mark.parametrize("seed", range(30))
def test_ancestors_are_those_that_a_plain_search_finds(seed):
    rng = random.Random(seed)
    parents = {
        str(n): [str(rng.randrange(n)) for _ in range(rng.randrange(3)) if n] for n in range(12)
    }
    tips = rng.sample(sorted(parents), 2)
    reached = list(tips)
    for commit in reached:
        reached += parents[commit]
    ids = rng.sample(sorted(parents), 11)
    lists = pl.Series([parents[id] for id in ids], dtype=STRING_LIST)

    found = CommitGraph.from_commits(pl.Series(ids), lists).find_ancestors(tips)

    expected = sorted(set(reached)) if set(reached) <= set(ids) else None
    assert (None if found is None else sorted(found)) == expected


def test_the_version_of_the_parsing_rules_changes_with_them():
    """If this fails, raise `_RULES_VERSION` so that no cached reference is used, and update it."""
    source = Path(issue_syntax.__file__).read_text("utf-8")
    assert hashlib.sha256(source.encode()).hexdigest()[:12] == "e6ca82c9b0d5"
