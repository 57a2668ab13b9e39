"""Tags in code, links in sheets, and ids that nothing has."""

import polars as pl
import pytest
import xlsxwriter

import tracemend
from tests.readers.tools.projects import declared, items, write_project
from tests.references.test_plain_ids import files, requirements
from tracemend.core.artifacts import DECLARED_SCHEMA
from tracemend.references.extract import find_declared_links, mask_declared_links

SOURCES = requirements("LOGIN", "R_CART", "REQ-1", "dsn~log-in.rule~2")


def found_in(text, sources=SOURCES):
    return find_declared_links(sources, files({"app.c": text}), DECLARED_SCHEMA.to_frame())


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("@relation(LOGIN, scope=file)", [("LOGIN", "implements")]),
        ("@relation{LOGIN, scope=function, role=Test}", [("LOGIN", "verifies")]),
        (
            "@relation(\n *  LOGIN,\n *  R_CART,\n *  scope=line\n * )",
            [("LOGIN", "implements"), ("R_CART", "implements")],
        ),
        ("@sdoc[LOGIN]", [("LOGIN", "implements")]),
        ("[impl->dsn~log-in.rule~2]", [("dsn~log-in.rule~2", "implements")]),
        ("[ utest~own~1 -> dsn~log-in.rule~2 >> itest ]", [("dsn~log-in.rule~2", "verifies")]),
        ("@need-ids: R_CART", [("R_CART", "implements")]),
        ("See :need:`the cart <R_CART>`.", [("R_CART", "implements")]),
    ],
)
def test_a_tools_tag_declares_links_and_is_masked(text, links):
    body = f"int a;\n// {text}\nint b;"
    found = found_in(body).links
    assert found.select("source", "relation").rows() == links
    assert set(found["origin"]) == {"line 2"}
    left = mask_declared_links(SOURCES, files({"app.c": body}))[1]["body"].item()
    assert left.count("\n") == body.count("\n")
    assert set(left.split()) <= {"int", "a;", "b;", "//", "See", "."}


@pytest.mark.parametrize("text", ["LOGIN R_CART", "@relation(fields: [LOGIN])", "a[i->LOGIN]"])
def test_other_text_declares_nothing_and_stays(text):
    assert found_in(text).links.is_empty()
    assert mask_declared_links(SOURCES, files({"app.c": text}))[1]["body"].item() == text


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (
            "REQ-2, @relation(R_CRAT), [impl->dsn~log-in.rule~1]",
            ["REQ-2", "R_CRAT", "dsn~log-in.rule~1"],
        ),
        ("SYS-2, @relation(SYS-3), [impl->arch~a~1]", []),  # another level may have them
        ("REQ-001 REQ-1.2 REQ-1b req_2 REQ_2_SIZE SYS-REQ-2", []),
    ],
)
def test_only_an_id_of_a_family_that_was_read_dangles(text, keys):
    assert found_in(text).dangling["key"].to_list() == keys


def test_an_issue_that_code_names_does_not_dangle():
    issues = requirements("SHOP-1").with_columns(kind=pl.lit("issue"))
    assert found_in("SHOP-2", issues).dangling.is_empty()


def test_a_sheets_other_columns_are_attributes_and_some_are_links():
    rows = [["ID", "Text", "Safety class", "Verifies"], ["TC-1", "Log in", "C", "REQ-1; REQ-9"]]
    write_project(
        {"reqs.csv": "id,text\nREQ-1,Login\n", "cases.csv": "\n".join(map(",".join, rows))}
    )
    with xlsxwriter.Workbook("cases.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    for name in ("cases.csv", "cases.xlsx"):
        assert items(name)["TC-1"]["attributes"] == dict(zip(rows[0][2:], rows[1][2:], strict=True))
        assert declared("reqs.csv", name) == [("REQ-1", "TC-1", "verifies")]
        dangling = tracemend.inspect(sources="reqs.csv", targets=name).dangling
        assert dangling.rows() == [("TC-1", "REQ-9")]


def test_a_cited_id_may_be_as_people_and_spreadsheets_write_it():
    cells = ["12.0", "#12", "req-1", "REQ-1.", "\"['REQ-1']\"", "120", "2.0"]
    cases = "".join(f"TC-{at},Check,{cell}\n" for at, cell in enumerate(cells))
    requirements = "id,text\n12,Cart\nREQ-1,Login\n"
    write_project({"reqs.csv": requirements, "cases.csv": "id,text,parent\n" + cases})
    assert [link[:2] for link in declared("reqs.csv", "cases.csv")] == [
        *[("12", f"TC-{at}") for at in (0, 1)],
        *[("REQ-1", f"TC-{at}") for at in (2, 3, 4)],
    ]


def test_chosen_columns_come_first_and_those_of_other_inputs_do_no_harm():
    write_project({"a.csv": "Nr,Id,Wortlaut\nA-1,7,Anmelden\n", "b.csv": "id,text\nB-1,Login\n"})
    columns = {"id": "Nr", "body": "wortlaut", "closed": "Erledigt"}
    row = items("a.csv", columns=columns)["A-1"]
    assert (row["body"], row["attributes"]) == ("Anmelden", {"Id": "7"})
    assert items("b.csv", columns=columns)["B-1"]["body"] == "Login"
