"""Markdown, reST, AsciiDoc and HTML give the same requirements, whose text keeps its meaning."""

import random
from pathlib import Path

import pytest

from tests.readers.documents.prose import BOTH, START, STOP, ids, load, texts, unread
from tracemend import InputError
from tracemend.readers.documents.reader import read_documents

GRID = "+-------+-----------------------+\n"
SIMPLE = "=====  =====================\n"
# What a file starts with, each requirement, and what it ends with.
LAYOUTS = [
    ("rst", "", "- **{}**: {}\n", ""),
    ("rst", "", "#. ``{}`` {}\n\n", ""),
    ("rst", "", ".. _label:\n\n{}\n   {}\n\n", ""),
    ("rst", "", ":{}: {}\n", ""),
    ("rst", "", ".. admonition:: {}\n\n   {}\n\n", "An afterword."),
    ("rst", ".. list-table::\n\n   * - ID\n     - Text\n", "   * - {}\n     - {}\n", ""),
    ("rst", ".. csv-table::\n   :header: ID, Text\n\n", '   {}, "{}"\n', ""),
    ("rst", GRID, "| {} | {:21} |\n" + GRID, ""),
    ("rst", f"{SIMPLE}ID     Text\n{SIMPLE}", "{}  {}\n", SIMPLE),
    ("adoc", "= Pump\n:toc:\n\n", "* *{}*: {}\n", "\nAn afterword."),
    ("adoc", "", "{}:: {}\n", ""),
    ("adoc", "", "[[{}]]\n{}\n\n", ""),
    ("adoc", "", "[requirement,id={}]\n====\n{}\n====\n\n", "An afterword."),
    ("adoc", "", ".{}\n****\n{}\n****\n\n", ""),
    ("adoc", "|===\n|ID |Text\n\n", "|{}\n|{}\n\n", "|==="),
    ("adoc", '[cols="1,3"]\n|===\n|ID\n|Text\n2+|Running\n', "|{} a|{}\n", "|==="),
    ("html", "<ol>", "<li><p><strong>{}</strong>: {}</p></li>", "</ol><p>An afterword."),
    ("html", "<dl>", "<dt>{}</dt><dd>{}</dd>", "</dl>"),
    ("html", "<p>", "{}&nbsp;{}<br>", ""),
    ("html", "", '<div><span class="id">{}</span><span>{}</span></div>', ""),
    ("html", "<table><tr><th>ID<th>Text", "<tr><td><p>{}</p><td>{}", "</table>"),
    ("html", "", "<table><tr><th>ID<td>{}<tr><th>Description<td>{}</table>", ""),
    (
        "html",
        "<p class=MsoToc1>REQ-9 Old</p>",
        "<p style='mso-list:l0 level1'><![if !supportLists]><span style='mso-list:Ignore'>1."
        "</span><![endif]>{}: {}<o:p></o:p></p>",
        "",
    ),
]  # fmt: skip
SING = "REQ-3: The pump shall sing."
NOT_SHOWN = {
    "md": [f"<!-- {SING} -->", f"~~{SING}~~", "- ~~REQ-3~~: It shall sing.", f"<del>{SING}</del>",
           "## ~~REQ-3 Sing~~\n\nIt shall sing.", f"<div hidden>\n\n{SING}\n\n</div>",
           f"[//]: # ({SING})"],
    "rst": [f".. {SING}", f"..\n   {SING}", f":strike:`{SING}`",
            ":strike:`REQ-3 Sing`\n--------------------\n\nIt shall sing."],
    "adoc": [f"// {SING}", f"////\n{SING}\n////", f"[.line-through]#{SING}#", f"[comment]\n{SING}",
             f":old!:\nifdef::old[]\n{SING}\nendif::[]",
             "== [line-through]#REQ-3 Sing#\n\nIt shall sing."],
    "html": [f"<!-- {SING} -->", f"<p><s>{SING}</s>", f"<p hidden>{SING}",
             f"<script>{SING}</script>",
             f"<p style='display: none'>{SING}", "<h2><del>REQ-3 Sing</del></h2>It shall sing.",
             f"<style>.c1{{text-decoration:line-through}}</style><p class=c1>{SING}"],
}  # fmt: skip
EXAMPLES = {
    "rst": [f"Write::\n\n   {SING}", f".. code-block:: rst\n\n   .. item:: {SING}"],
    "adoc": [f"----\n{SING}\n----", f"====\n{SING}\n====", f"[source]\n{SING}", f" {SING}"],
    "html": [f"<pre>{SING}</pre>"],
}
HEADINGS = {
    "md": "## {} Run\n\n{}\n\n",
    "rst": "{} Run\n---------\n\n{}\n\n",
    "adoc": "== {} Run\n\n{}\n\n",
    "html": "<h2>{} Run</h2>\n<p>{}</p>\n",
}


def each_of(samples):
    return [(suffix, sample) for suffix, own in samples.items() for sample in own]


def under_headings(suffix):
    return HEADINGS[suffix].format("REQ-1", START) + HEADINGS[suffix].format("REQ-2", STOP)


@pytest.mark.parametrize(("suffix", "top", "each", "bottom"), LAYOUTS)
def test_layouts(suffix, top, each, bottom):
    text = top + each.format("REQ-1", START) + each.format("REQ-2", STOP) + bottom
    assert texts(text, f"spec.{suffix}", folder=True) == BOTH


@pytest.mark.parametrize(("suffix", "gone"), each_of(NOT_SHOWN))
def test_what_is_not_shown_is_in_no_requirement(suffix, gone):
    found = load(under_headings(suffix) + gone + "\n", f"spec.{suffix}")
    assert found.rows.select("id", "body").rows() == [("REQ-1", START), ("REQ-2", STOP)]
    assert not found.unread


@pytest.mark.parametrize(("suffix", "example"), each_of(EXAMPLES))
def test_an_id_in_an_example_defines_nothing(suffix, example):
    assert ids(under_headings(suffix) + example, f"spec.{suffix}") == ["REQ-1", "REQ-2"]


@pytest.mark.parametrize(
    ("suffix", "written", "shown"),
    [
        ("md", "10<sup>5</sup> m<sub>max</sub> &le; 50 µs", "10⁵ m_max ≤ 50 µs"),
        ("md", r"2*3*4, $a_1 * b_2 \{$", r"2*3*4, $a_1 * b_2 \{$"),
        ("md", "<name> and `a<b>`", "<name> and a<b>"),
        ("md", "~~5~~6 bar<!-- or 7 -->, `<!-- x -->`", "6 bar, <!-- x -->"),
        ("rst", "10\\ :sup:`5`, :math:`p < 6`, |top|\n\n.. |top| replace:: 9", "10⁵, p < 6, 9"),
        ("adoc", "10^5^ CO~2~ stem:[p < 6] 2*3*4 a_b_c", "10⁵ CO₂ p < 6 2*3*4 a_b_c"),
        ("html", "10<sup>-3</sup> <span style='font-family:Symbol'>£ m</span>s", "10⁻³ ≤ μs"),
        ("html", "<math><msup><mi>x</mi><mn>2</mn></msup><mo>&lt;</mo><mn>6</mn></math>", "x^2<6"),
        ("html", "<del>5</del><ins>6</ins> bar", "6 bar"),
    ],
)  # fmt: skip
def test_text_keeps_its_meaning(suffix, written, shown):
    found = texts(f"REQ-1: It shall keep {written}", f"spec.{suffix}")
    assert found == [("REQ-1", "", f"It shall keep {shown}")]


def test_a_comment_that_declares_a_link_stays():
    body = f"{START}\n<!-- implements SYS-1 -->"
    assert texts(f"## REQ-1 Start\n{body}\n") == [("REQ-1", "Start", body)]


def test_an_enclosed_statement_may_hold_brackets_and_escapes():
    text = r"XX**SRS\_MAP\_02\_001: [** It shall set a[0 **]** to 1.]"
    assert texts(text) == [("SRS_MAP_02_001", "", "It shall set a[0 ] to 1.]")]


def test_an_asciidoc_attribute_is_a_part_of_the_text():
    text = ":limit: 6 bar\n\n[#REQ-1]\n== Pressure\n\nIt shall keep {limit}.\n"
    assert texts(text, "spec.adoc") == [("REQ-1", "Pressure", "It shall keep 6 bar.")]


def test_a_cell_that_spans_rows_continues_its_requirement():
    text = (
        f"<table><tr><th>ID<th>Text<tr><td rowspan=2>REQ-1<td>{START}<tr><td>At once."
        f"<tr><td>REQ-2<td>{STOP}</table>"
    )
    assert texts(text, "spec.html") == [("REQ-1", "", f"{START}\nAt once."), BOTH[1]]


def test_a_tab_that_is_not_open_is_read():
    style = "<style>.tab{display:none} .tab.open{display:block}</style>"
    assert ids(f"{style}<div class=tab>{under_headings('html')}", "a.html") == ["REQ-1", "REQ-2"]


def test_html_that_nests_too_deeply_is_refused():
    with pytest.raises(InputError, match="nesting"):
        load("<div>" * 5000 + SING, "spec.html")


@pytest.mark.parametrize("as_targets", [False, True])
def test_the_items_of_mlx_traceability(as_targets):
    text = (
        f".. item:: RQT-START Start up\n    :asil: B\n    :depends_on: RQT-A\n        RQT-B\n"
        f"    :validated_by: TC-COLD\n\n    {START}\n\n.. item-matrix:: All\n    :source: RQT\n"
    )
    (row,) = load(text, "spec.rst", folder=True, as_targets=as_targets).rows.to_dicts()
    assert (row["id"], row["title"], row["body"]) == ("RQT-START", "Start up", START)
    assert {"name": "asil", "value": "B"} in row["attributes"]
    cites = [tuple(cited.values()) for cited in row["cites"]]
    assert cites == [("RQT-A", "mentions"), ("RQT-B", "mentions"), ("TC-COLD", "verifies")]


@pytest.mark.parametrize(
    ("suffix", "line"), [("rst", ".. include:: {}"), ("adoc", "include::{}[]")]
)
def test_an_include_is_reported_and_not_followed(suffix, line):
    Path(f"more.{suffix}").write_text(SING)
    text = line.format(f"../more.{suffix}") + "\n\n" + under_headings(suffix)
    assert load(text, f"spec.{suffix}").rows["id"].to_list() == ["REQ-1", "REQ-2"]
    assert unread(text, f"spec.{suffix}") == [("line 1", None)]


@pytest.mark.parametrize("suffix", HEADINGS)
def test_scrambled_markup_is_read_or_refused(suffix):
    samples = ["".join(layout[1:]).format("REQ-1", START) for layout in LAYOUTS]
    samples += [sample for _, sample in each_of(NOT_SHOWN) + each_of(EXAMPLES)]
    lines = "\n".join([*samples, *map(under_headings, HEADINGS)]).split("\n")
    rng = random.Random(0)
    for _ in range(60):
        picked = (line[rng.choice([0, 0, 0, 1, 3]) :] for line in rng.choices(lines, k=25))
        found = load(f"REQ-77: {STOP}\n\n" + "\n".join(picked), f"spec.{suffix}")
        assert "REQ-77" in found.rows["id"]


def test_a_rest_substitution_that_holds_a_limit_is_written_out():
    text = ".. |top| replace:: 6 bar\n.. |it| replace:: Pump\n\nREQ-1 Run\n=========\n|it|: |top|\n"
    assert texts(text, "spec.rst") == [("REQ-1", "Run", "|it|: 6 bar")]


def test_asciidoc_headings_may_be_underlined():
    text = f"REQ-1 Run\n---------\n{START}\n\nREQ-2 Run\n---------\n{STOP}\n"
    assert texts(text, "spec.adoc") == [("REQ-1", "Run", START), ("REQ-2", "Run", STOP)]


@pytest.mark.parametrize(("encoding", "word"), [("windows-1251", "пуск"), ("gb2312", "启动")])
def test_html_is_read_in_the_encoding_that_it_names(encoding, word):
    page = f'<meta content="text/html; charset={encoding}"><h2>REQ-1 {word}</h2>'
    Path("spec.htm").write_bytes(page.encode(encoding))
    assert read_documents(Path("spec.htm")).rows["title"].to_list() == [word]


@pytest.mark.parametrize(
    ("suffix", "each"),
    [
        ("md", "{}\n: {}\n\n"),
        ("rst", ".. _{}:\n\n{}\n\n"),
        ("adoc", "[{}]\n{}\n\n"),
        ("adoc", ".{}: {}\n\n"),
        ("html", '<p id="{}">{}</p>'),
    ],
)
def test_anchors_and_terms_label_statements(suffix, each):
    assert texts(each.format("REQ-1", START) + each.format("REQ-2", STOP), f"a.{suffix}") == BOTH


def test_a_merged_cell_holds_for_each_of_its_rows():
    found = load(
        "<table><tr><th>Area<th>ID<th>Text"
        f"<tr><td rowspan=2>Pump<td>REQ-1<td>{START}<tr><td>REQ-2<td>{STOP}</table>"
        "<table><tr><th>ID<th>Text<th>Area"
        f"<tr><td>REQ-3<td>{START}<td rowspan=2>Pump<tr><td>REQ-4<td>{STOP}</table>",
        "spec.html",
    )
    assert found.rows["body"].to_list() == [START, STOP] * 2
    assert found.rows["attributes"].to_list() == [[{"name": "Area", "value": "Pump"}]] * 4


@pytest.mark.parametrize("text", ["It shall keep |x| < 5.", "It shall show <a value>."])
def test_text_that_looks_like_markdown_stays_in_its_row(text):
    assert texts(f"| ID | Text |\n|-|-|\n| REQ-1 | {text} |\n") == [("REQ-1", "", text)]


@pytest.mark.parametrize(
    ("suffix", "fault"),
    [
        ("md", f"```\n\nREQ-2: {STOP}"),
        ("md", f"<!-- A note\n\nREQ-2: {STOP}"),
        ("adoc", f"----\n\nREQ-2: {STOP}"),
        ("adoc", "include::defrosting.adoc[]"),
        ("rst", f".. item: REQ-2 Stop\n\n   {STOP}"),
        ("rst", ".. csv-table::\n   :file: more.csv"),
    ],
)
def test_markup_that_hides_requirements_is_reported(suffix, fault):
    found = load(f"REQ-1: {START}\n\n{fault}\n", f"spec.{suffix}")
    assert [each.location for each in found.unread] == ["line 3"]
