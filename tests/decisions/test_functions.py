"""A decision on a function lasts as long as that function's own text."""

import pytest

import tracemend
from tests.decisions.known import PROJECT, edit, known, links
from tests.repos import Repo
from tests.synthetic import write_files
from tracemend.core.errors import InputError
from tracemend.decisions.code_text import normalize_function, strip_tags
from tracemend.readers.code import index

STOP = '''\
    def stop(self, reason):
        """Cut the power."""
        if self.motor.is_running:
            self.motor.switch_off()
        self.journal.write(reason)
'''
START = "    def start(self):\n        return self.valve.open()\n"
PUMP = f"class Pump:\n{STOP}\n{START}"
EDITED = STOP.replace("write(reason)", "write(reason, urgent=True)")
OVERLOADS = "class Fan {\n  void run(int speed) { set(speed); }\n  void run() { idle(); }\n}\n"


@pytest.fixture(autouse=True)
def project():
    write_files(".", {"reqs.csv": "id,text\nREQ-1,Stop it.\nREQ-2,Start it.\n"})
    write_files("src", {"pump.py": PUMP, "air/Fan.java": OVERLOADS})


def accept(target, source="REQ-1"):
    return tracemend.accept(source, target, **PROJECT).table["target"].item()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("pump.py::stop", "pump.py::Pump.stop"),
        ("./Pump.py::pump::STOP()", "pump.py::Pump.stop"),
        ("pump.py::Pump", "pump.py::Pump"),
        ("Fan.java::run( int )", "air/Fan.java::Fan.run(int)"),
        ("air\\Fan.java::Fan.run()", "air/Fan.java::Fan.run()"),
    ],
)
def test_an_id_may_be_abbreviated(typed, meant):
    assert accept(typed) == meant


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("pump.py::Pump.stp", "did you mean 'pump.py::Pump.stop' or"),
        ("src/pump.py::Pump.stop", "did you mean 'pump.py::Pump.stop'"),
        ("stop", "did you mean 'pump.py::Pump.stop'"),
        ("Fan.java::start", "did you mean 'pump.py::Pump.start'"),
        ("Fan.java::run", r"fits several ids.*run\(int\)' or .*run\(\)'"),
        ("pumps.py::halt", r"did you mean 'pump.py'\?"),
    ],
)
def test_an_unknown_or_ambiguous_id_gets_the_nearest(typed, advice):
    with pytest.raises(InputError, match=advice):
        accept(typed)


def test_sheets_files_of_links_and_waivers_take_functions():
    write_files(".", {"sheet.csv": "source,target,decision\nREQ-1,pump.py::stop,accept\n"})
    write_files(".", {"links.csv": "source,target\nREQ-2,pump.py::start\n"})
    tracemend.accept(sheet="sheet.csv", **PROJECT)
    tracemend.waive("Fan.java::run()", reason="Plumbing", **PROJECT)
    found = known(links="links.csv")
    assert found.links["target", "status", "target_file", "target_lines"].rows() == [
        ("pump.py::Pump.stop", "accepted", "pump.py", "2-6"),
        ("pump.py::Pump.start", "declared", "pump.py", "8-9"),
    ]
    assert found.waived_ids("target").to_list() == ["air/Fan.java::Fan.run()"]
    assert "air/Fan.java::Fan.run()" in found.targets["id"]
    tracemend.withdraw("REQ-1", "pump.py::stop", **PROJECT)
    assert links() == []


def outdented(method):
    return "".join(line[4:] for line in method.splitlines(keepends=True))


def renamed(method):
    return method.replace("def stop", "def halt")


REST = f"class Pump:\n{START}"
CHANGES = {
    "its neighbours": ({"pump.py": f"import os\n\n{REST}\n{STOP}"}, "pump.py::Pump.stop"),
    "its class": ({"pump.py": PUMP.replace("Pump", "Drain")}, "pump.py::Drain.stop"),
    "its depth": ({"pump.py": REST + outdented(STOP)}, "pump.py::stop"),
    "its name": ({"pump.py": REST + renamed(STOP)}, "pump.py::Pump.halt"),
    "its file": ({"pump.py": REST, "x.py": f"class X:\n{STOP}"}, "x.py::X.stop"),
    "its file's name": ({"pump.py": "", "lib/x.py": PUMP}, "lib/x.py::Pump.stop"),
    "its file and name": ({"pump.py": REST, "x.py": outdented(renamed(STOP))}, "x.py::halt"),
}


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_a_link_follows_its_function_and_is_suspect_only_after_an_edit(change, is_edited):
    accept("pump.py::stop")
    files, target = CHANGES[change]
    added = ", urgent=True" if is_edited else ""
    write_files(
        "src", {n: t.replace("write(reason", f"write(reason{added}") for n, t in files.items()}
    )
    assert links() == [("REQ-1", target, "suspect" if is_edited else "accepted")]


def test_in_python_a_statement_s_depth_is_a_change():
    accept("pump.py::stop")
    edit("src/pump.py", "        self.journal", "            self.journal")
    assert links() == [("REQ-1", "pump.py::Pump.stop", "suspect")]


def test_a_link_follows_a_name_that_stands_in_the_text_several_times():
    text = "// Stop halts it.\nfunc (p *Pump) Stop() {\n\tp.motor.Off()\n}\n"
    write_files("src", {"pump.go": f"package pump\n\n{text}"})
    accept("pump.go::Stop")
    edit("src/pump.go", "Stop", "Halt")
    edit("src/pump.go", "*Pump", "*Drain")
    assert links() == [("REQ-1", "pump.go::Drain.Halt", "accepted")]


def test_a_link_follows_a_function_that_loses_and_gains_overloads():
    accept("Fan.java::run(int)")
    edit("src/air/Fan.java", "  void run() { idle(); }\n", "")
    assert links() == [("REQ-1", "air/Fan.java::Fan.run", "accepted")]
    edit("src/air/Fan.java", "(int speed) { set(speed); }", "(long rpm) { a(); }")
    assert links() == [("REQ-1", "air/Fan.java::Fan.run", "suspect")]


@pytest.mark.parametrize(
    "others",
    [
        {"pump.py": PUMP + renamed(STOP)},
        {"pump.py": PUMP + renamed(EDITED)},
        {"copy.py": PUMP},
        {"old/pump.py": PUMP},
    ],
)
def test_a_deleted_function_does_not_pass_its_link_to_a_lookalike(others):
    write_files("src", others)
    accept("pump.py::Pump.stop")
    edit("src/pump.py", STOP, "")
    assert links() == []
    assert known().deleted["target", "side"].rows() == [("pump.py::Pump.stop", "target")]


def test_a_lookalike_is_still_known_after_its_class_is_renamed():
    write_files("src", {"pump.py": PUMP + renamed(STOP)})
    accept("pump.py::stop")
    write_files("src", {"pump.py": f"class Drain:\n{renamed(STOP)}"})
    assert links() == []


def test_a_deleted_overload_does_not_pass_its_link_to_the_other():
    accept("Fan.java::run(int)")
    edit("src/air/Fan.java", "  void run(int speed) { set(speed); }\n", "")
    assert links() == []


def test_a_trivial_function_is_not_taken_for_a_new_one_elsewhere():
    write_files("src", {"a.py": "def prepare(): pass\n"})
    accept("a.py::prepare")
    write_files("src", {"a.py": "a = 1\n", "b.py": "def finish(): pass\n"})
    assert links() == []


def test_a_deleted_function_s_link_is_withdrawn_though_its_id_now_abbreviates_another():
    write_files("src", {"pump.py": PUMP + "def stop(): ...\n"})
    accept("pump.py::stop")
    write_files("src", {"pump.py": PUMP})
    assert known().deleted.height == 1
    tracemend.withdraw("REQ-1", "pump.py::stop", **PROJECT)
    assert known().deleted.is_empty()


def test_a_function_with_a_twin_follows_its_file_where_git_saw_a_rename():
    repo = Repo(".")
    repo.commit("Start", {"src/old/pump.py": PUMP + "x = 1\n"})
    accept("pump.py::stop")
    repo.commit("Move", {"src/pump.py": None, "src/new/pump.py": PUMP})
    assert links() == [("REQ-1", "new/pump.py::Pump.stop", "accepted")]


def test_a_function_of_an_input_that_is_left_out_is_not_sought_in_another():
    accept("pump.py::stop")
    write_files("tests", {"fake.py": PUMP})
    assert links(targets="tests") == []
    assert links(targets="code=.", include="src/*") == [
        ("REQ-1", "code:src/pump.py::Pump.stop", "accepted")
    ]


def test_accepting_again_after_a_rename_frees_the_link_from_its_old_name():
    accept("pump.py::stop")
    write_files("src", {"pump.py": REST + renamed(EDITED)})
    accept("pump.py::halt")
    write_files("src", {"pump.py": REST + "    def halt(self): ...\n"})
    assert links() == [("REQ-1", "pump.py::Pump.halt", "suspect")]
    assert known().deleted.is_empty()


@pytest.mark.parametrize("target", ["pump.py::Pump.stop", "pump.py::Pump", "pump.py"])
def test_writing_tags_makes_no_link_suspect(target):
    accept(target)
    edit("src/pump.py", "    def stop", "    # Implements REQ-2\n    def stop")
    edit(
        "src/pump.py",
        'power."""',
        'power.\n\n        @relation(REQ-2, scope=function)\n        """',
    )
    edit("src/pump.py", "class Pump", "# Implements REQ-2\n\nclass Pump")
    assert ("REQ-1", target, "accepted") in links()


@pytest.mark.parametrize(
    "tag",
    [
        "// Verifies REQ-1, REQ-2 and R_STOP",
        "/* Implements REQ-1 */",
        "// REQ-1",
        "// [impl->dsn~stop~1]",
        "// lobster-trace: Pump.Stop",
        "# @need-ids: R_A, R_B",
        "/**\n * @relation(REQ-1, scope=function)\n */",
        '"""\n@relation(REQ-1, scope=function)\n"""',
        '@pytest.mark.requirement("REQ-1")',
        '[Trait("Requirement", "REQ-1")]',
    ],
)
def test_a_tag_is_no_part_of_the_text(tag):
    lines = ["/** Stops it. */", "void stop() {", "  off();", "}"]
    for at in range(len(lines)):
        assert strip_tags("\n".join([*lines[:at], tag, *lines[at:]])) == strip_tags(
            "\n".join(lines)
        )


@pytest.mark.parametrize(
    "edited",
    [
        "class A\n/*\n{ off(); }\n*/",
        "class A\nimplements Runnable\n{ off(); }",
        "class A\n// Implements REQ-1 only when dry\n{ off(); }",
        '@Digest("SHA-256")\nclass A\n{ off(); }',
        "class A\n// { off(); }",
    ],
)
def test_anything_else_is(edited):
    assert normalize_function(edited, "A.java") != normalize_function(
        "class A\n{ off(); }", "A.java"
    )


class TestDecisionsOnFilesWithTaggedFunctions:
    TAGGED = ("REQ-1", "pump.py::Pump.stop", "declared")

    @pytest.fixture(autouse=True)
    def tagged(self, project):
        edit("src/pump.py", "    def stop", "    # Implements REQ-1\n    def stop")

    def test_an_accepted_file_stands_beside_the_tag_and_shows_its_place(self):
        accept("pump.py")
        assert links() == [("REQ-1", "pump.py", "accepted"), self.TAGGED]
        assert known().links["origin"].to_list() == ["line 2", "line 2"]

    def test_while_the_file_is_suspect_the_tag_does_not_count(self):
        accept("pump.py")
        edit("reqs.csv", "Stop it.", "Stop it at once.")
        assert links() == [("REQ-1", "pump.py", "suspect")]
        tracemend.withdraw("REQ-1", "pump.py", **PROJECT)
        assert links() == [self.TAGGED]

    @pytest.mark.parametrize("whole", ["pump.py", "pump.py::Pump"])
    def test_a_rejection_covers_the_functions_until_one_is_accepted(self, whole):
        accept("pump.py::start")
        tracemend.reject("REQ-1", whole, **PROJECT)
        assert links() == []
        accept("pump.py::stop")
        assert links() == [("REQ-1", "pump.py::Pump.stop", "accepted")]

    def test_a_rejected_function_leaves_its_file_s_link(self):
        accept("pump.py")
        tracemend.reject("REQ-1", "pump.py::stop", **PROJECT)
        assert links() == [("REQ-1", "pump.py", "accepted")]


def test_only_the_files_with_a_decision_are_parsed(monkeypatch):
    accept("pump.py::stop")
    parsed, parse = [], index.parse_files

    def spy(files, *rest):
        parsed.extend(files["file"])
        return parse(files, *rest)

    monkeypatch.setattr(index, "parse_files", spy)
    assert len(links()) == 1
    assert parsed == ["pump.py"]
