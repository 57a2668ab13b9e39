import pytest

from tests.readers.tools.projects import declared, write_project
from tests.references.test_plain_ids import files, named, requirements
from tracemend.core.artifacts import DECLARED_SCHEMA
from tracemend.references.extract import find_declared_links

SOURCES = requirements("REQ-1", "REQ-2", "REQ-2.1", "REQ-3", "REQ-5", "REQ-20", "SYS-2", "SYS-3")


@pytest.mark.parametrize(
    "text",
    [
        "REQ-1..REQ-3",
        "REQ-1 .. REQ-3.",
        "REQ-1...REQ-3",
        "REQ-1..3",
        "REQ-1\N{HORIZONTAL ELLIPSIS}REQ-3",
        "REQ-1\N{EN DASH}REQ-3",
        "REQ-1\N{EN DASH}3",
        "REQ-1 - REQ-3",
        "REQ-1-REQ-3",
        "REQ-1~REQ-3",
        "from REQ-1 to REQ-3",
        "REQ-1 through 3.",
        "`REQ-1` to `REQ-3`",
        "implements req-1..req-3",
        "@relation(REQ-1..REQ-3, scope=file)",
    ],
)
def test_a_range_covers_the_ids_within_it(text):
    assert named(SOURCES, text) == ["REQ-1", "REQ-2", "REQ-3"]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("REQ-1-3", []),
        ("REQ-1 to 3 decimals", ["REQ-1"]),
        ("REQ-1 - 3 retries", ["REQ-1"]),
        ("REQ-1: 1..3", ["REQ-1"]),
        ("REQ-1 to SYS-3", ["REQ-1", "SYS-3"]),
        ("REQ-3..REQ-1", ["REQ-1", "REQ-3"]),
        ("moved from REQ-1 to REQ-3", ["REQ-1", "REQ-3"]),
        ("REQ-3..REQ-20", ["REQ-20", "REQ-3", "REQ-5"]),
    ],
)
def test_what_else_is_written_between_ids(text, ids):
    assert named(SOURCES, text) == ids


def test_padded_and_nested_numbers():
    sources = requirements("SRS_4.1", "SRS_4.2", "SRS_4.3", "SRS_5.1", "UC008", "UC009", "UC010")
    assert named(sources, "SRS_4.1..3") == ["SRS_4.1", "SRS_4.2", "SRS_4.3"]
    assert named(sources, "SRS_4.2 to SRS_5.1") == ["SRS_4.2", "SRS_4.3", "SRS_5.1"]
    assert named(sources, "UC008..10") == ["UC008", "UC009", "UC010"]


def test_an_end_that_does_not_exist_dangles_and_a_gap_does_not():
    targets = files({"a.py": "REQ-3..REQ-999999999999"})
    found = find_declared_links(SOURCES, targets, DECLARED_SCHEMA.to_frame())
    assert found.dangling["key"].to_list() == ["REQ-999999999999"]


@pytest.mark.parametrize("cell", ["REQ-1..REQ-3", "REQ-1 to REQ-3", "REQ-1\N{EN DASH}3"])
def test_a_range_in_a_sheets_link_column(cell):
    rows = "".join(f"REQ-{number},Rule\n" for number in range(1, 5))
    write_project(
        {"reqs.csv": f"id,text\n{rows}", "cases.csv": f"id,text,covers\nT-1,Try,{cell}\n"}
    )
    assert [link[0] for link in declared("reqs.csv", "cases.csv")] == ["REQ-1", "REQ-2", "REQ-3"]
