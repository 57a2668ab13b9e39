"""Small projects to audit, in the working directory."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import tracemend
from tests.synthetic import write_files, write_jsonl

FIXED = {"created": "2024-01-01T08:00:00Z", "closed": "2024-02-01T08:00:00Z", "resolution": "Fixed"}

LEVELS = """
[levels]
risks = "risks.csv"
requirements = "requirements.csv"
code = "src"
tests = "tests"

[[relations]]
source = "risks"
target = "requirements"
required = "source"
links = "controls.csv"

[[relations]]
source = "requirements"
target = "code"
relation = "implements"

[[relations]]
source = "requirements"
target = "tests"
relation = "verifies"
"""


def run(*arguments, **options):
    command = [sys.executable, "-m", "tracemend", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def issue(key, title="Some work", **fields):
    return {"id": key, "title": title, "type": "Bug"} | FIXED | fields


def configure(text="", **inputs):
    lines = [f"{key} = {json.dumps(value)}" for key, value in inputs.items()]
    Path("tracemend.toml").write_text("\n".join([*lines, text]))


def tracked(*issues, config=""):
    """A config for these issues and the repository `repo`."""
    configure(config, issues=write_jsonl("issues.jsonl", issues), commits="repo")


def pump(config=""):
    """Two risks, three requirements, and the code and tests of the first two."""
    configure(LEVELS + config)
    write_files(
        ".",
        {
            "risks.csv": "id,title,text\nRISK-1,Overdose,Too much is given\n"
            "RISK-2,Air in the line,Air reaches the patient\n",
            "requirements.csv": "id,title,text,Safety class,Owner\n"
            "REQ-1,Limit the dose,The pump shall cap each dose,C,role-a\n"
            "REQ-2,Sound an alarm,The pump shall sound an alarm on overdose,B,role-b\n"
            "REQ-10,Detect air,The pump shall stop when the bubble sensor trips,C,role-a\n",
            "controls.csv": "source,target\nRISK-1,REQ-1\nRISK-1,REQ-2\nRISK-2,REQ-10\n",
            "src/dose.py": "# Implements REQ-1\nLIMIT = 5\n",
            "src/alarm.py": "# Implements REQ-2\nVOLUME = 9\n",
            "tests/test_dose.py": "# Verifies REQ-1\ndef test_limit():\n    assert 4 < 5\n",
            "tests/test_alarm.py": "# Verifies REQ-2\nclass TestAlarm:\n"
            "    def test_volume(self):\n        assert 9 == 10\n",
        },
    )


def junit(*cases, name="results.xml"):
    Path(name).write_text(f"<testsuites><testsuite>{''.join(cases)}</testsuite></testsuites>")
    return name


def states(audit, side):
    rows = audit.artifacts.filter(side=side)
    return {key: (state, note) for key, state, note in rows["id", "state", "note"].rows()}


def found(audit, finding):
    return audit.findings.filter(finding=finding)["source", "target"].rows()


def sheet(path, name):
    from openpyxl import load_workbook

    headings, *rows = load_workbook(path)[name].values
    return [dict(zip(headings, row, strict=True)) for row in rows]


class Verified(NamedTuple):
    results: dict  # by requirement
    notes: dict
    unmatched: list  # the failed cases that fit no test
    passed: bool


def verify(results, ids=("REQ-1",), targets="tests"):
    """Check these requirements against some reports."""
    Path("reqs.csv").write_text("id,text\n" + "".join(f"{id},It shall work\n" for id in ids))
    audit = tracemend.check(sources="reqs.csv", targets=targets, results=str(results))
    rows = audit._report.relations[0].verification
    return Verified(
        results=dict(rows["id", "result"].rows()),
        notes=dict(rows["id", "note"].rows()),
        unmatched=[case for _, case in found(audit, "unmatched-failure")],
        passed=audit.passed,
    )
