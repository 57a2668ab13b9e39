"""Decisions among several levels."""

from pathlib import Path

import tracemend
from tests.audit.projects import LEVELS, configure, found, pump


def waived():
    return tracemend.check().artifacts.filter(state="waived")["between"].to_list()


def test_a_waiver_in_a_sheet_is_for_the_relation_of_its_row():
    pump()
    sheet = Path("sheet.csv")
    sheet.write_text("source,target,decision,note\nREQ-10,dose.py,waive source,In hardware\n")
    tracemend.accept(sheet=sheet)
    assert waived() == ["requirements → code"]
    sheet.write_text(sheet.read_text() + "REQ-10,test_dose.py,waive source,On the bench\n")
    assert tracemend.accept(sheet=sheet).table["reason"].to_list() == ["On the bench"]


def test_a_waiver_for_one_relation_is_withdrawn_without_naming_that():
    pump()
    tracemend.waive("REQ-10", reason="In hardware", between="requirements,code")
    assert tracemend.withdraw("REQ-10").table.height == 1
    assert waived() == []


def test_links_follow_a_renamed_level_and_do_not_stray_into_another():
    pump()
    Path("tests/dose.py").write_text(Path("src/dose.py").read_text())
    tracemend.accept("REQ-10", "code:dose.py")
    assert found(tracemend.check(between="requirements,tests"), "orphan") == [
        ("requirements:REQ-10", None)
    ]
    Path("tests/dose.py").unlink()
    configure(LEVELS.replace("code", "firmware"))
    Path("src/dose.py").write_text("# Implements REQ-1\nLIMIT = 50\n")
    assert found(tracemend.check(), "suspect") == [("requirements:REQ-10", "firmware:dose.py")]


def test_a_sheet_read_again_neither_approves_a_change_nor_undoes_a_rejection(caplog):
    pump()
    rows = [f"REQ-10,{file},candidate,accept" for file in ("dose.py", "alarm.py")]
    Path("sheet.csv").write_text("\n".join(["source,target,status,decision", *rows]))
    tracemend.accept(sheet="sheet.csv")
    Path("src/dose.py").write_text("LIMIT = 50\n")
    tracemend.reject("REQ-10", "alarm.py")
    assert tracemend.accept(sheet="sheet.csv").table.is_empty()
    assert "2 of its decisions were passed over" in caplog.text

    Path("sheet.csv").write_text("source,target,status,decision\nREQ-10,dose.py,suspect,accept")
    tracemend.accept(sheet="sheet.csv")
    assert found(tracemend.check(), "suspect") == []
