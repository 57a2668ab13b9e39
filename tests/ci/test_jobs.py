"""The GitHub Action and the GitLab job, against local trackers."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.ci.runners import ACTION, GITLAB_TEMPLATE, ROOT, GitHubRunner, check_out, run_gitlab_job
from tests.readers.remote import servers
from tests.readers.remote.snapshots import fill
from tests.repos import Repo


def make_origin(tracker):
    """A project with an old commit that cites no issue, which no later change has to answer for."""
    tracker.page_size = 10
    fill(tracker, 60)
    origin = Repo("origin")
    config = f'issues = "{tracker.address}"\ncommits = "."\n'
    trap = "raise SystemExit('a file of the repository was imported')"
    origin.commit("Start", {"tracemend.toml": config, "secrets.py": trap, "polars.py": trap})
    return origin


def describe_push(origin, message, *, is_private=False):
    before = origin.git("rev-parse", "HEAD")
    after = origin.commit(message, {"cart.py": message})
    repository = {"default_branch": "main", "private": is_private}
    return {"ref": "refs/heads/main", "before": before, "after": after, "repository": repository}


def assert_holds_no_token(folder):
    files = [file for file in Path(folder).rglob("*") if file.is_file()]
    assert any(file.name == "snapshot.jsonl" for file in files)
    assert not [file for file in files if servers.TOKEN.encode() in file.read_bytes()]


def test_the_action_fails_with_check_and_downloads_only_what_is_new(github):
    origin, runner = make_origin(github), GitHubRunner(github.url)
    event = describe_push(origin, "Round the total")
    workspace = check_out(origin, "main")
    job = runner.run(workspace, "push", event, sarif="the findings.sarif")
    assert (job.status, job.outputs["passed"]) == (1, "false"), job.log
    assert "Round the total" in job.summary
    assert "Start" not in job.summary
    assert Path(job.outputs["markdown"]).read_text("utf-8") == job.summary
    assert json.loads((workspace / "the findings.sarif").read_bytes())["runs"]
    assert re.fullmatch(r"(?s)::stop-commands::(\w+)\n.*Round the total.*\n::\1::\n", job.log)
    assert github.requests[0].headers["authorization"] == f"Bearer {servers.TOKEN}"
    first = len(github.requests)

    number = github.issue("Totals are not rounded")
    event = describe_push(origin, f"Round the total, fixes #{number}")
    job = runner.run(check_out(origin, "main"), "push", event)
    assert (job.status, job.outputs["passed"]) == (0, "true"), job.log
    later = github.requests[first:]
    assert "since" in later[0].query
    assert len(later) <= 4 < first
    assert len(runner.caches) == 2
    for cache in runner.caches.values():
        assert_holds_no_token(cache)


@pytest.mark.parametrize("is_private", [False, True])
def test_a_private_tracker_stays_out_of_a_cache_that_forks_can_read(start, github, is_private):
    jira = start(servers.Jira)
    origin, runner = make_origin(jira), GitHubRunner(github.url)
    event = describe_push(origin, "SHOP-1 Round the total", is_private=is_private)
    secrets = {"JIRA_URL": jira.url, "JIRA_API_TOKEN": servers.TOKEN}
    job = runner.run(check_out(origin, "main"), "push", event, environment=secrets)
    assert job.status == 0, job.log
    assert bool(runner.caches) == is_private


def test_an_input_is_never_run_as_code(github):
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]
    origin = make_origin(github)
    event, workspace = describe_push(origin, "Fixes #1"), check_out(origin, "main")
    command = "$(touch ran); touch ran"
    job = GitHubRunner(github.url).run(
        workspace, "push", event, arguments=f"--no-such '{command}'", sarif=command, range=command
    )
    assert (job.status, job.outputs["passed"]) == (2, "")
    assert "could not check" in job.summary
    assert not (workspace / "ran").exists()


def test_the_gitlab_job_fails_with_check_and_downloads_only_what_is_new(gitlab):
    origin, cache = make_origin(gitlab), Path("cache")
    cache.mkdir()
    base = origin.git("rev-parse", "HEAD")

    def run_merge_request(message):
        origin.git("switch", "--force-create", "topic", base)
        variables = {
            "CI_SERVER_URL": gitlab.url,
            "GITLAB_TOKEN": servers.TOKEN,
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": base,
            "CI_COMMIT_SHA": origin.commit(message, {"cart.py": message}),
        }
        return run_gitlab_job(check_out(origin, "topic"), cache, variables)

    assert run_merge_request("Round the total").status == 1
    first = len(gitlab.requests)
    job = run_merge_request("Round the total, closes #3")
    assert job.status == 0, job.log
    assert "updated_after" in gitlab.requests[first].query
    assert len(gitlab.requests) - first <= 4 < first
    assert_holds_no_token(cache)


def test_the_gitlab_template_fits_its_schema():
    schema = ("--builtin-schema", "vendor.gitlab-ci", "--regex-variant", "nonunicode")
    command = [sys.executable, "-m", "check_jsonschema", *schema, GITLAB_TEMPLATE]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs the program actionlint")
def test_actionlint_accepts_the_guide_s_workflow_and_the_action_s_steps():
    Repo(".")
    shutil.copy(ROOT / "action.yml", ".")
    (workflows := Path(".github/workflows")).mkdir(parents=True)
    guide = (ROOT / "docs" / "guides" / "ci.md").read_text("utf-8")
    workflow = re.search(r"(?s)```yaml\n(# \.github/.*?)```", guide)[1]
    (workflows / "guide.yml").write_text(re.sub(r"OWNER/tracemend@\w+", "./", workflow))
    # It checks an action's inputs and outputs, but steps only where they are a workflow's.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    (workflows / "steps.yml").write_text(yaml.safe_dump(steps))
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
