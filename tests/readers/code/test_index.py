import sys

import polars as pl
import pytest

from tracemend.readers.code import parsing, worker
from tracemend.readers.project import read_inputs

PUMP = """\
import os

class Pump:
    # Stops it.
    @logged
    def stop(self):
        pass
"""


def index_of(folder, files):
    for name, text in files.items():
        (folder / "code" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "code" / name).write_text(text)
    (folder / "reqs.csv").write_text("id,title\nREQ-1,Stop\n")
    return read_inputs({"sources": folder / "reqs.csv", "targets": folder / "code"}).functions


def test_a_line_belongs_to_the_innermost_function_or_else_the_file(tmp_path):
    index = index_of(tmp_path, {"pump.py": PUMP, "notes.txt": "def stop(): pass"})
    assert index.locate(["pump.py"] * 4 + ["notes.txt"], [1, 3, 4, None, 1]).to_list() == [
        "pump.py",
        "pump.py::Pump",
        "pump.py::Pump.stop",
        "pump.py",
        "notes.txt",
    ]


def test_units_are_functions_and_the_files_that_have_none(tmp_path):
    files = {"pump.py": "\n\n" + PUMP, "a.c": "int *f(void) {\n}\n", "b.c": "int b;"}
    units = index_of(tmp_path, files).units()
    assert units.table["id", "file", "line", "first_line", "last_line"].rows() == [
        ("a.c::f", "a.c", 1, 1, 2),
        ("b.c", None, 1, None, None),
        ("pump.py::Pump.stop", "pump.py", 6, 8, 9),
    ]
    assert units["body"][2] == "    # Stops it.\n    @logged\n    def stop(self):\n        pass"


def test_ids_that_are_no_functions_are_passed_over(tmp_path):
    index = index_of(tmp_path, {"pump.py": PUMP})
    ids = ["pump.py::Pump", "pump.py::gone", "pump.py", "a::b"]
    assert index.artifacts(ids)["title"].to_list() == ["Pump"]
    assert index.files_of(pl.Series(ids)).to_list() == ["pump.py"] * 3 + ["a::b"]
    assert len(index.artifacts([])) == len(index.in_files([])) == len(index.locate([], [])) == 0


def test_the_folder_that_was_given_tells_that_its_files_are_tests(tmp_path):
    (tmp_path / "reqs.csv").write_text("id,title\nREQ-1,Stop\n")
    for folder, kind in [("tests", "test"), ("src", "function")]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "pump.c").write_text("void test_stops(void) {}\n")
        loaded = read_inputs({"sources": tmp_path / "reqs.csv", "targets": tmp_path / folder})
        assert loaded.functions.in_files(["pump.c"])["kind"].to_list() == [kind]


def test_only_the_files_that_are_asked_for_and_new_are_parsed(tmp_path, monkeypatch):
    parsed, outline = [], worker.outline
    monkeypatch.setattr(worker, "outline", lambda *file: parsed.append(file[0]) or outline(*file))
    first = index_of(tmp_path, {"a.py": PUMP, "b.py": "def b(): pass"}).in_files(["a.py"])
    assert index_of(tmp_path, {}).in_files(["a.py"]).equals(first)
    changed = index_of(tmp_path, {"a.py": "def a(): pass"}).in_files(["a.py"])
    assert (changed["name"].to_list(), parsed) == (["a"], [PUMP, "def a(): pass"])


@pytest.mark.parametrize("can_start", [True, False])
def test_a_large_batch_is_parsed_in_processes_if_they_start(tmp_path, monkeypatch, can_start):
    monkeypatch.setattr(parsing, "WORKERS", 2)
    monkeypatch.setattr(parsing, "_MIN_BYTES_FOR_A_PROCESS", 10)
    if can_start:
        monkeypatch.delattr(worker, "outline")
    else:
        monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    files = {f"{n}.py": f"def größe_{n}(): pass\n" for n in range(6)}
    assert index_of(tmp_path, files).units()["title"].to_list() == [f"größe_{n}" for n in range(6)]
