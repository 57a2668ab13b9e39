"""What differs on Windows and macOS, as far as any system can show it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tracemend
from tests.repos import Repo
from tests.synthetic import EXAMPLE, write_jsonl
from tracemend.core.paths import is_valid_path

TITLE = "返金 refund voucher für Kraków"
INPUTS = ("--issues", "issues.jsonl", "--commits", "commits.jsonl")
NARROW_ENCODINGS = [
    {"PYTHONIOENCODING": "cp1252"},
    {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
]


@pytest.fixture
def project():
    write_jsonl("issues.jsonl", [{"id": "SHOP-1", "title": TITLE, "resolution": "Fixed"}])
    write_jsonl("commits.jsonl", [{"sha": "abc1234", "message": TITLE}])


def run(*arguments, environment, stdout=subprocess.PIPE):
    command = [sys.executable, "-m", "tracemend", *arguments]
    return subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, env=os.environ | environment
    )


@pytest.mark.parametrize(
    ("arguments", "environment"),
    [
        (["check"], NARROW_ENCODINGS[0]),
        (["check"], NARROW_ENCODINGS[1]),
        (["check", "--format", "json"], NARROW_ENCODINGS[0]),
        (["link", "--out", "/dev/stdout"], NARROW_ENCODINGS[0]),
    ],
)
def test_a_pipe_gets_utf8_and_line_feeds(project, arguments, environment):
    printed = run(*arguments, *INPUTS, environment=environment).stdout
    assert TITLE.encode() in printed
    assert b"\r" not in printed


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_its_own_code_page(project):
    screen, terminal = os.openpty()
    done = run("check", *INPUTS, environment=NARROW_ENCODINGS[0], stdout=terminal)
    shown = os.read(screen, 1 << 16)
    os.close(terminal)
    os.close(screen)
    assert (done.returncode, done.stderr) == (1, b"")
    assert "?? refund voucher für Kraków".encode("cp1252") in shown


def test_no_library_in_a_worker_sees_the_pipe_of_requests():
    """On Windows, one that examined it would hang."""
    script = (
        "import os, stat\n"
        "from tracemend.batching import worker\n"
        "worker._handle_request = lambda request: {'is_pipe': stat.S_ISFIFO(os.fstat(0).st_mode)}\n"
        "worker.main()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes, start_new_session=True) as child:
        child.stdin.write(b"{}\n")
        child.stdin.flush()
        assert json.loads(child.stdout.readline()) == {"is_pipe": False}


def test_a_checkout_with_windows_line_ends_gives_the_same_results(monkeypatch):
    shutil.copytree(EXAMPLE, "unix")
    repo = Repo("unix")
    monkeypatch.chdir(repo)
    inputs = {"sources": "requirements.md", "targets": "src", "unit": "function"}
    source, target = tracemend.link(**inputs).table.filter(status="suggested").row(0)[:2]
    tracemend.accept(source, target, by="dev-a", **inputs)
    repo.commit("Start", {"notes.txt": "A change\n"})
    expected = tracemend.link(**inputs).table, str(tracemend.check(**inputs))

    monkeypatch.chdir(repo.clone("../windows", "--config=core.autocrlf=true"))
    assert b"\r\n" in Path(".tracemend/decisions.jsonl").read_bytes()
    assert tracemend.link(**inputs).table.equals(expected[0])
    assert str(tracemend.check(**inputs)) == expected[1]


def test_a_gitignore_need_not_be_utf8():
    shutil.copytree(EXAMPLE / "src", "src")
    Path("src/.gitignore").write_bytes("# Für den Bau\ncart.py\n".encode("cp1252"))
    targets = tracemend.link(sources=EXAMPLE / "requirements.md", targets="src").table["target"]
    assert "cart.py" not in targets
    assert "search.py" in targets


def test_names_that_windows_reserves_are_known(monkeypatch):
    valid = ["src/auxiliary.c", "console/a b.md", ".gitignore", "com10.c", "docs/änderung.md"]
    invalid = [
        "src/aux.c",
        "NUL",
        "con/a.c",
        "D:notes.md",
        "why?.md",
        "a./b",
        "a\\b",
        "com1.tar.gz",
    ]
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        found = list(filter(is_valid_path, valid + invalid))
    assert found == valid
