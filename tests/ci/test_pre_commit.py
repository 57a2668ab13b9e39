"""The hooks of .pre-commit-hooks.yaml, as the real pre-commit runs them from git."""

import sys
from pathlib import Path

import pytest
import yaml

from tests.ci.runners import ROOT, run_bash
from tests.repos import Repo
from tests.synthetic import EXAMPLE

MANIFEST = ROOT / ".pre-commit-hooks.yaml"


@pytest.fixture
def shell(tmp_path):
    """Run commands in a clone with both hooks. They use this environment, to spare an install."""
    Repo("origin", "--bare")
    clone = Repo("clone", remote=str(tmp_path / "origin"))
    hooks = [hook | {"language": "system"} for hook in yaml.safe_load(MANIFEST.read_bytes())]
    files = {
        ".pre-commit-config.yaml": yaml.safe_dump({"repos": [{"repo": "local", "hooks": hooks}]}),
        "tracemend.toml": 'issues = "jira.csv"\ncommits = "."\n',
        "jira.csv": (EXAMPLE / "jira.csv").read_bytes(),
    }
    clone.commit("Start", files)
    clone.git("push", "--set-upstream", "origin", "main")
    clone.git("config", "user.name", "dev-a")
    clone.git("config", "user.email", "a@example.test")
    variables = {"PRE_COMMIT_HOME": str(tmp_path / "home"), "GIT_CONFIG_GLOBAL": "/dev/null"}
    install = f"{sys.executable} -m pre_commit install -t commit-msg -t pre-push"
    assert run_bash(install, clone, variables).returncode == 0
    return lambda command: run_bash(command, clone, variables)


def test_the_manifest_is_valid(tmp_path):
    command = f"{sys.executable} -m pre_commit validate-manifest '{MANIFEST}'"
    done = run_bash(command, ".", {"PRE_COMMIT_HOME": str(tmp_path)})
    assert (done.returncode, done.stdout) == (0, "")


def test_a_commit_gets_a_hint_and_cannot_be_pushed_until_it_cites_its_issue(shell):
    Path("clone/images.py").write_text("def thumbnail(image): return image.resize(PHONE_SIZE)\n")
    done = shell("git add . && git commit -m 'Serve smaller product images to phones'")
    assert (done.returncode, "maybe SHOP-9" in done.stdout) == (0, True), done.stdout
    done = shell("git push")
    assert (done.returncode, "Serve smaller product" in done.stdout) == (1, True), done.stdout
    done = shell("git commit --amend --no-verify -m 'SHOP-9 Serve smaller images' && git push")
    assert done.returncode == 0, done.stdout


def test_a_mistake_in_the_config_blocks_no_commit(shell):
    Path("clone/tracemend.toml").write_text("isues = 'x'\n")
    done = shell("git commit --all -m Mend")
    assert (done.returncode, "unknown key" in done.stdout) == (0, True), done.stdout
