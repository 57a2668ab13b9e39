"""What a person at a terminal is told, and is told to do next."""

import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import tracemend
from tests.synthetic import EXAMPLE, write_files
from tracemend.cli.commands import app

ISSUES = {"issues": EXAMPLE / "issues.jsonl", "commits": EXAMPLE / "commits.jsonl"}
UNRELATED = {"needs/a.txt": "Zebras graze.", "src/b.py": "pass\n", "src/c.py": "import os\n"}


def said(command, *arguments, **inputs):
    options = [f"--{name}={value}" for name, value in inputs.items()]
    done = CliRunner().invoke(app, [command, *arguments, *options], catch_exceptions=False)
    assert done.exit_code == 0
    return done.output


def test_the_next_step_fits_the_result():
    assert "`tracemend review`" in said("link", **ISSUES)
    assert "`tracemend accept --sheet a.xlsx`" in said("link", out="a.xlsx", **ISSUES)
    assert said("link", out="a.csv", **ISSUES).endswith("Wrote a.csv.\n")
    write_files(".", UNRELATED)
    nothing = said("link", model="tfidf", sources="needs", targets="src")
    assert " 0 suggested" in nothing
    assert "`tracemend explain`" in nothing


def test_a_title_is_not_pushed_aside_by_a_long_path(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    shutil.copytree(EXAMPLE / "src", Path("src", "x" * 50))
    shown = str(tracemend.link(sources=EXAMPLE / "requirements.md", targets="src"))
    requirement, path, *_ = shown.splitlines()
    assert [bool(part) for part in requirement.split("  ")] == [True] * 3  # score, id and title
    assert Path("src", path.strip()).is_file()


@pytest.mark.parametrize(("sentences", "is_noted"), [(3, False), (300, True)])
def test_a_specification_that_stayed_whole_is_pointed_out(sentences, is_noted):
    Path("spec.txt").write_text("The cart shall apply discounts. " * sentences)
    summary = tracemend.link(sources="spec.txt", targets=EXAMPLE / "src").summary()
    assert ("spec.txt is one source" in summary) == is_noted


def test_inspect_shows_how_ids_look_and_which_columns_are_kept():
    Path("spec.csv").write_text("id,title,Safety class\n" + "".join(f"R-{n},a,B\n" for n in "1234"))
    lines = said("inspect", sources="spec.csv", out="spec.jsonl").splitlines()
    assert {"  ids       R-1, R-2, R-3, …", "  also kept Safety class"} <= set(lines)
    assert lines[-1] == "Wrote spec.jsonl."
    assert "  ignored   Safety class" in said("inspect", issues="spec.csv")


def test_a_decision_shows_what_its_ids_stand_for():
    pair = tracemend.link(**ISSUES).claims.row(0, named=True)
    assert str(tracemend.accept(pair["source"], pair["target"], **ISSUES)).splitlines()[1:] == [
        f"  {pair['source']}  {pair['source_title']}",
        f"  {pair['target'][:10]}  {pair['target_title']}",
    ]
    with pytest.raises(tracemend.InputError, match="give its source and its target"):
        tracemend.withdraw(pair["source"], **ISSUES)


def test_export_tells_a_failed_check_from_a_failed_export():
    write_files(".", UNRELATED)
    inputs = {"sources": "needs", "targets": "src", "out": "m.html"}
    assert "It reports that 1 of 2 checks failed. It has no links" in said("export", **inputs)
    tracemend.accept("a.txt", "b.py", sources="needs", targets="src")
    assert "It reports that none of 2 checks failed. Scope" in said("export", **inputs)
