"""Run the steps of the GitHub Action and of the GitLab job, as their services' docs describe.

Shell steps are run as they are written, but for the installation, which would need the network.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from string import Template
from tempfile import mkdtemp

import yaml

from tests.readers.remote.servers import TOKEN
from tests.repos import Repo

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_bytes())
GITLAB_TEMPLATE = ROOT / "templates" / "gitlab-ci.yml"

PATH_WITH_TRACEMEND = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

_NAME_OR_STRING = re.compile(r"'[^']*'|[a-z][\w.-]*(?:\(\))?")


@dataclass
class Job:
    status: int
    log: str
    summary: str = ""
    outputs: dict | None = None


class GitHubRunner:
    """A repository's runs. Each gets a new temporary folder, so only `caches` outlives one."""

    def __init__(self, server_url):
        self.server_url, self.caches, self._runs = server_url, {}, 0

    def run(self, workspace, event_name, event, *, environment=None, **inputs):
        self._runs += 1
        temp = Path("runner").resolve()
        shutil.rmtree(temp, ignore_errors=True)
        temp.mkdir()
        (temp / "event.json").write_text(json.dumps(event))
        (temp / "summary").touch()
        self._context = {
            "always()": True,
            "github.token": TOKEN,
            "github.job": "links",
            "github.run_id": self._runs,
            "github.run_attempt": 1,
            "github.event.repository.private": event["repository"]["private"],
            "runner.os": "Linux",
            "runner.temp": temp,
            "steps.install.outputs.python": sys.executable,
        }
        for name, declared in ACTION["inputs"].items():
            self._context[f"inputs.{name}"] = inputs.get(name, self._fill(declared["default"]))
        variables = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_SERVER_URL": self.server_url,
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_EVENT_PATH": str(temp / "event.json"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary"),
            "GITHUB_OUTPUT": str(temp / "output"),
            "RUNNER_TEMP": str(temp),
        }
        job = Job(0, "")
        for step in ACTION["runs"]["steps"]:
            is_due = self._evaluate(step["if"]) if "if" in step else True
            if step.get("id") in ("python", "install") or not is_due:
                continue
            if job.status and "always()" not in step.get("if", ""):
                continue
            if "uses" in step:
                outputs = self._use_cache(step)
            else:
                outputs = self._run_script(step, workspace, variables | (environment or {}), job)
            self._context[f"steps.{step.get('id')}.outcome"] = "success"
            self._context |= {f"steps.{step.get('id')}.outputs.{k}": v for k, v in outputs.items()}
        job.summary = (temp / "summary").read_text("utf-8")
        job.outputs = {name: self._fill(own["value"]) for name, own in ACTION["outputs"].items()}
        return job

    def _run_script(self, step, workspace, variables, job):
        outputs = Path(variables["GITHUB_OUTPUT"])
        outputs.write_text("")
        own = {name: self._fill(value) for name, value in step["env"].items()}
        folder = Path(workspace, self._fill(step["working-directory"]))
        done = run_bash(step["run"], folder, variables | own)
        job.status, job.log = done.returncode, job.log + done.stdout
        return dict(line.split("=", 1) for line in outputs.read_text().splitlines())

    def _use_cache(self, step):
        given = {name: self._fill(value) for name, value in step["with"].items()}
        if step["uses"].startswith("actions/cache/save@"):
            assert given["key"] not in self.caches
            if Path(given["path"]).exists():
                self.caches[given["key"]] = shutil.copytree(given["path"], Path(given["key"]))
            return {}
        assert step["uses"].startswith("actions/cache/restore@")
        if keys := [key for key in self.caches if key.startswith(given["restore-keys"])]:
            shutil.copytree(self.caches[keys[-1]], given["path"])
        return {"cache-primary-key": given["key"]}

    def _fill(self, text):
        return re.sub(r"\$\{\{(.*?)\}\}", lambda found: str(self._evaluate(found[1])), text)

    def _evaluate(self, expression):
        def to_literal(found):
            value = self._context.get(found[0], "")
            is_string = found[0].startswith("'")
            return found[0] if is_string else repr(value if value in (True, False) else str(value))

        literals = _NAME_OR_STRING.sub(to_literal, expression.strip())
        return eval(literals.replace("&&", "and").replace("||", "or"))


def run_gitlab_job(workspace, cache, predefined):
    """Run the template's job in a new checkout, with the folders that an earlier one cached."""
    job = yaml.safe_load(GITLAB_TEMPLATE.read_bytes())["tracemend"]
    predefined = {"GITLAB_CI": "true", "CI_PROJECT_DIR": str(workspace.resolve()), **predefined}
    own = {name: Template(text).substitute(predefined) for name, text in job["variables"].items()}
    shutil.copytree(cache, workspace, dirs_exist_ok=True)
    done = run_bash("\n".join(job["script"]), workspace, predefined | own)
    for path in job["cache"]["paths"]:
        shutil.copytree(workspace / path, cache / path, dirs_exist_ok=True)
    for path in [*job["artifacts"]["paths"], *job["artifacts"]["reports"].values()]:
        assert (workspace / path).is_file(), done.stdout
    return Job(done.returncode, done.stdout)


def run_bash(script, folder, variables):
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | {"PATH": PATH_WITH_TRACEMEND} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def check_out(origin, ref):
    """Fetch one ref into a new folder and detach HEAD there, as a job's shallow checkout does."""
    clone = Repo(mkdtemp(dir="."), remote=origin.path.as_uri())
    clone.git("fetch", "--no-tags", "--depth=1", "origin", ref)
    clone.git("checkout", "--detach", "FETCH_HEAD")
    return clone.path
