"""Sheets of requirements are read as they look, and what is left out is accounted for."""

from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import pytest
import xlsxwriter

import tracemend
from tracemend.readers.documents.reader import read_documents
from tracemend.readers.number_formats import format_date, format_number

START, STOP = "The pump shall start.", "The pump shall stop."
HEADER, BOTH = ["ID", "Text"], {"REQ-1": START, "REQ-2": STOP}
ROWS = [HEADER, *BOTH.items()]
FOOTER = "Generated at Mon Mar 04 10:00:00 UTC 2024 by dev-a using Jira 9.4."


@contextmanager
def sheet_of(rows, column=0, **options):
    """Yield the sheet, and the function that makes a format."""
    with xlsxwriter.Workbook("spec.xlsx", options) as book:
        sheet = book.add_worksheet("Spec")
        for at, row in enumerate(rows):
            sheet.write_row(at, column, row)
        sheet.book = book
        yield sheet, lambda **settings: book.add_format(settings)


def read(name="spec.xlsx", **options):
    return read_documents(Path(name), **options)


def bodies(found):
    return dict(found.rows.select("id", "body").rows())


def attributes(found):
    rows = found.rows["attributes"].to_list()
    return [{pair["name"]: pair["value"] for pair in row or ()} for row in rows]


def read_csv(text, **options):
    Path("spec.csv").write_text(text)
    return read("spec.csv", **options)


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        ("7", '"REQ-"000', "REQ-007"), ("1234", r"\R\-00", "R-1234"), ("1.1", "0.00", "1.10"),
        ("10203", '0"."00"."00', "1.02.03"), ("0.125", "0%", "13%"), ("0.995", "0.0%", "99.5%"),
        ("1234.5", "#,##0.00 [$€-407]", "1,234.50 €"), ("-5", "0;[Red](0)", "(5)"),
        ("-5", '0.0" V"', "-5.0 V"), ("0", '0;-0;"none"', "none"), ("0.5", "#.##", ".5"),
        ("0.000000999", "0.0E+00", "1.0E-06"), ("12000", '0,"k"', "12k"),
        ("3", '"SYS-"General', "SYS-3"), ("0.5", "# ?/?", "0.5"),
    ],
)  # fmt: skip
def test_number_formats(value, code, shown):
    assert format_number(value, code) == shown


def test_date_formats():
    moment = "2024-03-04 15:06:07"
    assert format_date(moment, "ddd d mmmm yyyy") == "Mon 4 March 2024"
    assert format_date(moment, "dd/mm/yy h:mm AM/PM") == "04/03/24 3:06 PM"


@pytest.mark.parametrize("column", [0, 2])
def test_cells_show_their_formats(column):
    with sheet_of([[*HEADER, "Uptime", "Due", "Rate"], [None, START], [None, STOP]], column) as (
        sheet,
        style,
    ):
        sheet.write_column(1, column, [1.1, 1.2], style(num_format="0.00"))
        sheet.write(1, column + 2, 0.999, style(num_format="0.0%"))
        sheet.write(1, column + 3, datetime(2024, 3, 4), style(num_format=14))
        sheet.write(1, column + 4, 1e-10)
    assert bodies(found := read()) == {"1.10": START, "1.20": STOP}
    assert attributes(found)[0] == {"Uptime": "99.9%", "Due": "2024-03-04", "Rate": "1E-10"}


@pytest.mark.parametrize("is_inline", [False, True])
def test_struck_text_goes_and_exponents_stay(is_inline):
    with sheet_of(ROWS, constant_memory=is_inline) as (sheet, style):
        struck, raised = style(font_strikeout=True), style(font_script=1)
        sheet.write_row(3, 0, ["REQ-3", "The pump shall sing."], struck)
        sheet.write(4, 0, "REQ-4")
        sheet.write_rich_string(4, 1, "It shall last ", struck, "5", "10", raised, "5", " h & more")
    found = read()
    assert (bodies(found), found.unread) == (BOTH | {"REQ-4": "It shall last 10⁵ h & more"}, [])


def test_merged_cells_continue_a_requirement_or_apply_to_several():
    rows = [[*HEADER, "Class", "Verified by"], ["", START, "", "TC-1"], ["", "Always.", "", "TC-2"]]
    with sheet_of([*rows, ["REQ-2", STOP]]) as (sheet, _):
        sheet.merge_range("A2:A3", "REQ-1")
        sheet.merge_range("C2:C4", "B")
    assert bodies(found := read()) == {"REQ-1": f"{START}\nAlways.", "REQ-2": STOP}
    assert attributes(found) == [{"Class": "B", "Verified by": "TC-1\nTC-2"}, {"Class": "B"}]
    assert found.unread == []


def test_a_hidden_row_is_unread_but_a_filter_or_a_folded_group_hides_nothing():
    with sheet_of(ROWS) as (sheet, _):
        sheet.set_row(2, options={"hidden": True})
    found = read()
    assert list(bodies(found)) == ["REQ-1"]
    assert [(u.id, u.location) for u in found.unread] == [("REQ-2", "sheet 'Spec', row 3")]
    with sheet_of(ROWS) as (sheet, _):
        sheet.set_row(2, options={"hidden": True, "level": 1})
    assert bodies(read()) == BOTH
    with sheet_of(ROWS) as (sheet, _):
        sheet.autofilter("A1:B3")
        sheet.filter_column("A", "x == REQ-1")
        sheet.set_row(2, options={"hidden": True})
    assert bodies(read()) == BOTH


def test_other_sheets_are_unread_only_if_they_seem_to_hold_requirements():
    others = {
        "German": [["Kennung", "Wortlaut"], ["REQ-3", "Die Pumpe singt."]],
        "Hidden": [HEADER, ["SAF-1", "The pump shall be safe."]],
        "Matrix": [["Covers", "Remark"], ["REQ-1", "It must be tested again."]],
        "Changes": [["Ticket", "Change"], ["CR-4", "Reworded the limits."]],
    }
    with sheet_of(ROWS) as (first, _):
        for name, rows in others.items():
            sheet = first.book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
        first.book.get_worksheet_by_name("Hidden").hide()
    assert [unread.location for unread in read().unread] == ["sheet 'German'", "sheet 'Hidden'"]


def test_a_row_with_text_and_no_id_is_unread_and_a_footer_is_not():
    found = read_csv(f'Text,ID\n{START},REQ-1\nIt shall sing.,\n{STOP},REQ-2\n"{FOOTER}",\n')
    assert (bodies(found), [unread.location for unread in found.unread]) == (BOTH, ["line 3"])


@pytest.mark.parametrize("footer", [FOOTER, "Erstellt am 4. März von dev-a"])
def test_a_sheet_of_issues_may_have_a_footer_and_struck_rows(footer):
    with sheet_of([["Key", "Summary"], [], [], [footer]]) as (sheet, style):
        sheet.write_row(1, 0, ["SHOP-1", "Cart"], style(font_strikeout=True))
    assert tracemend.inspect(issues="spec.xlsx").artifacts["id"].to_list() == ["SHOP-1"]


@pytest.mark.parametrize("header", ["Req #", "#", "ID#", "Requirement №", "Custom field (Req ID)"])
def test_headers_of_ids(header):
    assert bodies(read_csv(f"{header},Text\nREQ-1,{START}\nREQ-2,{STOP}\n")) == BOTH


def test_an_id_comes_before_a_row_number_and_a_custom_field_can_be_chosen():
    assert list(bodies(read_csv(f"#,Req ID,Text\n1,REQ-7,{STOP}\n"))) == ["REQ-7"]
    export = f"Issue key,Custom field (Tag),Description\nSHOP-1,REQ-7,{STOP}\n"
    assert list(bodies(read_csv(export, columns={"id": "Tag"}))) == ["REQ-7"]


@pytest.mark.parametrize("header", ["Mapped Test Cases", "Test case(s)", "Linked tests", "TC #"])
def test_columns_of_test_cases_cite_their_ids_and_not_their_words(header):
    found = read_csv(f"Req ID,Text,{header}\nREQ-1,{START},TC_1 and TC_2\nREQ-2,{STOP},not yet\n")
    assert [cite["id"] for cite in found.rows["cites"][0]] == ["TC_1", "TC_2"]
    assert found.rows["cites"][1] is None


def test_a_matrix_may_repeat_a_requirement_for_each_link():
    found = read_csv(f"ID,Text,Verified by\nREQ-1,{START},TC-1\nREQ-1,{START},TC-2\n")
    assert ([cite["id"] for cite in found.rows["cites"].item()], found.unread) == (
        ["TC-1", "TC-2"],
        [],
    )


def test_a_matrix_with_two_kinds_of_ids_is_read_only_if_its_headers_tell_which_counts():
    found = read_csv(f"Requirement ID,Requirement Description,Test Case ID\nREQ-1,{START},TC-1\n")
    assert bodies(found) == {"REQ-1": START}
    with pytest.raises(tracemend.InputError, match="both 'Test Case ID' and 'Req #' could be"):
        read_csv(f"Req #,Description,Test Case ID\nREQ-1,{START},TC-1\n")
