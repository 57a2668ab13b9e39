"""Tags that stand on no test which the parser knows, and methods that only look like tests."""

import pytest

import tracemend
from tests.audit.verification.test_results import FAILED, case, result
from tests.synthetic import write_files

PYTHON = "def test_b(): pass\n"
RUST = "#[test]\nfn b() {}\n"
CASES = {
    "test_a.py": case("test_a", "test_b"),
    "a.rs": case("pump::a", "b"),
    "a.cc": case("A", "B"),
    "a.test.js": case("A b", "A b"),
    "A.java": case("A", "b"),
}


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("test_a.py", PYTHON + "\n# REQ-1\ntest_c = make()\n"),
        ("test_a.py", "import x\n# REQ-1\ntest_c = make()\n" + PYTHON),
        ("test_a.py", "for n in X:\n    # REQ-1\n    setattr(A, n, f)\n" + PYTHON),
        ("a.rs", RUST + "// REQ-1\ncase!(c, 1);\n"),
        ("a.rs", "cases! {\n    // REQ-1\n    c: 1,\n}\n" + RUST),
        ("a.cc", "#include <a>\n// REQ-1\nMAKE_CASE(A, C);\nTEST(A, B) {}\n"),
        ("a.test.js", "describe('A', () => {\n// REQ-1\nbehavesLikePump(x)\nit('b', f)\n})"),
        ("test_a.py", "def test_b():\n    # REQ-1\n    def test_c(): pass\n"),
        ("test_a.py", "def test_b():\n    def test_c():\n        'REQ-1'\n"),
        ("test_a.py", "def test_b():\n    def test_req_1(): pass\n"),
        ("a.rs", "#[test]\nfn b() {\n    // REQ-1\n    #[test]\n    fn c() {}\n}\n"),
    ],
)
def test_a_generated_or_nested_test_is_not_verified_by_its_neighbour(path, code):
    write_files("tests", {path: code})
    assert result(CASES[path]) == "no result"


@pytest.mark.parametrize(
    ("path", "code", "names"),
    [
        ("test_a.py", PYTHON + "\n# REQ-1\ntest_c = make()\n", ("test_a", "test_c")),
        ("a.rs", RUST + "// REQ-1\ncase!(c, 1);\n", ("pump::a", "c")),
    ],
)
def test_a_generated_test_has_the_result_of_the_case_that_it_names(path, code, names):
    write_files("tests", {path: code})
    assert (result(case(*names)), result(case(*names, FAILED))) == ("passed", "failed")


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("test_a.py", PYTHON + "\n# REQ-1\nLIMIT = 5\n"),
        ("a.cc", "TEST(A, B) {}\n\n// REQ-1\n"),
        ("A.java", "class A {\n@Test void b() {}\n// REQ-1\n}"),
    ],
)
def test_a_tag_after_the_tests_verifies_nothing_and_hinders_nothing(path, code):
    write_files("tests", {path: code})
    assert result(CASES[path]) == "no test"
    write_files("tests", {"test_z.py": "def test_req_1(): pass\n"})
    assert result(CASES[path], case("test_z", "test_req_1")) == "passed"


@pytest.mark.parametrize(
    "code",
    [
        "import pytest\n\npytestmark = pytest.mark.req('REQ-1')\n\n" + PYTHON,
        PYTHON + "\n# @relation(REQ-1, scope=file)\n",
        "def test_b():\n    def test_c():\n        'REQ-1'\n    test_c()\n",
        "def test_b():\n    def test_c(): pass\n    assert 1  # REQ-1\n",
    ],
)
def test_a_tag_that_is_meant_for_the_whole_keeps_it(code):
    write_files("tests", {"test_a.py": code})
    assert result(CASES["test_a.py"]) == "passed"


def test_an_accepted_file_needs_its_tests_wherever_its_tag_stands():
    write_files("tests", {"test_a.py": PYTHON + "\n# REQ-1\nLIMIT = 5\n"})
    assert result(CASES["test_a.py"]) == "no test"
    tracemend.accept("REQ-1", "test_a.py", sources="reqs.csv", targets="tests", by="dev-a")
    assert result(CASES["test_a.py"]) == "passed"


@pytest.mark.parametrize(
    ("head", "body", "expected"),
    [
        ("Database", "return True", "passed"),
        ("FakeDatabase(Database)", "assert self.is_open", "passed"),
        ("Checks", "assert ping()", "no result"),  # a test that no runner collects
        ("Login(unittest.TestCase)", "ping()", "no result"),
    ],
)
def test_a_helper_s_method_is_no_test_of_its_file(head, body, expected):
    helper = f"class {head}:\n    def test_connection(self):\n        {body}\n"
    write_files("tests", {"test_a.py": f"# REQ-1\n\n\n{helper}\n{PYTHON}"})
    assert result(CASES["test_a.py"]) == expected
