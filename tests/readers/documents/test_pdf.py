"""PDFs, as a browser prints them and with text at chosen places."""

import random
from pathlib import Path

import pytest

import tracemend
from tests.browser import browser  # noqa: F401
from tests.readers.documents.pdfs import SCAN, lines, pdf, text
from tests.synthetic import write_files
from tracemend import InputError
from tracemend.readers.documents.reader import read_documents

START, STOP = "The pump shall start.", "The pump shall stop."
PAGE = text(f"REQ-1: {START}", 100) + text(f"REQ-2: {STOP}", 130)


def read(data):
    Path("spec.pdf").write_bytes(data)
    return read_documents(Path("spec.pdf"))


def bodies(found):
    return dict(found.rows.select("id", "body").rows())


def statements():
    """Enough for several pages, so that some run over the end of one."""
    rng, words = random.Random(0), "sense the efficient flow within limits of configuration".split()  # noqa: SIM905
    return {
        f"REQ-{n}": f"The pump shall {' '.join(rng.choices(words, k=rng.choice([3, 12, 70])))}."
        for n in range(1, 41)
    }


TABLE = "<table border=1 cellpadding={}><thead><tr><th>ID<th>Requirement<th>Class</thead>".format
LAYOUTS = {  # what stands before the requirements, and each of them
    "paragraphs": ("<div>", "<p><b>{}:</b> {}</p>"),
    "bullets": ("<ul>", "<li>{} {}</li>"),
    "numbers": ("<ol>", "<li>[{}] {}</li>"),
    "headings": ("<div>", "<h3>{} Rule</h3><p>{}</p>"),
    "bold headings": ("<div>", "<h4>{} Rule</h4><p>{}</p>"),
    "two justified columns": ("<div style='columns:2;text-align:justify'>", "<p>{}: {}</p>"),
    "a table": (TABLE(5), "<tr><td nowrap>{}<td>{}<td>B"),
    "a table that breaks its ids": (TABLE(5), "<tr><td>{}<td>{}<td>B"),
    "forms": (
        "<div>",
        "<table cellpadding=5 width=100%><tr><td width=20%>ID<td>{}<tr><td>Description<td>{}"
        "<tr><td>Priority<td>High</table><br>",
    ),
}


@pytest.fixture
def printed(browser):  # noqa: F811
    def print_to_pdf(html):
        tab = browser.new_page()
        tab.set_content(f"<!doctype html><title>Pump</title><h1>Pump</h1>{html}")
        margin = dict.fromkeys(["top", "bottom", "left", "right"], "2cm")
        data = tab.pdf(display_header_footer=True, margin=margin)
        tab.close()
        return data

    return print_to_pdf


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_printed_page_gives_the_text_that_it_was_made_from(printed, layout):
    top, each = LAYOUTS[layout]
    html = top + "".join(each.format(*pair) for pair in statements().items())
    found = read(printed(html.replace("configuration", "con&shy;figu&shy;ration")))
    assert (bodies(found), found.unread) == (statements(), [])


def test_exponents_subscripts_and_symbols_stay(printed):
    html = "It shall leak 2·10<sup>-3</sup>, of CO<sub>2</sub> ≤ V<sub>max</sub>, 1<sup>st</sup>."
    found = read(printed(f"<p>REQ-1: {html}<p>REQ-2: {STOP}"))
    assert bodies(found)["REQ-1"] == "It shall leak 2·10⁻³, of CO₂ ≤ V_max, 1st."


def test_headers_footers_and_watermarks_go_from_a_requirement_that_spans_pages():
    def page(number, content):
        watermark = "BT /F 80 Tf .7 .7 -.7 .7 200 300 Tm (DRAFT) Tj ET\n"
        footer = text(f"Issue 4, page {number} of 3", 760)
        return text("Pump specification", 40) + content + watermark + footer

    first, second = text("REQ-1: The pump shall start when", 700), text("it is told to.", 100)
    found = read(pdf(page(1, first), page(2, second), page(3, text(f"REQ-2: {STOP}", 100))))
    assert bodies(found) == {"REQ-1": "The pump shall start when it is told to.", "REQ-2": STOP}


def test_a_requirement_at_the_top_of_every_page_is_no_header():
    found = read(pdf(*(text(f"REQ-{n}: {STOP}", 60) + text(str(n), 760) for n in range(1, 7))))
    assert bodies(found) == {f"REQ-{n}": STOP for n in range(1, 7)}


def test_only_the_hyphens_that_break_words_go():
    page = lines(
        "REQ-1: The pump shall keep its pres-",
        "sure, and log the pressure in real-",
        "time as the real-time clock of REQ-",
        "12 shows it.",
    )
    assert bodies(read(pdf(page + text(f"REQ-2: {STOP}", 200))))["REQ-1"] == (
        "The pump shall keep its pressure, and log the pressure in real-time as the real-time "
        "clock of REQ-12 shows it."
    )


def test_a_cited_id_at_the_start_of_a_wrapped_line_starts_nothing():
    page = lines("REQ-1: The pump shall start within the time that", "REQ-7 allows for it.")
    assert list(bodies(read(pdf(page + text(f"REQ-2: {STOP}", 200))))) == ["REQ-1", "REQ-2"]


@pytest.mark.parametrize("order", [(1, 2, 3, 4), (1, 3, 2, 4)])
def test_two_short_columns_are_no_table(order):
    places = {1: (100, 72), 2: (120, 72), 3: (100, 320), 4: (120, 320)}
    found = read(pdf("".join(text(f"REQ-{n}: {STOP}", *places[n]) for n in order)))
    assert bodies(found) == {f"REQ-{n}": STOP for n in places}


def test_a_table_of_contents_defines_nothing():
    titles = "REQ-1 Start", "REQ-2 Stop"
    contents = lines(*(f"{title} {'.' * 40} 2" for title in titles))
    page = "".join(
        text(title, y, size=14, font="B") + text(body, y + 20)
        for title, body, y in zip(titles, (START, STOP), (100, 200), strict=True)
    )
    found = read(pdf(contents, page))
    assert (bodies(found), found.unread) == ({"REQ-1": START, "REQ-2": STOP}, [])


@pytest.mark.parametrize("settings", ["", "/Rotate 90"])
def test_a_table_on_its_side_is_read(settings):
    rows = ("ID", "Requirement", "Class"), ("REQ-1", START, "A"), ("REQ-2", STOP, "B")
    page = "".join(
        text(cell, 300 + 20 * at, x)
        for at, row in enumerate(rows)
        for cell, x in zip(row, (72, 150, 400), strict=True)
    )
    found = read(pdf(f"0 1 -1 0 612 0 cm {page}", page_settings=settings))
    assert bodies(found) == {"REQ-1": START, "REQ-2": STOP}
    assert found.rows["attributes"][1].to_list() == [{"name": "Class", "value": "B"}]


KEY = f"<{'00' * 32}>"
UNREADABLE = {
    "a scanned PDF": pdf(SCAN, SCAN + text("Scanned on 4 March", 780)),
    "an encrypted PDF": pdf(
        PAGE, trailer=f"/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O{KEY}/U{KEY}>>"
    ),
    "a damaged PDF": pdf(PAGE, PAGE)[:-400],
}


@pytest.mark.parametrize("problem", UNREADABLE)
def test_an_unreadable_pdf_is_refused_by_name_and_fails_check_in_a_folder(problem):
    with pytest.raises(InputError, match=f"^spec.pdf: {problem}"):
        read(UNREADABLE[problem])
    folder = write_files("needs", {"a.md": f"# REQ-1 Start\n{START}"})
    inputs = {"sources": folder, "targets": write_files("src", {"a.py": "# REQ-1"})}
    assert tracemend.check(**inputs).passed
    Path("spec.pdf").rename("needs/spec.pdf")
    (unread,) = read_documents(Path("needs")).unread
    assert unread.path == "spec.pdf"
    assert unread.reason.startswith(problem)
    assert not tracemend.check(**inputs).passed


def test_scanned_pages_are_unread_and_blank_ones_are_not():
    found = read(pdf(PAGE, SCAN, SCAN, "", SCAN))
    assert list(bodies(found)) == ["REQ-1", "REQ-2"]
    assert [unread.location for unread in found.unread] == ["pages 2-3", "page 5"]


def test_pdfs_among_code_are_not_read():
    write_files("src", {"pump.c": "int stop;"})
    Path("src/sheet.pdf").write_bytes(pdf(PAGE))
    found = read_documents(Path("src"), as_targets=True)
    assert (list(bodies(found)), found.unread) == (["pump.c"], [])
