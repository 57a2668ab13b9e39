"""The installed command, as a shell runs it."""

import contextlib
import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tracemend
from tests.synthetic import EXAMPLE, history, write_files, write_jsonl

ROOT = Path(__file__).parents[2]
ISSUES = ("--issues", str(EXAMPLE / "issues.jsonl"))
COMMITS = ("--commits", str(EXAMPLE / "commits.jsonl"))


def run(*arguments, **options):
    command = [sys.executable, "-m", "tracemend", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def test_link_writes_the_table_that_the_api_returns():
    done = run("link", *ISSUES, *COMMITS, "--out", "links.csv")
    assert (done.returncode, done.stdout) == (0, "")
    assert "2 links declared, 5 suggested" in done.stderr
    assert (
        Path("links.csv").read_text().startswith("source,target,rank,score,status,relation,origin")
    )
    assert Path("links.csv").read_text() == (
        tracemend.link(issues=ISSUES[1], commits=COMMITS[1]).table.write_csv()
    )


def test_the_examples_in_the_readme_run():
    commands = re.findall(
        r"tracemend (link [^\n`]*examples/[^\n`]*)", (ROOT / "README.md").read_text()
    )
    assert commands
    for command in commands:
        done = run(*shlex.split(command), cwd=ROOT)
        assert done.returncode == 0, done.stderr
        assert " shares '" in done.stdout
        assert "5 suggested" in done.stdout


def test_a_config_file_stands_for_the_input_options():
    Path("tracemend.toml").write_text(f"issues = '{ISSUES[1]}'\ncommits = '{COMMITS[1]}'\n")
    assert "9 issues, 12 commits" in run("link").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((*ISSUES, "--commits", "folder"), "folder: git cannot open it"),
        (("--issues", "no-id.csv", *COMMITS), "no-id.csv, header: no id column"),
        (("--issues", "twice.csv", *COMMITS), "twice.csv, line 3: the id '1' is also on line 2"),
        (("--issues", "date.csv", *COMMITS), "date.csv, line 2: cannot read 'soon'"),
        (("--issues", "empty.csv", *COMMITS), "empty.csv: the file is empty"),
        ((*ISSUES, *COMMITS, "--links", "links.csv"), "line 2: the source 'SHOP-99' is not among"),
        ((*ISSUES, "--targets", "folder"), "folder: the folder is empty"),
        ((*ISSUES, *COMMITS, "--targets", "."), "cannot be ranked together"),
        (ISSUES, "add --commits or --targets"),
        ((*ISSUES, *COMMITS, "--top", "many"), "--top must be a whole number"),
        ((*ISSUES, *COMMITS, "--alpha", "1"), "--alpha must be at least 0 and below 1"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(arguments, cause):
    files = {
        "no-id.csv": "name,title\na,b\n",
        "twice.csv": "id,title\n1,a\n1,b\n",
        "date.csv": "id,title,created\n1,a,soon\n",
        "empty.csv": "",
        "links.csv": "source,target\nSHOP-99,abc\n",
        "out.csv": "earlier result",
    }
    write_files(".", files)
    Path("folder").mkdir()
    done = run("link", *arguments, "--out", "out.csv")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert Path("out.csv").read_text() == "earlier result"


@pytest.mark.parametrize(
    ("out", "cause"),
    [("issues.jsonl", "also an input"), ("no/a.csv", "folder that exists"), ("a.pdf", "format")],
)
def test_a_bad_destination_is_refused(out, cause):
    shutil.copy(ISSUES[1], "issues.jsonl")
    with pytest.raises(tracemend.InputError, match=cause):
        tracemend.link(issues="issues.jsonl", commits=COMMITS[1], out=out)
    assert Path("issues.jsonl").read_bytes() == Path(ISSUES[1]).read_bytes()


def test_text_stays_text_in_sheets_and_terminals():
    title = "=HYPERLINK(1) refund [bold]voucher\x1b[2J"
    issues = write_jsonl("i.jsonl", [{"id": "=1+1", "title": title}])
    commits = write_jsonl("c.jsonl", [{"sha": "@a", "message": "-refund voucher bold hyperlink"}])
    shown = str(tracemend.link(issues=issues, commits=commits, out="out.csv"))
    with Path("out.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["source"], row["target"], row["source_title"]) == ("'=1+1", "'@a", "'" + title)
    assert "[bold]voucher" in shown
    assert "\x1b" not in shown


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_is_shown_to_a_terminal():
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "tracemend", "link", *ISSUES, *COMMITS]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(screen, 1 << 16):
                shown += chunk
    os.close(screen)
    assert b"Finding candidates" in shown


def test_help_imports_nothing_heavy():
    done = run("link", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "--issues" in done.stdout
    assert not re.search(
        r"\| +(numpy|polars|scipy|pydantic|pydantic_core)$", done.stderr, re.MULTILINE
    )


def test_a_side_on_the_command_line_replaces_the_config_s():
    Path("tracemend.toml").write_text(f"issues = '{ISSUES[1]}'\ncommits = '{COMMITS[1]}'\n")
    assert "9 issues, 8 targets" in tracemend.link(targets=EXAMPLE / "src").summary()


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdout")
def test_rows_can_be_redirected_or_piped():
    inputs = history(60).inputs()
    link = f"{shlex.quote(sys.executable)} -m tracemend link --top all --out /dev/stdout"
    link += f" --issues {inputs['issues']} --commits {inputs['commits']}"
    done = subprocess.run(f"{link} > all.csv; {link} | head -1", shell=True, capture_output=True)
    assert len(Path("all.csv").read_text().splitlines()) == 1 + 60 * 120
    assert done.stdout.startswith(b"source,target")
    assert b"error" not in done.stderr.lower()
