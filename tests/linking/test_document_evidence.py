"""Evidence from outside the two texts: history, structure and other levels."""

import os
import random
from pathlib import Path

import polars as pl
import pytest

import tracemend
from tests.repos import Repo
from tests.synthetic import vocabulary, write_files
from tracemend.readers.git import file_history
from tracemend.readers.git.document_history import read_document_history
from tracemend.readers.project import read_inputs

COUNT = 8
WORDS = vocabulary(random.Random(0), 600)


def requirement(n):
    return f"## REQ-{n} {WORDS[n]}\n\nIt shall {' '.join(WORDS[20 + 8 * n : 28 + 8 * n])}.\n\n"


def function(n):
    """Code that shares no word with any requirement."""
    first, *rest = WORDS[200 + 8 * n : 208 + 8 * n]
    return f"def {first}():\n" + "".join(f"    {word}_value = {word}()\n" for word in rest)


def file_of(n):
    return f"{WORDS[400 + n]}.py"


def firsts(table):
    return dict(table.filter(rank=1).select("source", "target").rows())


def grow(repo, files_of=lambda n: {f"src/{file_of(n)}": function(n)}):
    """Commit each requirement with its code, and return the hashes."""
    specs = ("".join(map(requirement, range(n + 1))) for n in range(COUNT))
    return [repo.commit("Work", {"spec.md": spec, **files_of(n)}) for n, spec in enumerate(specs)]


ANSWERS = {f"REQ-{n}": file_of(n) for n in range(COUNT)}
INPUTS = {"sources": "project/spec.md", "targets": "project/src"}


def test_the_commit_that_added_a_requirement_shows_its_file():
    hashes = grow(Repo("project"))
    table = tracemend.link(**INPUTS).table
    assert firsts(table) == ANSWERS
    reasons = table.filter(source="REQ-3", rank=1)["reasons"].item()
    assert reasons.startswith(f"added in the same commit as this requirement ({hashes[3][:7]})")
    assert tracemend.link(**INPUTS).table.equals(table)  # from the cache


def test_functions_keep_their_origin_when_they_move_and_requirements_when_they_are_wrapped():
    repo = Repo("project")
    grow(repo)
    together = "\n".join(function(n) for n in random.Random(1).sample(range(COUNT), COUNT))
    wrapped = Path("project/spec.md").read_text().replace("shall ", "shall\n")
    removed = {f"src/{file_of(n)}": None for n in range(COUNT)} | {"spec.md": None}
    repo.commit("Tidy", removed | {"src/all.py": together, "docs/needs.md": wrapped})
    table = tracemend.link(sources="project/docs", targets="project/src", unit="function").table
    assert firsts(table) == {f"REQ-{n}": f"all.py::{WORDS[200 + 8 * n]}" for n in range(COUNT)}


@pytest.mark.parametrize("says", ["Implement REQ-{n}.", "Make it {words}"])
def test_messages_count_when_the_requirements_are_in_another_place(says):
    repo = Repo("project")
    for n in range(COUNT):
        message = says.format(n=n, words=" ".join(WORDS[20 + 8 * n : 24 + 8 * n]))
        repo.commit(message, {f"src/{file_of(n)}": function(n)})
    write_files("docs", {"spec.md": "".join(map(requirement, range(COUNT)))})
    found = firsts(tracemend.link(sources="docs/spec.md", targets="project/src").table)
    assert len(found.items() & ANSWERS.items()) >= COUNT - 1


@pytest.mark.parametrize("options", [["--depth=1"], ["--filter=blob:none"]])
def test_a_clone_without_the_history_still_links_and_suggests_nothing_from_it(options):
    repo = Repo("origin")
    grow(repo)
    repo.clone("project", *options)
    table = tracemend.link(**INPUTS).table
    assert table.height == COUNT * COUNT
    assert table.filter(status="suggested").is_empty()


@pytest.mark.parametrize("commits", [0, 2])
def test_a_repository_without_the_files_has_no_history(commits):
    repo = Repo("project")
    for n in range(commits):
        repo.commit("Start", {"README.md": requirement(n)})
    files = {
        "spec.md": "# REQ-1 Cart\nSum it.\n# REQ-2 Search\nFind it.",
        "src/cart.py": "cart = 1",
    }
    for folder in ("project", "plain"):
        write_files(folder, files | {"src/search.py": "search = 1"})
    plain = tracemend.link(sources="plain/spec.md", targets="plain/src").table
    assert tracemend.link(**INPUTS).table.equals(plain)


def test_renamed_files_are_followed_and_old_commits_are_left_out(monkeypatch):
    repo = Repo("project")
    repo.commit("Too old", {"old.py": function(0)})
    repo.commit("Add", {"a b.py": function(1), "image.png": b"\0"})
    repo.commit("Move", {"a b.py": None, "größe/c.py": function(1)})
    monkeypatch.setattr(file_history, "MAX_COMMITS", 2)
    history = file_history.read_file_history(repo.path, ["*.py"], [])
    assert history.commits["message"].str.strip_chars().to_list() == ["Add", "Move"]
    assert history.changes["commit", "path"].rows() == [(0, "größe/c.py"), (1, "größe/c.py")]


@pytest.mark.skipif(os.name == "nt", reason="Windows forbids such names")
@pytest.mark.parametrize("folder", ["a [b]*", "back\\new", 'a "b"\tc\nd', "wide\u3000space"])
def test_odd_names_and_messages_do_not_change_the_history(folder):
    repo = Repo("project")
    for n in range(2):
        files = {f"{folder}/{file_of(n)}": function(n), f"spec/{n}.md": requirement(n)}
        repo.commit("Add\x01\n\ndiff --git a b\n+++ spec/0.md\n+text\n", files)
    loaded = read_inputs({"sources": "project/spec", "targets": f"project/{folder}"})
    history = read_document_history(loaded.inputs, loaded.sources, loaded.targets)
    for side in (history.sources, history.targets):
        assert (side.changed.nnz, side.written.nnz) == (2, 2)


def reasons_of(n):
    table = tracemend.link(**INPUTS).table
    return table.filter(source=f"REQ-{n}", target=file_of(n))["reasons"].item()


def test_a_reason_says_what_the_commit_did():
    repo = Repo("project")
    spec = "".join(map(requirement, range(COUNT)))
    repo.commit(
        "Start", {"spec.md": spec} | {f"src/{file_of(n)}": function(n) for n in range(COUNT)}
    )
    repo.switch("topic", create=True)
    spec = spec.replace(f"{WORDS[27]}.", f"{WORDS[27]} {' '.join(WORDS[500:505])}.")
    repo.commit("Work", {"spec.md": spec, f"src/{file_of(0)}": function(0) + "one_more_line = 1\n"})
    repo.switch("main")
    merge = repo.merge("topic", "Merge")
    reasons = reasons_of(0)
    assert f"changed in a merge that wrote part of this requirement ({merge[:7]})" in reasons
    assert "together" not in reasons


def test_no_commit_is_named_for_a_phrase_that_it_added_to_another_file():
    repo = Repo("project")
    for n in range(COUNT):
        phrase = " ".join(WORDS[20 + 8 * n : 24 + 8 * n])
        repo.commit("Work", {f"notes/{n}.md": phrase, f"src/{file_of(n)}": function(n)})
    repo.commit("Specify", {"spec.md": "".join(map(requirement, range(COUNT)))})
    assert "commit" not in reasons_of(3)


def test_the_oldest_commit_of_a_shallow_clone_is_not_named():
    repo = Repo("origin")
    hashes = grow(repo)
    repo.clone("project", f"--depth={COUNT - 1}")
    reasons = tracemend.link(**INPUTS).table["reasons"].str.join("\n").item()
    assert hashes[2][:7] in reasons
    assert hashes[1][:7] not in reasons


SDOC = (
    "[DOCUMENT]\nTITLE: Pump\n\n[[SECTION]]\nTITLE: Old\n\n[[/SECTION]]\n\n"
    "[[SECTION]]\nTITLE: Valves\n\n[REQUIREMENT]\nUID: REQ-1\nSTATEMENT: It shall close.\n"
)
WITH_HEADINGS = {
    "a.md": "# Pump\n## Old\n## Valves\n### REQ-1 Closing\nIt shall close.\n### REQ-2 B\nText.",
    "b.md": "# Pump\n## Old\n## Valves\n- REQ-1: It shall close.\n- REQ-2: It shall open.",
    "oft.md": "# Pump\n## Old\n## Valves\n### Closing\n`req~close~1`\n\nIt shall close.",
    "a.sdoc": SDOC,
    "a.trlc": 'package P\nsection "Pump" { section "Old" {} section "Valves" {\n'
    'Need A { text = "It shall close." } } }',
}


@pytest.mark.parametrize("name", WITH_HEADINGS)
def test_a_requirement_knows_the_headings_above_it(name):
    folder = write_files("docs", {name: WITH_HEADINGS[name]})
    sources = read_inputs({"sources": Path(folder) / name}).sources
    assert sources["headings"].to_list()[0] == ["Pump", "Valves"]


def test_headings_tell_apart_requirements_with_equal_words():
    names = ["Map_Add", "Map_Clone", "Map_Destroy", "List_Clear"]
    spec = "".join(
        f"## {name}\n\nSRS-{n}: It shall fail on NULL.\n\n" for n, name in enumerate(names)
    )
    code = "".join(f"int {name}(void* it) {{\n    return it == NULL;\n}}\n" for name in names[::-1])
    write_files("project", {"spec.md": spec, "src/all.c": code})
    table = tracemend.link(unit="function", **INPUTS).table
    assert firsts(table) == {f"SRS-{n}": f"all.c::{name}" for n, name in enumerate(names)}
    assert "its name is like the heading 'Map_Add'" in table["reasons"][0]


LEVELS = """
[levels]
needs = "spec.md"
code = "src"
tests = "tests"

[[relations]]
source = "needs"
target = "code"

[[relations]]
source = "needs"
target = "tests"
"""


def test_a_test_of_the_linked_code_is_found():
    files = {"spec.md": "".join(map(requirement, range(COUNT))), "tracemend.toml": LEVELS}
    for n in range(COUNT):
        files[f"src/{file_of(n)}"] = f"# Implements REQ-{n}\n{function(n)}"
        files[f"tests/test_{file_of(n)}"] = f"import {file_of(n)[:-3]}\n\ndef test_it(): pass\n"
    write_files(".", files)
    alone = tracemend.link(between="needs,tests").table
    assert firsts(alone) == {f"needs:REQ-{n}": f"tests:test_{file_of(n)}" for n in range(COUNT)}
    assert tracemend.link().table.filter(pl.col("target").str.starts_with("tests:")).equals(alone)
