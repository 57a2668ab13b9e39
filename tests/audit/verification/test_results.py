"""Which requirements the cases of a report verify."""

from pathlib import Path

import pytest

import tracemend
from tests.audit.projects import LEVELS, configure, found, junit, pump, verify
from tests.synthetic import write_files
from tracemend.readers.code import index

PASSED = '<testcase classname="tests.test_dose" name="test_limit"/>'
FAILED, SKIPPED = "<failure/>", "<skipped/>"
TWO = ("REQ-1", "REQ-2")


def case(classname, name, inside="", file=None):
    where = f' file="{file}"' if file else ""
    return f'<testcase classname="{classname}" name="{name}"{where}>{inside}</testcase>'


def result(*cases, targets="tests"):
    return verify(junit(*cases), targets=targets).results["REQ-1"]


def verdicts(**options):
    table = tracemend.export(out="matrix.html", **options).table
    level = "requirements" if "requirements" in table.columns else "sources"
    return dict(table[level, f"{level} verification"].rows())


@pytest.mark.parametrize(
    ("second_case", "verdict"),
    [
        ('name="test_limit[b]"/>', "passed"),
        ('name="test_limit[b]"><failure/></testcase>', "failed"),
        ('name="test_limit[b]"><error/></testcase>', "failed"),
        ('name="test_limit"><failure/></testcase>', "failed"),
        ('name="test_limit[b]"><skipped/></testcase>', "skipped"),
        ('name="test_limit[b]" status="notrun"/>', "skipped"),
        ('name="test_limit[b]" status="run" result="skipped"/>', "skipped"),
        ('name="test_limit[b]" status="fail"/>', "failed"),
    ],
)
def test_only_a_test_whose_cases_all_passed_verifies(second_case, verdict):
    pump()
    results = junit(PASSED, f'<testcase classname="tests.test_dose" {second_case}')
    expected = {"REQ-1": verdict, "REQ-2": "no result", "REQ-10": "no test"}
    assert verdicts(results=results) == expected
    unverified = [source for source, _ in found(tracemend.check(results=results), "unverified")]
    assert sorted(unverified) == sorted(
        f"requirements:{key}" for key in expected if expected[key] != "passed"
    )


@pytest.mark.parametrize(
    ("case", "fits"),
    [
        ('classname="test_dose" name="test_limit"', True),
        ('classname="test_dose.TestGone" name="test_limit"', False),
        ('classname="test_dose.TestGone" name="test_limit" file="tests/test_dose.py"', False),
        ('classname="x" name="test_limit" file="/builds/pump/tests/test_dose.py"', True),
        (r'classname="x" name="test_limit" file="C:\pump\tests\test_dose.py"', True),
        ('classname="" name="tests.test_dose"', False),
        ('classname="tests/test_dose.py" name="test_limit"', True),
        ('classname="py" name="test_limit"', False),
        ('classname="integration.test_dose" name="test_limit"', False),
        ('classname="tests.test_dose_rate" name="test_limit"', False),
        ('classname="tests.test_dose.test_other" name="test_limit"', False),
        ('classname="test_dose" name="test_limit" file="other/test_dose.py"', False),
    ],
)
def test_a_case_finds_its_file(case, fits):
    pump()
    assert verdicts(results=junit(f"<testcase {case}/>"))["REQ-1"] == (
        "passed" if fits else "no result"
    )


def test_a_test_is_found_in_the_first_of_several_folders_and_beside_its_data():
    pump()
    write_files(".", {"tests/test_dose.json": "[5]", "more/test_air.py": "assert True"})
    configure(LEVELS.replace('tests = "tests"', 'tests = ["tests", "more"]'))
    assert verdicts(results=junit(PASSED))["REQ-1"] == "passed"


def test_a_suite_that_fails_outside_its_cases_verifies_nothing():
    pump()
    Path("a.xml").write_text(f'<testsuite name="tests.test_dose">{PASSED}<error/></testsuite>')
    assert verdicts(results="a.xml")["REQ-1"] == "failed"


def test_a_parameter_is_no_part_of_a_test_s_id():
    pump()
    configure(LEVELS.replace('tests = "tests"', 'tests = "cases.csv"'))
    Path("cases.csv").write_text("id,text\nTC-1,Verifies REQ-1\nTC-1.2,Verifies REQ-2\n")
    cases = '<testcase name="tc_1[1]"/>', '<testcase name="tc_1[2]"><failure/></testcase>'
    assert verdicts(results=junit(*cases))["REQ-1"] == "failed"


@pytest.mark.parametrize("key", ["max-unverified", "max-self-approved"])
def test_a_limit_that_its_relation_cannot_reach_is_refused(key):
    pump(f'[check.between."requirements,code"]\n{key} = 0')
    with pytest.raises(tracemend.InputError, match=f'requirements,code"]: {key} needs'):
        tracemend.check()


def test_a_case_finds_its_row_in_a_test_specification():
    pump()
    configure(LEVELS.replace('tests = "tests"', 'tests = "cases.csv"') + 'links = "checked.csv"')
    files = {
        "cases.csv": "id,title,text\nTC-1,a,Give a dose\nTC-1.2,b,Listen\nTC-12,c,Add air\n",
        "checked.csv": "source,target\nREQ-1,TC-1\nREQ-2,TC-1.2\nREQ-10,TC-12\n",
    }
    write_files(".", files)
    results = junit(
        '<testcase name="test_tc_1_2_alarm"/>',
        '<testcase name="air"><properties><property name="id" value="TC-12"/></properties>'
        "<failure/></testcase>",
    )
    assert verdicts(results=results) == {
        "REQ-1": "no result",
        "REQ-2": "passed",
        "REQ-10": "failed",
    }


def test_a_link_to_code_is_no_verification_whatever_it_says():
    pump()
    Path("src/air.py").write_text("# Verifies REQ-10\n")
    tracemend.accept("REQ-10", "air.py", relation="verifies", by="dev-a")
    results = junit(PASSED, '<testcase classname="src.air" name="test_limit"/>')
    assert verdicts(results=results)["REQ-10"] == "no test"

    configure(sources="requirements.csv", targets=["code=src", "tests=tests"])
    assert verdicts(results=results) == {
        "REQ-1": "passed",
        "REQ-2": "no result",
        "REQ-10": "no test",
    }


@pytest.mark.parametrize("header", ["# Verifies REQ-1\n\n\n", "# Verifies REQ-1\n"])
def test_a_link_to_a_file_or_a_class_needs_every_test_in_it(header):
    code = "class TestPump:\n    def test_a(self): pass\n    def test_b(self): pass\n"
    write_files(".", {"tests/test_pump.py": header + code})
    first, second = (case("tests.test_pump.TestPump", name) for name in ("test_a", "test_b"))
    assert result(first, second) == "passed"
    assert verify(junit(first)).notes["REQ-1"] == "test_pump.py::TestPump.test_b (no result)"


def test_a_note_names_a_test_once_if_its_class_is_linked_too():
    code = "# Verifies REQ-1\nclass TestPump:\n    def test_a(self):\n        'Verifies REQ-1'\n"
    write_files(".", {"tests/test_pump.py": code + "    def test_b(self): pass\n"})
    report = junit(case("tests.test_pump.TestPump", "test_b"))
    assert verify(report).notes["REQ-1"] == "test_pump.py::TestPump.test_a (no result)"


def test_a_note_names_only_the_first_tests_of_a_file():
    code = "".join(f"def test_{letter}(): pass\n" for letter in "abcde")
    write_files(".", {"tests/test_x.py": f"# Verifies REQ-1\n\n\n{code}"})
    assert verify(junit(case("test_x", "test_e", FAILED))).notes["REQ-1"] == (
        "test_x.py::test_e (failed), test_x.py::test_a (no result), "
        "test_x.py::test_b (no result), 2 more in test_x.py"
    )


def test_a_failure_in_an_unlinked_test_does_not_matter():
    write_files(".", {"tests/test_x.py": "def test_req_1(): pass\n\ndef test_other(): pass\n"})
    assert verify(junit(case("test_x", "test_req_1"), case("test_x", "test_other", FAILED))).passed


@pytest.mark.parametrize(
    ("path", "code", "names"),
    [
        ("test_x.py", "# Verifies REQ-1\n# def test_a(): pass\n", ("test_x", "test_a")),
        ("test_x.py", "# REQ-1\n\n\nimport os\n\n# def test_a(): pass\n", ("test_x", "test_a")),
        ("XTest.java", "// REQ-1\nclass XTest {\n// @Test\nvoid a() {}\n}\n", ("XTest", "a")),
        ("XTest.java", "// REQ-1\n\npackage p;\nclass XTest { void a() {} }\n", ("XTest", "a")),
        ("x_test.cc", "#if 0\n// REQ-1\nTEST(X, A) {}\n#endif\nTEST(X, B) {}\n", ("X", "A")),
        ("x_test.rb", "# Verifies REQ-1\n# def test_a; end\n", ("x_test", "test_a")),
        ("x_test.lua", "-- Verifies REQ-1\nit('runs', f)\n", ("x_test", "walks")),
    ],
)
def test_an_old_pass_of_a_test_that_is_gone_verifies_nothing(path, code, names):
    write_files("tests", {path: code})
    assert result(case(*names), case("X", "B")) in ("no result", "no test")


def test_a_test_that_a_later_one_replaces_never_runs():
    write_files("tests", {"test_x.py": "def test_a():\n    'REQ-1'\n\ndef test_a(): pass\n"})
    audit = verify(junit(case("test_x", "test_a")))
    assert audit.results["REQ-1"] == "no result"
    assert "a later test of this name replaces it" in audit.notes["REQ-1"]


def test_a_tag_in_a_helper_proves_nothing_and_hinders_nothing():
    code = "def rig():\n    'Serves REQ-1, REQ-2'\n\ndef test_req_1(): pass\n"
    write_files(".", {"tests/test_x.py": code})
    audit = verify(junit(case("test_x", "test_req_1")), TWO)
    assert audit.results == {"REQ-1": "passed", "REQ-2": "no test"}
    assert audit.notes["REQ-2"] == "no test case in test_x.py::rig"


def test_a_name_that_two_tests_have_passes_for_neither_and_fails_for_both():
    files = {f"tests/{n}.test.js": f"// REQ-{n}\ntest('works', () => {{}})\n" for n in (1, 2)}
    write_files(".", files)
    audit = verify(junit(case(" works", " works")), TWO)
    assert set(audit.results.values()) == {"no result"}
    assert "fits other tests too" in audit.notes["REQ-1"]
    assert set(verify(junit(case(" works", " works", FAILED)), TWO).results.values()) == {"failed"}
    placed = case(" works", " works", file="tests/2.test.js")
    assert verify(junit(placed), TWO).results == {"REQ-1": "no result", "REQ-2": "passed"}


def test_a_twin_without_a_tag_makes_a_pass_ambiguous_too():
    write_files("tests", {"a.cc": "// REQ-1\nTEST(X, A) {}\n", "b.cc": "TEST(X, A) {}\n"})
    assert result(case("X", "A")) == "no result"


def test_a_module_whose_name_ends_another_s_is_told_apart():
    files = {"tests/test_x.py": "def test_a(): 'REQ-1'", "b/tests/test_x.py": "def test_a(): pass"}
    write_files(".", files)
    own, other = case("tests.test_x", "test_a"), case("b.tests.test_x", "test_a", FAILED)
    assert result(own, other, targets=".") == "passed"
    # The other one is no target now, and still not taken for this one.
    assert verify(junit(own, other)).unmatched == ["b.tests.test_x::test_a"]
    assert result(case("x", "test_a", file="/ci/b/tests/test_x.py")) == "no result"


def test_a_report_in_a_module_belongs_to_that_module():
    for n, module in enumerate("ab", 1):
        code = f"package p;\nclass XTest {{\n// REQ-{n}\n@Test void runs() {{}}\n}}\n"
        write_files(f"tests/{module}", {"pom.xml": "<project/>", "src/p/XTest.java": code})
    report = junit(case("p.XTest", "runs"), name="tests/b/TEST-p.XTest.xml")
    assert verify(report, TWO).results == {"REQ-1": "no result", "REQ-2": "passed"}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("", SKIPPED, "passed"), ("", FAILED, "failed"), (SKIPPED, SKIPPED, "skipped")],
)
def test_a_case_in_two_reports(first, second, expected):
    write_files(".", {"tests/test_x.py": "def test_req_1(): pass\n"})
    junit(case("test_x", "test_req_1", first), name="linux.xml")
    junit(case("test_x", "test_req_1", second), name="windows.xml")
    assert verify("*.xml").results["REQ-1"] == expected


def test_numbered_invocations_verify_only_if_each_method_ran():
    methods = "// REQ-1\n@ParameterizedTest void a(int n) {}\n@ParameterizedTest void b(int n) {}\n"
    named = '// REQ-2\n@ParameterizedTest(name = "{0} is even") void c(int n) {}\n'
    write_files("tests", {"XTest.java": f"class XTest {{\n{methods}{named}}}\n"})
    one = case("XTest", "[1] 5"), case("XTest", "[2] 6"), case("XTest", "4 is even")
    assert verify(junit(*one), TWO).results == {"REQ-1": "no result", "REQ-2": "passed"}
    assert result(*one, case("XTest", "[1] 7")) == "passed"


def test_overloads_are_told_apart_by_their_parameters():
    methods = "// REQ-1\n@Test void a() {}\n// REQ-2\n@Test void a(TestInfo i) {}\n"
    write_files("tests", {"XTest.java": f"class XTest {{\n{methods}}}\n"})
    cases = case("XTest", "a"), case("XTest", "a(TestInfo)", FAILED)
    assert verify(junit(*cases), TWO).results == {"REQ-1": "passed", "REQ-2": "failed"}


@pytest.mark.parametrize(
    ("path", "code", "classname", "name"),
    [
        ("XTest.kt", "class XTest {\n//@\n@Test fun `a b`() {}\n}", "XTest", "a b()[jvm]"),
        ("X.cs", "namespace N;\nclass X {\n//@\n[Fact] void A() {}\n}", "N.X", "N.X.A(n: 1.5)"),
        (
            "X.java",
            'class X {\n//@\n@ParameterizedTest(name = "{displayName} {0}") void a(int n) {}\n}',
            "X",
            "a(int) 5",
        ),
        ("x.c", "//@\nTEST(Pump, Starts) {}", "x", "TEST(Pump, Starts)"),
        ("x.c", "//@\nstatic void starts(void **state) {}", "", "starts"),
        ("x.cc", '//@\nTEST_CASE("a: b.c") {}', "a: b.c", "a: b.c"),
        ("x.cc", "//@\nBOOST_AUTO_TEST_CASE(starts) {}", "x", "starts"),
        ("x_test.go", "package x\n//@\nfunc (s *S) TestA() {}", "m/tests", "TestAll/TestA"),
        ("x.rs", "//@\n#[rstest]\nfn doses(n: u8) {}", "pump::x", "doses::case_1"),
        ("x.rb", "class X\n#@\ntest 'stops at once' do end\nend", "x", "test_stops_at_once"),
        ("x.py", "@parameterized.expand(A)\ndef test_a(n):\n    #@\n    1", "x", "test_a_0_low"),
        ("x.py", "#@\ndef test_a(): pass", "tests.x", "test_a@serial"),
        ("x.ts", "describe('A', () => {\n//@\nit('b', f)\n})", "tests/x.ts", "A › b"),  # noqa: RUF001
        ("x.js", "describe(Pump.name, () => {\n//@\nit('b', f)\n})", "Pump b", "Pump b"),
    ],
)
def test_other_runners_names(path, code, classname, name):
    write_files("tests", {path: code.replace("@\n", " Verifies REQ-1\n") + "\n"})
    assert result(case(classname, name)) == "passed"
    assert result(case(classname, name, FAILED)) == "failed"


def test_a_file_without_a_parser_needs_every_test_that_it_declares():
    code = "// Verifies REQ-1\nclass PumpTests {\nfunc testA() {}\nfunc testB() {}\n}\n"
    write_files("tests", {"PumpTests.swift": code})
    first, second = case("PumpTests", "testA"), case("PumpTests", "testB")
    assert result(first, second) == "passed"
    assert result(first) == "no result"
    assert result(first, second, case("PumpTests", "made at run time", FAILED)) == "failed"


def test_a_test_program_verifies_what_it_calls_but_not_a_framework_s_cases():
    code = "// REQ-1\nvoid test_a(void) {}\n// REQ-2\nvoid test_b(void) {}\n"
    write_files("tests", {"pump_test.c": code + "int main(void) { test_a(); }\n"})
    write_files("tests", {"fan_test.cc": "// REQ-3\nTEST(Fan, Runs) {}\n"})
    cases = case("pump_test", "pump_test"), case("fan_test", "fan_test")
    results = verify(junit(*cases), (*TWO, "REQ-3")).results
    assert list(results.values()) == ["passed", "no result", "no result"]


def test_a_failure_outside_the_targets_fails_the_gate_unless_a_rule_waives_it():
    write_files(".", {"tests/test_x.py": "def test_req_1(): pass\n"})
    report = junit(case("test_x", "test_req_1"), case("e2e.test_ui", "test_req_1", FAILED))
    audit = verify(report)
    assert (audit.unmatched, audit.passed) == (["e2e.test_ui::test_req_1"], False)
    configure('[[check.waive]]\non = "unmatched-failure"\nid = "e2e.*"\nreason = "Own gate"')
    assert verify(report).passed


def test_an_unknown_failure_in_a_file_fails_a_link_to_that_file():
    write_files(".", {"tests/test_x.py": "# Verifies REQ-1\n\n\ndef test_a(): pass\n"})
    audit = verify(junit(case("test_x", "test_a"), case("test_x", "test_generated", FAILED)))
    assert (audit.results["REQ-1"], audit.unmatched) == ("failed", ["test_x::test_generated"])


INLINE = (
    "// Implements {0}\npub fn stop() {{}}\n\nmod tests {{\n// {0}\n#[test]\nfn stops() {{}}\n}}\n"
)


@pytest.mark.parametrize("has_level_of_tests", [True, False])
def test_a_test_within_a_level_of_code_verifies(has_level_of_tests):
    pump()
    if not has_level_of_tests:
        configure(LEVELS.rpartition("[[relations]]")[0].replace('tests = "tests"', ""))
    Path("src/air.rs").write_text(INLINE.format("REQ-10"))
    for inside, expected in (("", "passed"), (FAILED, "failed")):
        results = junit(case("pump", "air::tests::stops", inside))
        assert verdicts(results=results)["REQ-10"] == expected
        audit = tracemend.check(results=results)
        assert found(audit, "unmatched-failure") == []
        assert ("requirements:REQ-10", None) not in found(audit, "orphan")


@pytest.mark.parametrize("targets", [".", "src"])
def test_a_crate_without_its_manifest_may_have_any_name(targets):
    write_files("src", {"air.rs": INLINE.format("REQ-1")})
    assert result(case("pump", "air::tests::stops"), targets=targets) == "passed"
    assert result(case("pump", "oil::tests::stops"), targets=targets) == "no result"


def test_a_folder_of_rust_may_be_both_the_code_and_the_tests():
    pump()
    configure(LEVELS.replace('tests = "tests"', 'tests = "src"'))
    files = {"air.rs": "//! Implements REQ-1\n\nuse a::b;\n\n" + INLINE.format("REQ-10")}
    write_files("src", files | {"dose.py": "", "bubble.rs": "//! Implements REQ-10\n\nuse a::b;\n"})
    results = verdicts(results=junit(case("pump", "air::tests::stops")))
    assert (results["REQ-1"], results["REQ-10"]) == ("no test", "passed")


def test_a_data_file_does_not_swallow_a_failure_of_the_same_name():
    write_files("tests", {"test_x.py": "def test_req_1(): pass\n", "Motor.json": "[]"})
    assert verify(junit(case("Motor", "Starts", FAILED))).unmatched == ["Motor::Starts"]


def test_only_files_with_a_tag_or_a_result_are_parsed(monkeypatch):
    parsed, parse_files = set(), index.parse_files

    def parse_and_note(files, *others):
        parsed.update(files["file"])
        return parse_files(files, *others)

    monkeypatch.setattr(index, "parse_files", parse_and_note)
    files = {
        "tests/test_tagged.py": "def test_req_1(): pass",
        "tests/test_ran.py": "def test_a(): pass",
        "tests/test_idle.py": "def test_a(): pass",
        "tests/ran.cc": "TEST(Motor, Starts) {}",
        "tests/idle.cc": "TEST(Fan, Runs) {}",
        "src/motor.cc": "void Motor::Starts() {}",
    }
    write_files(".", files)
    result(case("tests.test_ran", "test_a"), case("Motor", "Starts"), targets=".")
    assert parsed == {"tests/test_tagged.py", "tests/test_ran.py", "tests/ran.cc"}


@pytest.mark.parametrize(
    ("path", "code", "names"),
    [
        ("test_a.py", "@pytest.mark.skip\ndef test_b(): 'REQ-1'", ("test_a", "test_b")),
        ("A.java", "@Disabled\nclass A {\n@Test void b() {} // REQ-1\n}", ("A", "b")),
        ("a.test.js", "it.skip('b', f) // REQ-1", (" b", " b")),
        ("a.cc", "TEST(A, DISABLED_B) {} // REQ-1", ("A", "B")),
    ],
)
def test_a_pass_from_before_a_test_was_disabled_is_a_skip(path, code, names):
    write_files("tests", {path: code})
    assert result(case(*names)) == "skipped"


def test_a_test_that_is_skipped_under_a_condition_can_pass():
    write_files("tests", {"test_a.py": "@pytest.mark.skipif(X)\ndef test_b(): 'REQ-1'"})
    assert result(case("test_a", "test_b")) == "passed"


def test_a_skipped_case_that_is_generated_hinders_a_link_to_its_file():
    write_files("tests", {"test_a.py": "def test_b(): pass\n\n# REQ-1\ntest_c = make()\n"})
    assert result(case("test_a", "test_b"), case("test_a", "test_c", SKIPPED)) == "skipped"


@pytest.mark.parametrize("call", ["itIf(isLinux)", "(isLinux ? it : it.skip)"])
def test_a_conditional_javascript_test_needs_its_own_result(call):
    write_files("tests", {"a.test.js": f"it('a', f);\n// REQ-1\n{call}('b', () => {{}});\n"})
    assert result(case(" a", " a")) == "no result"
    assert result(case(" b", " b")) == "passed"


def test_javascript_tests_with_one_title_pass_if_each_has_a_case():
    write_files("tests", {"a.test.js": "it('runs', f) // REQ-1", "b.test.js": "it('runs', f)"})
    runs = case(" runs", " runs")
    assert (result(runs), result(runs, runs)) == ("no result", "passed")


def test_helper_files_and_data_hinder_nothing_but_a_script_must_run():
    files = dict.fromkeys(["data/a.json", "README.md", "test_utils.py", "pumps.py"], "# REQ-1\n")
    write_files("tests", files | {"test_a.py": "def test_b(): 'REQ-1'"})
    assert result(case("test_a", "test_b")) == "passed"
    write_files("tests", {"smoke.sh": "# REQ-1\n"})
    assert result(case("test_a", "test_b")) == "no result"


def test_a_tag_on_a_googletest_fixture_needs_its_tests():
    code = "// REQ-1\nclass A : public Test {};\nTEST_F(A, B) {}\nTEST_F(A, C) {}\nTEST(D, E) {}\n"
    write_files("tests", {"a_test.cc": code})
    assert result(case("A", "B")) == "no result"
    assert result(case("A", "B"), case("A", "C")) == "passed"


def test_neither_a_prototype_nor_a_comment_calls_a_c_test():
    code = "void test_b(void);\n// REQ-1\nvoid test_b(void) {}\nint main() { a(); // test_b();\n}\n"
    write_files("tests", {"test_a.c": code})
    assert result(case("test_a", "test_a")) == "no result"


def test_each_title_in_a_file_without_a_parser_needs_a_result():
    write_files("tests", {"a_spec.rb": '# REQ-1\nit "stops" do\nend\nit "never stops" do\nend\n'})
    cases = [case("a_spec", f"Pump {title}") for title in ("never stops", "stops")]
    assert (result(cases[0]), result(*cases)) == ("no result", "passed")


def test_junit_may_report_underscores_as_spaces():
    write_files("tests", {"A.java": "class A {\n@Test void b_c() {} // REQ-1\n}"})
    assert result(case("A", "b c")) == "passed"
