"""Each export takes a link that ends at a function."""

from pathlib import Path

import pytest

import tracemend
from tests.audit.projects import configure, sheet
from tests.readers.tools.projects import declared, reqif, write_project

CODE = {
    "src/pump.py": "class Pump:\n    def stop(self):\n        pass\n\n\ndef ring():\n    pass\n",
    "src/Bell.java": "class Bell {\n    void ring() {}\n}\n",
}
ENDS = ["Bell.java::Bell.ring", "pump.py::Pump.stop", "pump.py::ring"]


def accept_all(name, requirements):
    write_project(CODE | {name: requirements})
    configure(sources=name.split("/")[0], targets="src")
    for end in ENDS:
        tracemend.accept("REQ-1", end, by="dev-a")


@pytest.fixture
def accepted():
    accept_all("req.csv", "id,text\nREQ-1,It shall stop.\n")


@pytest.mark.usefixtures("accepted")
def test_links_have_the_function_and_its_lines():
    rows = tracemend.export(out="links.csv").table
    assert rows["target", "target_title", "target_lines"].rows() == [
        ("Bell.java::Bell.ring", "Bell.ring", "2-2"),
        ("pump.py::Pump.stop", "Pump.stop", "2-3"),
        ("pump.py::ring", "ring", "6-7"),
    ]


@pytest.mark.usefixtures("accepted")
def test_the_matrix_lists_functions_and_their_files_trace_back():
    assert tracemend.export(out="a.xlsx").table["targets"].to_list() == [ENDS]
    backward = {row["id"]: row["traces to"] for row in sheet("a.xlsx", "Backward")}
    assert backward == {"Bell.java": "REQ-1", "pump.py": "REQ-1"}


@pytest.mark.usefixtures("accepted")
@pytest.mark.parametrize(("unit", "ends"), [("file", ["Bell.java", "pump.py"]), ("function", ENDS)])
def test_qrels_name_the_unit_that_a_run_ranks(unit, ends):
    tracemend.export(out="a.qrels", unit=unit)
    assert [line.split()[2] for line in Path("a.qrels").read_text().splitlines()] == ends


def test_strictdoc_gets_the_functions_that_it_can_name():
    accept_all("req.sdoc", "[DOCUMENT]\nTITLE: A\n\n[REQUIREMENT]\nUID: REQ-1\nSTATEMENT: Stop.\n")
    tracemend.export(out="copy.sdoc")
    assert "  VALUE: src/pump.py\n  FUNCTION: Pump.stop\n" in Path("copy.sdoc").read_text()
    assert [row[1] for row in declared("copy.sdoc", "src")] == ["Bell.java", *ENDS[1:]]
    assert "0 links added" in str(tracemend.export(out="2.sdoc", sources="copy.sdoc"))


def test_doorstop_gets_each_file_once():
    accept_all("reqs/REQ-1.yml", "active: true\nlinks: []\nnormative: true\ntext: Stop.\n")
    tracemend.export(out="copy", format="doorstop")
    assert [row[1] for row in declared("copy", "src")] == ["Bell.java", "pump.py"]
    assert Path("copy/REQ-1.yml").read_text().count("pump.py") == 1


def test_a_placeholder_for_a_function_is_read_back_as_that_link():
    accept_all("a.reqif", reqif({"a": {"ReqIF.ForeignID": "REQ-1", "ReqIF.Text": "Stop."}}))
    tracemend.export(out="b.reqif")
    assert [row[1] for row in declared("b.reqif", "src")] == ENDS
