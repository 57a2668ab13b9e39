"""A pass counts for no test of the same name in another program, module or folder."""

import pytest

from tests.audit.projects import junit, verify
from tests.audit.verification.test_results import FAILED, case, result
from tests.synthetic import write_files

GO = "package a\n// REQ-1\nfunc TestA(t *testing.T) {}"
RUST = "mod tests {\n// REQ-1\n#[test]\nfn a() {}\n}"


@pytest.mark.parametrize(
    ("name", "code", "names"),
    [
        ("a.cc", "TEST(X, A) {}", ("X", "A")),
        ("a.cc", 'TEST_CASE("runs") {}', ("other.global", "runs")),
        ("test_a.py", "def test_b(): pass", ("test_a", "test_b")),
        ("a.test.js", "it('runs', f)", (" runs", " runs")),
    ],
)
def test_a_pass_that_fits_a_test_outside_the_targets_too_is_ambiguous(name, code, names):
    tag = "# REQ-1\n" if name.endswith(".py") else "// REQ-1\n"
    write_files("tests", {name: tag + code})
    assert result(case(*names)) == "passed"
    write_files("other", {name: code})
    assert (result(case(*names)), result(case(*names, FAILED))) == ("no result", "failed")


def test_a_copy_further_down_or_in_a_build_does_not_hinder():
    write_files(".", {"tests/test_a.py": "def test_b(): 'REQ-1'", ".gitignore": "out/\n"})
    for folder in ("examples/tests", "out"):
        write_files(folder, {"test_a.py": "def test_b(): pass"})
    assert result(case("tests.test_a", "test_b")) == "passed"


def test_a_report_of_a_module_outside_the_targets_verifies_nothing():
    code = "package p;\nclass XTest {\n// REQ-1\n@Test void runs() {}\n}\n"
    for module in "ab":
        write_files(module, {"pom.xml": "<project/>", "src/test/p/XTest.java": code})
    for module, expected in (("a", "passed"), ("b", "no result")):
        report = junit(case("p.XTest", "runs"), name=f"{module}/TEST-p.XTest.xml")
        assert verify(report, targets="a").results["REQ-1"] == expected


@pytest.mark.parametrize(
    ("files", "own", "other"),
    [
        (
            {
                "go.mod": "module x.test/a",
                "tests/a_test.go": GO,
            },
            case("x.test/a/tests", "TestA"),
            case("x.test/b/tests", "TestA"),
        ),
        (
            {"tests/Cargo.toml": '[package]\nname = "p"', "tests/src/lib.rs": RUST},
            case("p", "tests::a"),
            case("p::bin/tool", "tests::a"),
        ),
        (
            {"tests/test_a.c": "// REQ-1\nvoid test_b(void) {}", "more/test_b.c": "int main() {}"},
            case("test_a", "test_b"),
            case("test_b", "test_b"),
        ),
        (
            {"tests/test_a.py": "class TestA:\n    def test_b(self): 'REQ-1'"},
            case("test_a.TestA", "test_b", file="lib/decorator.py"),
            case("TestA", "test_b", file="other/test_z.py"),
        ),
    ],
)
def test_a_case_of_another_module_or_program_verifies_nothing(files, own, other):
    write_files(".", files)
    assert (result(own), result(other)) == ("passed", "no result")
