"""A small project with four levels, committed and tagged `v1` in the working directory."""

import tracemend
from tests.decisions.known import edit
from tests.repos import Repo

LEVELS = """
[levels]
risks = "risks.csv"
reqs = "reqs.csv"
code = "src"
tests = "tests"

[[relations]]
source = "risks"
target = "reqs"
required = "source"

[[relations]]
source = "reqs"
target = "code"
relation = "implements"
required = "source"

[[relations]]
source = "reqs"
target = "tests"
relation = "verifies"
required = "source"
"""
REQUIREMENTS = """id,text,parent,Status,Safety class
REQ-1,The pump shall stop when the tank is dry,RISK-1,approved,C
REQ-2,A bell shall ring once the door opens,RISK-2,approved,A
"""
STOP = """# Implements REQ-1
def stop(tank, motor):
    if tank.level < tank.minimum:
        motor.switch_off(reason="dry")
    return motor.state
"""
RING = """# Implements REQ-2
def ring(door):
    return door.is_open
"""
FILES = {
    ".gitignore": ".cache\n.data\n",
    "tracemend.toml": LEVELS,
    "risks.csv": "id,text\nRISK-1,The motor burns out\nRISK-2,Somebody breaks in\n",
    "reqs.csv": REQUIREMENTS,
    "src/pump.py": f"import time\n\n\n{STOP}\n\n{RING}",
    "tests/test_pump.py": "# Verifies REQ-1\ndef test_stop():\n    assert stop(DRY)\n\n\n"
    "# Verifies REQ-2\ndef test_ring():\n    assert ring(OPEN)\n",
}
STOP_LINK = ("reqs:REQ-1", "code:pump.py::stop")
TEST_LINK = ("reqs:REQ-1", "tests:test_pump.py::test_stop")


class Plant(Repo):
    def __init__(self, files=None):
        super().__init__(".")
        self.commit("First", {k: v for k, v in (FILES | (files or {})).items() if v is not None})
        self.git("tag", "v1")

    def reverse(self):
        """Give REQ-1 the opposite meaning."""
        edit("reqs.csv", "shall stop", "shall not stop")

    def save(self):
        self.git("add", "--all")
        return self.commit("Next")

    def check(self, **options):
        """Commit the work tree, and check all since `v1`."""
        self.save()
        return tracemend.check(range="v1..HEAD", **options)


def failures(audit):
    return audit.findings.filter("fails")["finding", "source", "target"].rows()


def changes(audit):
    return audit.changes["status", "id", "former_id"].rows()
