"""The manual's examples run, and print what they show. docs/architecture.md has the rules."""

import ast
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import typer
import yaml

from tests.docs.pages import ROOT, blocks, each_page
from tracemend.cli.commands import app

PARSERS = {
    "python": ast.parse,
    "toml": tomllib.loads,
    "json": lambda code: [json.loads(line) for line in code.splitlines()],
    "yaml": yaml.safe_load,
    "sh": lambda code: subprocess.run(["bash", "-n", "-c", code], check=True),
    "text": str,
}
# Installing is left to .ci/wheel.
PRELUDE = "set -euo pipefail; pip() { :; }\n"


@each_page
def test_blocks_are_well_formed(page):
    """This is all that is known of the blocks that cannot run."""
    commands = typer.main.get_command(app).commands
    for block in blocks(page):
        assert block.language in PARSERS, f"line {block.line}: name the block's language"
        PARSERS[block.language](block.code)
        calls = re.findall(
            r"(?m)(?:^|&& |- |run: )tracemend (\w+)(.*)", join_continued_lines(block.code)
        )
        for name, arguments in calls if block.language != "text" else []:
            known = {option for parameter in commands[name].params for option in parameter.opts}
            given = {word for word in shlex.split(arguments, comments=True) if word[:2] == "--"}
            assert given <= known | {"--help"}, f"line {block.line}"


@each_page
def test_examples_run(page, shop, monkeypatch):
    shutil.copytree(shop, "shop")
    shutil.copytree(ROOT / "examples", "checkout/examples")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("COLUMNS", "80")
    Path("gitconfig").write_text("[user]\nname = dev-a\nemail = dev-a@example.test\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(Path("gitconfig").resolve()))
    for block in filter(lambda block: block.can_run, blocks(page)):
        folder = Path("checkout" if "examples/" in block.code else "shop")
        if block.language == "toml" and (name := re.match(r"# (\S+\.toml)\n", block.code)):
            (folder / name[1]).write_text(block.code, encoding="utf-8")
        elif block.language in ("sh", "python"):
            done = run(block, folder)
            report = f"{page.name}, line {block.line}:\n{block.code}\n{done.stdout}"
            assert done.returncode == 0, report
            assert is_shown(block.shown, done.stdout), report


def run(block, folder):
    if block.language == "python":
        command = [sys.executable, "-c", block.code]
    else:
        script = join_continued_lines(block.code).replace(
            " && ", "\n"
        )  # which `set -e` would overlook
        script = re.sub(r"(?m)^(.*) # fails$", r"\1 && exit 1 || test $? = 1", script)
        command = ["bash", "-c", PRELUDE + script]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    return subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, timeout=120, **output)


def join_continued_lines(code):
    return code.replace("\\\n", " ")


def is_shown(shown, printed):
    """Each line that is shown was printed, in that order. `…` stands for any text."""
    remaining = (line.strip() for line in printed.splitlines())
    patterns = (".*".join(map(re.escape, line.strip().split("…"))) for line in shown.splitlines())
    return all(any(re.fullmatch(p, line) for line in remaining) for p in patterns if p)


def test_output_that_differs_is_noticed():
    assert is_shown("one\n\n… three\n", "one\ntwo\n  two three\n")
    assert not is_shown("two\none\n", "one\ntwo\n")
    assert not is_shown("one\n", "one more\n")
