from pathlib import Path

import pytest

import tracemend
from tests.readers.tools.projects import declared, items, write_project
from tracemend.readers.documents.reader import read_documents

TYPES = "package Pump\n\ntype Requirement {\n  text String\n}\n"
SYSTEM = 'package Sys\n\nGoal Safe { description = "It is safe." }\n'
SOFTWARE = """\
// Requirement Commented { text = "Gone" }
package Pump
import Sys

section "Motor {" {
  section "Stopping" {
    Requirement Stop_When_Dry {
      text = '''It shall stop
                when "dry". // Always.'''
      class = Sys.Class.C  kind = Kind.Static
      limit = -1.5
      size = (1, 2) by 3
      derived_from = [Sys.Safe@2, Start,]
      note = null
    }
  }
  /* Requirement Hidden {} */
  Sys.Goal Start {
    summary = "Cold \\"start\\""
    text = "It starts with:"
    steps = ["power", "water"]
    is_new = true
  }
}
Formula Flow { formula = \"""q = a * v\""" }
"""


def test_records_are_read_with_their_fields_and_references():
    write_project({"reqs/pump.trlc": SOFTWARE, "reqs/pump.rsl": TYPES})
    found = items("reqs")
    assert [(i["id"], i["type"], i["title"], i["body"]) for i in found.values()] == [
        (
            "Pump.Stop_When_Dry",
            "Requirement",
            "Stop When Dry",
            'It shall stop\nwhen "dry". // Always.',
        ),
        ("Pump.Start", "Goal", 'Cold "start"', "It starts with:\npower\nwater"),
        ("Pump.Flow", "Formula", "Flow", "q = a * v"),
    ]
    stop = found["Pump.Stop_When_Dry"]
    assert stop["cites"] == [("Sys.Safe", None), ("Pump.Start", None)]
    assert (stop["attributes"]["class"], stop["attributes"]["limit"]) == ("Sys.Class.C", "-1.5")
    assert "note" not in stop["attributes"]
    assert not read_documents(Path("reqs")).unread


def test_a_reference_declares_a_link():
    write_project({"sys.trlc": SYSTEM, "pump.trlc": SOFTWARE})
    assert declared("sys.trlc", "pump.trlc") == [("Sys.Safe", "Pump.Stop_When_Dry", "implements")]


@pytest.mark.parametrize(
    "rest", ['Goal Next { text "a" }', "Goal Next { text = '''a }", 'section "A" {', "}"]
)
def test_what_follows_a_syntax_error_is_unread(rest):
    write_project({"sys.trlc": SYSTEM + rest})
    read = read_documents(Path("sys.trlc"))
    assert read.rows["id"].to_list() == ["Sys.Safe"]
    assert [(entry.path, entry.location) for entry in read.unread] == [("sys.trlc", "line 4")]


def test_lobster_tags_declare_links_and_a_misspelled_one_dangles():
    code = "// lobster-trace: Pump.Start@2, Pump.Flow\n// lobster-trace: Pump.Stpo\n"
    write_project({"pump.trlc": SOFTWARE, "src/pump.m": code})
    assert [link[0] for link in declared("pump.trlc", "src")] == ["Pump.Flow", "Pump.Start"]
    dangling = tracemend.inspect(sources="pump.trlc", targets="src").dangling
    assert dangling.rows() == [("pump.m", "Pump.Stpo")]
