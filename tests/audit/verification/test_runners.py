"""Reports that real runners wrote on the projects in `runs`, and pytest's, written here and now.

In every project, a requirement's id says what its tests do: PASS-1, FAIL-1, SKIP-1 or NONE-1.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.audit.projects import verify
from tests.synthetic import write_files

RUNS = Path(__file__).with_name("runs")
RESULTS = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped", "NONE": "no result"}

# Each report, with the results that differ because of what its runner leaves out.
REPORTS = {
    "catch2/catch2.xml": {},
    "go/go-junit-report.xml": {},
    "go/gotestsum.xml": {"FAIL-4": "no result"},  # a package that does not build
    "googletest/ctest.xml": {},
    "googletest/googletest.xml": {},
    "java/gradle": {"PASS-2": "failed"},  # which of two methods failed as `[2] 4`
    "java/surefire": {},
    "jest/jest-junit.xml": {},
    "jest/vitest.xml": {},
    "mocha/mocha-junit-reporter.xml": {},
    "mocha/xunit.xml": {},
    "nextest/nextest.xml": {},
    "nunit/nunit2.xml": {},
    "phpunit/phpunit.xml": {},
    "robot/output.xml": {},
    "robot/xunit.xml": {},
    "unity/parse_output.xml": {},
    "unity/stylize_as_junit.xml": {},
}

PYTEST_PROJECT = {
    "tests/__init__.py": "",
    "tests/contract.py": """
class ValveContract:
    def test_opens(self):
        "Verifies PASS-1"

    def test_seals(self):
        "Verifies FAIL-1"
        assert not self.leaks
""",
    "tests/test_valves.py": """
from tests.contract import ValveContract

class TestBall(ValveContract):
    "Verifies PASS-2"
    leaks = False

class TestGate(ValveContract):
    "Verifies FAIL-2"
    leaks = True

class TestMended(TestGate):
    "Verifies PASS-3"

    def test_seals(self): pass
""",
    "tests/test_pump.py": """
import unittest
import pytest

@pytest.fixture
def test_rig():
    "Serves PASS-4"
    yield
    raise OSError

@pytest.mark.parametrize("port", ["a::b", "c/d.py", "e[1] (f) - g"])
def test_starts(port):
    "Verifies PASS-4"

@pytest.mark.parametrize("rate", [1, 2])
def test_starts_again(rate):
    "Verifies FAIL-3"
    assert rate == 1

@pytest.mark.parametrize("rate", [1, pytest.param(2, marks=pytest.mark.skip)])
def test_limits(rate):
    "Verifies SKIP-1"

@pytest.mark.xfail
def test_drains():
    "Verifies SKIP-2"
    assert False

def test_tidies_up(test_rig):
    "Verifies FAIL-4"

def test_deselected():
    "Verifies NONE-1"

class TestDry:
    class TestCold:
        def test_starts_again(self):
            "Verifies PASS-5"

class Doses(unittest.TestCase):
    def test_each(self):
        "Verifies FAIL-5"
        for amount in (0, 1):
            with self.subTest(amount=amount):
                self.assertTrue(amount)
""",
    "tests/test_broken.py": "import absent\n\ndef test_starts():\n    'Verifies FAIL-6'\n",
    "tests/test_optional.py": "import pytest\npytest.importorskip('absent')\n\n"
    "def test_starts():\n    'Verifies SKIP-3'\n",
}


def expected_results(folder):
    """Return the requirements that the tests name, each with the result that its id stands for."""
    texts = (file.read_text() for file in Path(folder).rglob("*") if file.is_file())
    ids = sorted(set(re.findall(r"(?:PASS|FAIL|SKIP|NONE)-\d", "\n".join(texts))))
    return {id: RESULTS[id[:4]] for id in ids}


@pytest.mark.parametrize("report", REPORTS)
@pytest.mark.parametrize("is_root", [True, False])
def test_each_requirement_gets_the_result_of_its_own_tests(report, is_root, monkeypatch):
    project, name = report.split("/")
    shutil.copytree(RUNS / project, "checkout", ignore=shutil.ignore_patterns("reports"))
    expected = expected_results("checkout") | REPORTS[report]
    monkeypatch.chdir("checkout")
    folders = ["."] if is_root or project == "nextest" else ["tests", "test", "src/test", "."]
    tests = next(folder for folder in folders if Path(folder).is_dir())
    audit = verify(RUNS / project / "reports" / name, ids=expected, targets=tests)
    assert audit.results == expected
    assert audit.unmatched == []


@pytest.mark.parametrize("family", ["xunit2", "xunit1"])
def test_pytest_s_own_report(family):
    write_files(".", PYTEST_PROJECT)
    expected = expected_results("tests")
    options = f"--junitxml=results.xml -o junit_family={family} --continue-on-collection-errors"
    command = [sys.executable, "-B", "-m", "pytest", *options.split(), "-k", "not deselected"]
    assert subprocess.run(command, capture_output=True).returncode == 1
    audit = verify("results.xml", ids=expected)
    assert audit.results == expected
    assert audit.unmatched == []
