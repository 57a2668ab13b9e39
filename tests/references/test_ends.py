"""Which function a tag belongs to, and whether that implements or verifies."""

import pytest

from tests.readers.tools.projects import write_project
from tracemend.readers.code import index
from tracemend.readers.project import read_inputs
from tracemend.references.extract import find_declared_links, mask_declared_links

REQUIREMENTS = "id,text\n" + "".join(f"REQ-{number},Rule\n" for number in range(1, 7))
PUMP = """\
LIMIT = 3


class Pump:
    def start(self):
        pass

    def stop(self):
        pass


def ring():
    pass
"""


def load(code, sources="reqs.csv", targets="src"):
    write_project({"reqs.csv": REQUIREMENTS} | code)
    return read_inputs({"sources": sources, "targets": targets})


def find(code, **sides):
    loaded = load(code, **sides)
    arguments = loaded.sources, loaded.targets, loaded.links, loaded.functions, loaded.inputs
    return find_declared_links(*arguments)


def links(code, **sides):
    return find(code, **sides).links.select("source", "target", "relation").rows()


def ends(text):
    return [target.removeprefix("a.py") for _, target, _ in links({"src/a.py": text})]


def above(line, comment, text=PUMP):
    assert line in text
    indent = line.removesuffix(line.lstrip())
    return text.replace(line, f"{indent}# {comment}\n{line}")


@pytest.mark.parametrize(
    ("line", "tag", "end"),
    [
        ("LIMIT", "REQ-1", ""),
        ("class Pump", "REQ-1", "::Pump"),
        ("    def stop", "REQ-1", "::Pump.stop"),
        ("    def stop", "@relation(REQ-1, scope=function)", "::Pump.stop"),
        ("    def stop", "@relation(REQ-1, scope=line)", "::Pump.stop"),
        ("    def stop", "@relation(REQ-1, role=Implementation, scope=class)", "::Pump"),
        ("    def stop", "@relation(REQ-1, scope=file)", ""),
        ("    def stop", "lobster-trace: REQ-1", "::Pump.stop"),
        ("    def start", "lobster-trace: REQ-1", "::Pump"),
    ],
)
def test_a_tag_belongs_to_what_it_stands_above_or_to_its_scope(line, tag, end):
    assert ends(above(line, tag)) == [end]


def test_each_function_gets_one_link_from_its_first_tag():
    text = PUMP.replace("pass", "pass  # REQ-1").replace("def ring():", "def ring():  # REQ-1")
    assert find({"src/a.py": text}).links.select("target", "origin").rows() == [
        ("a.py::Pump.start", "line 6"),
        ("a.py::Pump.stop", "line 9"),
        ("a.py::ring", "line 12"),
    ]


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("@relation(REQ-1, scope=range_start)", "@relation(REQ-1, scope=range_end)"),
        ("@sdoc[REQ-1]", "@sdoc[/REQ-1]"),
    ],
)
@pytest.mark.parametrize(
    ("first", "beyond", "expected"),
    [
        ("class Pump", "def ring", ["::Pump"]),
        ("    def start", "    def stop", ["::Pump.start"]),
        ("    def start", "def ring", ["::Pump.start", "::Pump.stop"]),
        ("LIMIT", "class Pump", [""]),
    ],
)
def test_a_range_takes_the_functions_within_it(opening, closing, first, beyond, expected):
    assert ends(above(beyond, closing, above(first, opening))) == expected


def test_a_tag_on_a_commented_out_test_does_not_pass_to_the_next():
    text = (
        "import os\n\n# Verifies REQ-1\n# def test_old():\n#     pass\ndef test_new():\n    pass\n"
    )
    assert links({"src/test_a.py": text}) == [("REQ-1", "test_a.py", "mentions")]


def test_one_file_can_implement_and_verify():
    text = (
        "//! REQ-1\n\nuse std::io;\n\n// REQ-2\npub fn stop() {}\n\n#[cfg(test)]\nmod tests {\n"
        "    // REQ-3\n    fn helper() {}\n\n    #[test]\n    fn test_req_2() {}\n}\n"
    )
    assert links({"src/a.rs": text}) == [
        ("REQ-1", "a.rs", "implements"),
        ("REQ-2", "a.rs::stop", "implements"),
        ("REQ-2", "a.rs::tests.test_req_2", "verifies"),
        ("REQ-3", "a.rs::tests.helper", "verifies"),
    ]


@pytest.mark.parametrize(
    ("path", "targets", "relation"),
    [
        ("src/test_pump.py", "src", "verifies"),
        ("tests/support.py", "tests", "verifies"),
        ("tests/unit/support.py", "tests/unit", "verifies"),
        ("contest/support.py", "contest", "implements"),
    ],
)
def test_a_helper_among_tests_implements_nothing(path, targets, relation):
    found = links({path: "def make_pump():\n    pass  # REQ-1\n"}, targets=targets)
    assert [link[2] for link in found] == [relation]


def test_only_files_with_a_tag_are_parsed(monkeypatch):
    parsed, parse = [], index.parse_files

    def record(files, *more):
        parsed.extend(files["file"])
        return parse(files, *more)

    monkeypatch.setattr(index, "parse_files", record)
    find({"src/a.py": PUMP + "# REQ-1", "src/b.py": PUMP, "src/c.py": PUMP + "# TODO: REQ-2"})
    assert parsed == ["a.py"]


def test_function_rows_are_masked():
    text = "# @relation(REQ-1, scope=function)\ndef test_req_2():\n    pass  # lobster-trace: A.B\n"
    loaded = load({"src/test_a.py": text})
    masked = mask_declared_links(loaded.sources, loaded.functions.units())[1]
    assert masked["title"].item().strip() == "test_"
    assert masked["body"].item().split() == ["#", "def", "test_", "():", "pass", "#"]


def test_lobster_exclude_gives_its_reason():
    found = find({"src/a.py": above("def ring", "lobster-exclude: only for debugging")})
    assert found.exclusions.rows() == [("a.py::ring", "only for debugging")]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("FUNCTION: Pump.stop", ["a.py::Pump.stop"]),
        ("FUNCTION: shop::Pump::stop", ["a.py::Pump.stop"]),
        ("ELEMENT: function\n  ID: ring", ["a.py::ring"]),
        ("CLASS: Pump", ["a.py::Pump"]),
        ("LINE_RANGE: 9, 13", ["a.py::Pump.stop", "a.py::ring"]),
        ("FUNCTION: gone", []),
    ],
)
def test_a_strictdoc_file_relation_may_name_a_function(fields, expected):
    spec = "[REQUIREMENT]\nUID: A-1\nSTATEMENT: Go.\nRELATIONS:\n- TYPE: File\n  VALUE: src/a.py\n"
    found = find({"spec.sdoc": f"{spec}  {fields}\n", "src/a.py": PUMP}, sources="spec.sdoc")
    assert found.links["target"].to_list() == expected
    assert found.dangling["key"].to_list() == ([] if expected else ["a.py::gone"])


def test_a_sheet_may_name_functions():
    cell = "a.py::ring src/a.py::Pump::stop, a.test.js::Fan.runs hot; src/gone.py::f; lib/b.py::f"
    code = {
        "sheet.csv": f'id,text,links\nA-1,Go,"{cell}"\n',
        "src/a.py": PUMP,
        "src/a.test.js": "describe('Fan', () => {\n  it('runs hot', () => {})\n})\n",
    }
    assert links(code, sources="sheet.csv") == [
        ("A-1", "a.py::Pump.stop", "implements"),
        ("A-1", "a.py::ring", "implements"),
        ("A-1", "a.test.js::Fan.runs hot", "verifies"),
    ]
    # Nothing was read from `lib`, which may be another level.
    assert find(code, sources="sheet.csv").dangling["key"].to_list() == ["src/gone.py::f"]
