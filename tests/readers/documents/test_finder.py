"""Where an id defines a requirement, and where it does not. Markdown stands for all formats."""

import pytest

from tests.readers.documents.prose import BOTH, START, STOP, ids, load, texts, unread

HEADINGS = f"# Pump\n\n## REQ-1 Start\n{START}\n\n## REQ-2 Stop\n{STOP}\n\n"
LIST = f"# Pump\n\n## Functions\n\n- REQ-1: {START}\n- REQ-2: {STOP}\n\n"
TABLE = f"# Pump\n\n| ID | Text |\n|-|-|\n| REQ-1 | {START} |\n| REQ-2 | {STOP} |\n\n"


@pytest.mark.parametrize(
    "layout",
    [
        "- **{}**: {}\n",
        "* __{}__ \N{EM DASH} {}\n",
        "1. {} {}\n",
        "- [ ] `{}` {}\n",
        "**{}:** {}\n\n",
        "**{}:**{}\n",
        "[{}] {}\n\n",
        "**[{}]** {}  \n",
        "({}) {}\n\n",
        "3.1.2 {}. {}\n\n",
        "a) {} - {}\n\n",
        "Requirement ID: {}\n\n{}\n\n",
        "> **{}** {}\n\n",
        "\N{WHITE HEAVY CHECK MARK} {}: {}\n\n",
        '<a id="x"></a>[{}](#x): {}\n\n',
        "{}: {}<br>",
        "**{}: [** {} **]** An aside. ",
        "<ul><li><b>{}</b>: {}</li></ul>\n",
    ],
)
@pytest.mark.parametrize("folder", [False, True])
def test_an_id_starts_a_paragraph_or_list_item(layout, folder):
    text = "# Pump\n\nIt moves water.\n\n" + layout.format("REQ-1", START)
    assert texts(text + layout.format("REQ-2", STOP), folder=folder) == BOTH


@pytest.mark.parametrize(
    ("first", "second"),
    [("R1", "R2"), ("REQ-START", "REQ-STOP"), ("req-1", "req-2"), ("INT-01", "INT-02")],
)
def test_other_shapes_are_ids_where_they_label_statements(first, second):
    assert ids(f"# Pump\n- {first}: {START}\n- {second}: {STOP}\n") == [first, second]


def test_a_list_item_ends_its_requirement_and_a_paragraph_runs_on():
    text = f"- REQ-1: {START}\n  - In 2 s.\n  - REQ-3: It shall hum.\n\nA remark.\n\n"
    found = load(text + f"**REQ-2 Stop**\n\n{STOP}\n\nAt once.\n\n---\n\nA footer.\n")
    assert found.rows.select("id", "title", "body", "line").rows() == [
        ("REQ-1", "", f"{START}\nIn 2 s.", 1),
        ("REQ-3", "", "It shall hum.", 3),
        ("REQ-2", "Stop", f"{STOP}\n\nAt once.", 9),
    ]


def test_an_id_on_its_own_line_takes_the_heading_above_as_its_title():
    text = f"## Start\n\nID: REQ-1\n\n{START}\n\n## Stop\n\n**ID:** REQ-2\n{STOP}\n"
    assert texts(text) == [("REQ-1", "Start", START), ("REQ-2", "Stop", STOP)]


def test_several_layouts_in_one_file():
    text = (
        HEADINGS
        + "## Qualities\n- NFR-1: Quiet\n\n## Rules\n| ID | Rule |\n|-|-|\n| BR-1 | Dry |\n"
    )
    assert ids(text) == ["REQ-1", "REQ-2", "NFR-1", "BR-1"]


def test_a_use_case_keeps_the_text_of_the_requirements_under_it():
    steps = f"1. REQ-1: {START}\n2. REQ-2: {STOP}"
    assert texts(f"## UC-1 Drain\n{steps}\n") == [("UC-1", "Drain", steps), *BOTH]


@pytest.mark.parametrize(
    "part",
    [
        "- REQ-{}.1: It shall hum.",
        "REQ-{}: It shall hum.",
        "- AC-1: It hums.\n- AC-2: It is warm.",
        "Derived from:\n- SYS-{}: The plant shall drain.",
        "Traces to:\nSYS-{}: Draining",
        "### Related requirements\n- SYS-{}: Draining",
        "Requirement: SYS-{}\n\nIt shall hum.",
    ],
)
def test_clauses_steps_and_references_are_parts_of_a_heading(part):
    assert ids("".join(f"## REQ-{n} Run\n{part.format(n)}\n\n" for n in (1, 2))) == [
        "REQ-1",
        "REQ-2",
    ]


@pytest.mark.parametrize(
    ("top", "layout"),
    [
        ("", "**{}**: {}\n"),
        ("Water.\n\n", "- {}: {}\n"),
        ("| ID | Text |\n|-|-|\n", "| {} | {} |\n"),
    ],
)
@pytest.mark.parametrize("folder", [False, True])
def test_a_heading_that_demands_nothing_only_groups_the_statements_under_it(top, layout, folder):
    expected = [("FR-1.1", "", START), ("FR-1.2", "", STOP), ("FR-2.1", "", "It is quiet.")]
    first, second, third = (layout.format(id, text) for id, _, text in expected)
    text = f"# Pump\n\n## FR-1: Running\n{top}{first}{second}\n## FR-2: Noise\n{top}{third}"
    text += "\n## FR-3: Colour\nIt shall be red.\n"
    assert texts(text, folder=folder) == [*expected, ("FR-3", "Colour", "It shall be red.")]
    assert not unread(text)


def test_a_heading_that_demands_something_keeps_its_clauses():
    clauses = f"- REQ-1.1: {START}\n- REQ-1.2: {STOP}\n"
    assert ids(f"## REQ-1 Run\nIt shall run.\n\n{clauses}\n## REQ-2 Hum\n") == ["REQ-1", "REQ-2"]


@pytest.mark.parametrize(
    "other",
    [
        "## B.1 Classes\nA figure.\n## B.2 States\nAnother.",
        "# Appendix K\n## K.1 Cables\nThey shall be grey.\n## K.2 Plugs\nAny.",
        "## Contents\n- [REQ-1 Start](#a)\n- [REQ-2 Stop](#b)",
        "# More\nREQ-1 Start ........ 3\nREQ-2 Stop ........ 4",
        "## Summary\n| ID | Title |\n|-|-|\n| REQ-1 | Going |\n| REQ-2 | Halting |",
        "## Revision history\n- REQ-3: Removed.\n- CR-12: Reworded REQ-1.",
        "## 9. References\n[RD-1] A standard\n\n[STD-2] A plan",
        "## Tests\n| Requirement | Test |\n|-|-|\n| REQ-1 | TC-1 |\n| SYS-9 | TC-2, TC-3 |",
        "## Traceability matrix\n| ID | Description | By |\n|-|-|-|\n| SYS-1 | Drain | REQ-1 |",
        "## Notes\nREQ-1 needs review.\n\nREQ-7 was dropped.\n\nREQ-1, REQ-2: both matter.",
        "## Notes\nThe order is that given in\nREQ-8. Nothing else counts.",
        "## Notes\nRS-232 Cables are grey.\n\nDO-178C: It applies.\n\nUTF-8: The encoding.",
        "## Errors\n| Error code | Meaning |\n|-|-|\n| E-01 | Dry |\n| E-02 | Hot |",
        "## Notes\n```\nREQ-9: The pump shall sing.\n```\n\n    REQ-8: It shall dance.",
        "## Notes\nFor example:\n\n> REQ-99: The pump shall sing.",
        "## Examples\nREQ-99: The pump shall sing.",
        "<!--\nREQ-3: The pump shall sing.\n\n## REQ-4 Dance\n-->",
    ],
)
@pytest.mark.parametrize("spec", [HEADINGS, LIST, TABLE], ids=["headings", "list", "table"])
def test_what_defines_nothing(spec, other):
    assert ids(spec + other + "\n") == ["REQ-1", "REQ-2"]


def test_a_feature_may_be_named_like_a_listing():
    assert ids(LIST + "## Order history\n- REQ-3: Past orders\n") == ["REQ-1", "REQ-2", "REQ-3"]


def test_a_letter_and_a_number_can_be_the_id_of_a_statement():
    assert ids(f"## F.1 Start\n{START}\n## F.2 Stop\n{STOP}\n") == ["F.1", "F.2"]


@pytest.mark.parametrize(
    "again",
    ["- REQ-2: It shall hum.\n", "## More\n- REQ-1: It shall hum.\n- REQ-2: It shall rest.\n"],
)
def test_an_id_that_is_defined_twice_is_a_repeat(again):
    found = load(LIST + again)
    assert {each.is_repeat for each in found.unread} == {True}
    assert found.rows.height == 2 + again.count("REQ")


def test_a_repeat_among_definitions_need_not_say_shall():
    more = "## More\n- REQ-3: It shall hum.\n- REQ-1: It rests.\n- REQ-4: It shall cool.\n"
    assert unread(LIST + more) == [("line 10", "REQ-1")]


def test_a_table_has_attributes_and_links_as_a_sheet_does():
    header = "| # | Req ID | Requirement | Class | Parent |\n|-|-|-|-|-|\n"
    text = f"{header}| 1 | **REQ-1** | {START} | B | S-1 |"
    (row,) = load(text).rows.to_dicts()
    assert (row["id"], row["body"]) == ("REQ-1", START)
    assert {"name": "Class", "value": "B"} in row["attributes"]
    assert [cited["id"] for cited in row["cites"]] == ["S-1"]


def test_under_unknown_headers_the_longest_column_is_the_text():
    rows = f"| REQ-1 | Hoch | {START} |\n| REQ-2 | Hoch | {STOP} |"
    assert texts(f"| Kennung | Rang | Wortlaut |\n|-|-|-|\n{rows}") == BOTH


def test_a_table_for_each_requirement():
    form = "| ID | {} |\n|-|-|\n| Description | {} |\n| Class | B |\n\n".format
    assert texts(form("REQ-1", START) + form("REQ-2", STOP)) == BOTH


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (LIST.rstrip() + "\n- It shall be quiet.\n", ("line 7", None)),
        (HEADINGS + "## Noise\nIt shall be quiet.\n", ("line 10", None)),
        (TABLE.rstrip() + "\n| | It shall be quiet. |\n", ("line 7", None)),
        (LIST + "## Noise\nN1: It shall be quiet.\n", ("line 9", "N1")),
        (LIST + "## Example\nREQ-3: It shall be quiet.\n", ("line 9", "REQ-3")),
    ],
)
def test_what_looks_like_a_requirement_is_reported_with_its_place(text, expected):
    assert unread(text) == [expected]


def test_a_shall_away_from_the_requirements_is_no_alarm():
    assert not unread(LIST + '## Terms\nThe word "shall" binds. A reader shall know pumps.\n')


def test_statements_without_ids_are_reported_where_they_are_the_most():
    assert len(unread(LIST + "## Noise\n" + "It shall be quiet.\n\n" * 3)) == 3


def test_a_file_named_for_one_requirement_reports_the_others_in_it():
    found = load(LIST, "UC-7.md", folder=True)
    assert found.rows["id"].to_list() == ["UC-7.md"]
    assert [each.id for each in found.unread] == ["REQ-1", "REQ-2"]
    assert ids(LIST, "SRS_V2.md") == ["REQ-1", "REQ-2"]


def test_a_few_ids_in_other_prose_do_not_divide_it():
    text = "# Notes\n" + "It moves water. " * 40 + "\n\n- PROJ-71: A leak\n- PROJ-95: A noise\n"
    assert ids(text, folder=True) == ["spec.md"]


def test_the_options_choose_one_way():
    assert ids(LIST, split="heading") == ["spec.md#functions"]
    assert ids(TABLE + "NFR-1: It shall hum.", split="row") == ["REQ-1", "REQ-2"]
    assert ids(LIST, folder=True, as_targets=True) == ["spec.md"]


def test_prose_beside_the_items_of_a_tool():
    need = f".. req:: Start\n   :id: REQ-1\n\n   {START}\n\n   - AC-1: It shall hum.\n\n"
    assert ids(f"{need}REQ-2: {STOP}\n", "spec.rst") == ["REQ-1", "REQ-2"]
    item = f"## REQ-1 Start\n`req~start~1`\n\n{START}\n\n"
    assert ids(f"{item}## REQ-2 Stop\n{STOP}\n") == ["req~start~1", "REQ-2"]


@pytest.mark.parametrize("layout", ["{1} [{0}]\n\n", "- {1} **({0})**\n", "{1} [{0}] "])
def test_an_id_follows_its_statement(layout):
    assert texts("# Pump\n" + layout.format("REQ-1", START) + layout.format("REQ-2", STOP)) == BOTH


def test_an_id_follows_a_title():
    assert texts(f"- Go (REQ-1): {START}\n- Halt (REQ-2): {STOP}\n") == [
        ("REQ-1", "", f"Go: {START}"),
        ("REQ-2", "", f"Halt: {STOP}"),
    ]


def test_an_id_after_a_requirement_that_has_one_is_a_reference():
    assert ids(f"- REQ-1: {START} [SYS-1]\n- REQ-2: {STOP} (REQ-9)\n") == ["REQ-1", "REQ-2"]


def test_padded_numbers_are_ids_also_where_the_headers_are_not_repeated():
    rows = "|===\n|ID|Rank|Wish\n|001|M|It starts.\n|===\n\n|===\n|102|M|It stops.\n|===\n"
    assert texts(rows, "spec.adoc") == [("001", "", "It starts."), ("102", "", "It stops.")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It must start (FR-1). It must stop (FR-2).", ["FR-1", "FR-2"]),
        (f"FR 1: {START}\n\nFR 2: {STOP}", ["FR 1", "FR 2"]),
        (f"| No | Requirement |\n|-|-|\n| 1 | {START} |\n| 2 | {STOP} |", [None]),
        ("It must be safe (ISO-9001). It must be grey (RS-232).", []),
    ],
)
def test_labels_that_are_no_ids_are_reported_in_a_file_without_ids(text, expected):
    assert [identifier for _, identifier in unread(f"# Pump\n{text}\n")] == expected


@pytest.mark.parametrize(
    "other",
    [
        "It shall hum. [REQ-3]",
        "Noise (REQ-3): It shall hum.",
        "REQ 3: It shall hum.",
        "REQ-3, new: It shall hum.",
        "### Noise - REQ-3\nIt shall hum.",
        "| Area | Rank | Ref | What |\n|-|-|-|-|\n| a | b | REQ-3 | It shall hum. |",
        "```\nREQ-3: It shall hum.\nREQ-4: It shall rest.\n```",
        "## Noise\nIt shall hum as in the specification.",
        "## Again\n| Nr | Wording |\n|-|-|\n| REQ-1 | It shall start in 5 s. |",
    ],
)
@pytest.mark.parametrize("spec", [LIST, TABLE], ids=["list", "table"])
def test_no_statement_is_dropped_in_silence(spec, other):
    assert unread(spec + other + "\n")


@pytest.mark.parametrize("heading", ["Voltage reference", "Traceability", "Child safety limits"])
def test_statements_under_a_heading_that_is_named_like_a_listing(heading):
    assert ids(f"{TABLE}## {heading}\n- HW-1: It shall hum.\n- HW-2: It shall rest.\n")[2:] == [
        "HW-1",
        "HW-2",
    ]


def test_a_summary_in_other_words_repeats_nothing():
    text = "## Goals\n- REQ-1: Starts\n- REQ-2: Stops\n## Summary\n- REQ-1: Runs\n- REQ-2: Halts\n"
    assert texts(text) == [("REQ-1", "", "Starts"), ("REQ-2", "", "Stops")]


@pytest.mark.parametrize("text", ["-5 V shall hold.", ".5 s shall pass.", "It shall log in"])
def test_a_statement_is_kept_from_its_first_character_to_its_last(text):
    assert texts(f"REQ-1: {text}\nREQ-2: {STOP}\n") == [("REQ-1", "", text), BOTH[1]]


@pytest.mark.parametrize(
    "layout", ["- ID: {}\n- {}\n\n", "1. **{}**\n\n{}\n\n", "- {}: As follows:\n\n{}\n\n"]
)
def test_a_list_item_introduces_text_that_is_not_indented(layout):
    first, second = texts(layout.format("REQ-1", START) + layout.format("REQ-2", STOP))
    assert first[2].endswith(START)
    assert second[2].endswith(STOP)


def test_an_id_that_another_file_defines_is_a_reference():
    load(LIST, "a.md")
    assert not unread("It must be wired (REQ-1). It must be fused (REQ-2).\n", folder=True)


def test_a_note_or_a_definition_needs_no_id():
    assert not unread(LIST + "Note: It shall vary.\n\nThis value shall be known as the flow.\n")


def test_a_row_that_names_a_tools_item_and_shares_its_status_is_still_read():
    need = "```{req} Run\n:id: R_RUN\n:status: open\n\nIt shall run.\n```\n\n"
    rows = f"| REQ-1 | {START} See R_RUN. | open |\n| REQ-2 | {STOP} | open |\n"
    assert ids(f"{need}| ID | Text | Status |\n|-|-|-|\n{rows}") == ["R_RUN", "REQ-1", "REQ-2"]
