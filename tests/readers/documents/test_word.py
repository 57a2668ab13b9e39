"""Word specifications whose ids stand in tables or in running text, and not in headings."""

from pathlib import Path

import docx
import pytest

import tracemend
from tests.synthetic import write_files
from tracemend import InputError
from tracemend.readers.documents.reader import read_documents

HEADER = ("ID", "Title", "Requirement", "Safety class")
LOGIN = ("REQ-1", "Login", "The user shall log in with a password.", "B")
LOGOUT = ("REQ-2", "Logout", "An idle session shall end after ten minutes.", "A")
HISTORY = [("No", "Description"), ("1", "Draft"), ("2", "Reviewed")]


def document_of(*blocks):
    """A list is a table, a text with `# ` a heading, and any other text a paragraph."""
    document = docx.Document()
    for block in blocks:
        if isinstance(block, list):
            table = document.add_table(0, len(block[0]))
            for row in block:
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.text = text
        elif block.startswith("# "):
            document.add_heading(block[2:], 1)
        else:
            document.add_paragraph(block)
    return document


def read(*blocks, **options):
    document_of(*blocks).save("spec.docx")
    return read_documents(Path("spec.docx"), **options)


def texts(found):
    return found.rows.select("id", "title", "body").rows()


def test_each_row_of_the_requirement_tables_is_a_document():
    overview = [("ID", "Title"), LOGIN[:2], LOGOUT[:2]]
    found = read("# Scope", "A shop.", HISTORY, overview, [HEADER, LOGIN], [HEADER, LOGOUT])
    assert texts(found) == [LOGIN[:3], LOGOUT[:3]]
    assert found.rows["attributes"][0].to_list() == [{"name": "Safety class", "value": "B"}]
    assert found.skipped == {
        "passages outside any requirement": 1,
        "tables that repeat others": 1,
    }


def test_merged_cells_group_rows_or_continue_one():
    more = ("", "", "It is checked by the server.", "")
    document = document_of([HEADER, ("Access", "", "", ""), LOGIN, more, LOGOUT])
    (table,) = document.tables
    table.cell(1, 0).merge(table.cell(1, 3))
    table.cell(2, 0).merge(table.cell(3, 0))
    document.save("spec.docx")
    found = read_documents(Path("spec.docx"))
    assert texts(found) == [("REQ-1", "Login", f"{LOGIN[2]}\n{more[2]}"), LOGOUT[:3]]


def test_a_mistake_in_a_table_is_refused_with_its_place():
    (repeat,) = read([HEADER, LOGIN], [HEADER, LOGOUT, ("REQ-1", *LOGOUT[1:])]).unread
    assert (repeat.id, repeat.location) == ("REQ-1", "table 2, row 3")
    (unread,) = read([HEADER, LOGIN, ("", *LOGOUT[1:]), LOGOUT]).unread
    assert unread.location == "table 1, row 3"


@pytest.mark.parametrize("options", [{"split": "row"}, {"columns": {"id": "No"}}])
def test_plain_numbers_are_ids_only_when_asked_for(options):
    assert read("# Changes", HISTORY).rows["id"].to_list() == ["spec.docx#changes"]
    assert read("# Changes", HISTORY, **options).rows["id"].to_list() == ["1", "2"]


@pytest.mark.parametrize("label", ["[REQ-{}]", "REQ-{}:", "REQ\u2011{} \u2013", "(REQ-{})\t"])
def test_a_paragraph_that_starts_with_an_id_opens_a_requirement(label):
    found = read(
        *("# Access", "An introduction."),
        *(f"{label.format(1)} {LOGIN[2]}", "UTF-8 is allowed in it.", [("Parent", "SYS-4")]),
        *(f"{label.format(2)} Logout", LOGOUT[2], "# Notes", "An afterword."),
        "REQ-1 also holds for guests.",
    )
    login = f"{LOGIN[2]}\nUTF-8 is allowed in it.\nParent\nSYS-4"
    assert texts(found) == [("REQ-1", "", login), LOGOUT[:3]]
    assert found.skipped == {"passages outside any requirement": 2}


def test_a_table_without_a_known_header_goes_by_its_first_column():
    found = read([("Kennung", "Name", "Wortlaut"), LOGIN[:3], LOGOUT[:3]], "An afterword.")
    assert texts(found) == [LOGIN[:3], LOGOUT[:3]]


def test_other_ways_to_divide_keep_their_place():
    table, prose = [HEADER, LOGIN, LOGOUT], "The shop sells goods. " * 40
    nested = read("# UC-1 Enter", table, "# UC-2 Leave")
    assert nested.rows["id"].to_list() == ["UC-1", "REQ-1", "REQ-2", "UC-2"]
    assert read("# All", table, split="heading").rows["id"].to_list() == ["spec.docx#all"]
    references = ("# References", "[RD-1] A standard", "[RD-2] A plan")
    assert read(*references, "# Shop", prose).format == "Word by heading"


def test_in_a_folder_a_file_named_for_one_requirement_stays_whole():
    Path("needs").mkdir()
    document_of([HEADER, LOGIN, LOGOUT]).save("needs/spec.docx")
    document_of("BR-1 Prices are gross.", "BR-2 Coupons expire.").save("needs/UC-7.docx")
    assert set(read_documents(Path("needs")).rows["id"]) == {"REQ-1", "REQ-2", "UC-7.docx"}
    assert read_documents(Path("needs"), as_targets=True).rows.height == 2


def test_a_table_for_each_requirement():
    def form(identifier, title, text, safety):
        return [
            ("ID:", identifier, "Safety class", safety),
            ("Owner", "", "Title", title),
            ("Description", text, "", ""),
        ]

    overview = [("ID", "Title"), LOGIN[:2], LOGOUT[:2]]
    found = read("# Scope", HISTORY, overview, form(*LOGIN), "A remark.", form(*LOGOUT))
    assert texts(found) == [LOGIN[:3], LOGOUT[:3]]
    assert found.rows["attributes"][0].to_list() == [{"name": "Safety class", "value": "B"}]
    (repeat,) = read(form(*LOGIN), form(*LOGOUT), form("REQ-1", *LOGOUT[1:])).unread
    assert (repeat.id, repeat.location) == ("REQ-1", "table 3")


def test_a_form_without_a_field_of_text_has_its_other_fields_as_text():
    case = [
        ("Use case ID", "UC-1"),
        ("Name", "Pay"),
        ("Actor", "A buyer"),
        ("Steps", "Pick a card"),
    ]
    unlabelled = [("ID", "REQ-1"), (LOGIN[2], "")]
    found = read(case, unlabelled)
    assert texts(found) == [("UC-1", "Pay", "A buyer\nPick a card"), ("REQ-1", "", LOGIN[2])]


def test_a_title_page_is_no_requirement():
    found = read([("ID", "DOC-1"), ("Title", "The shop")], [HEADER, LOGIN, LOGOUT])
    assert texts(found) == [LOGIN[:3], LOGOUT[:3]]


def test_a_column_chosen_for_another_input_does_not_make_the_history_count():
    found = read("# Changes", HISTORY, "# Shop", "It sells goods.", columns={"id": "Ticket no"})
    assert found.format == "Word by heading"


def test_a_mistake_in_a_table_that_does_not_count_stops_nothing():
    references = [("ID", "Title"), ("RD-1", "A standard"), ("", "Its annex"), ("RD-2", "A plan")]
    assert read(references, "# Shop", "It sells goods. " * 40).format == "Word by heading"


@pytest.mark.parametrize(("split", "id"), [("heading", "spec.docx#all"), ("file", "spec.docx")])
def test_decisions_hold_under_the_split_that_they_were_made_with(split, id, caplog):
    document_of("# All", [HEADER, LOGIN, LOGOUT]).save("spec.docx")
    inputs = {"sources": "spec.docx", "targets": write_files("src", {"a.py": "log_in = 1"})}
    tracemend.accept(id, "a.py", by="reviewer", split=split, **inputs)
    assert tracemend.check(split=split, **inputs).passed
    assert not caplog.text
    assert not tracemend.check(**inputs).passed


def test_the_answer_no_is_not_the_label_of_an_id():
    header = ("ID", "Requirement", "Critical", "Test")
    found = read(*([header, (f"REQ-{n}", LOGIN[2], "No", f"TC-{n}")] for n in (1, 2)))
    assert found.rows["id"].to_list() == ["REQ-1", "REQ-2"]


def test_a_known_link_to_another_division_is_refused_with_the_remedy():
    document_of("# All", [HEADER, LOGIN, LOGOUT]).save("spec.docx")
    Path("links.csv").write_text("source,target\nspec.docx#all,a.py\n")
    targets = write_files("src", {"a.py": "log_in = 1"})
    with pytest.raises(InputError, match="an id like 'REQ-1', or pass --split heading"):
        tracemend.inspect(sources="spec.docx", targets=targets, links="links.csv")


def test_small_raised_text_is_an_exponent():
    document = document_of("REQ-1: The leak shall be under 10")
    run = document.paragraphs[0].add_run("-3")
    run.font.size = docx.shared.Pt(9)
    position = f'<w:position {docx.oxml.ns.nsdecls("w")} w:val="8"/>'
    run.element.rPr.insert(0, docx.oxml.parse_xml(position))
    document.save("spec.docx")
    assert read_documents(Path("spec.docx")).rows["body"][0].endswith("10⁻³")
