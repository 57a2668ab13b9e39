from pathlib import Path
from xml.etree import ElementTree

import numpy as np

import tracemend
from tests import synthetic
from tests.models.similarity.projects import shop, write
from tracemend.output.charts import Axis, LineSeries, line_chart

MARKUP = "</script><img src=x onerror=alert(1)><!--"


def test_tables_sort_search_and_page_and_text_stays_text(page):
    history = synthetic.history(45, cited=20)
    history.issues[0]["title"] = history.issues[44]["title"] = MARKUP
    commit = history.commits[0]["sha"]
    found = tracemend.explain(**history.inputs(), source="SHOP-1", target=commit, out="r.html")
    page.goto(Path("r.html").resolve().as_uri())
    assert page.locator(".finding strong").all_inner_texts() == [f.headline for f in found.findings]
    assert page.locator("#focus pre").first.inner_text().startswith(MARKUP)
    assert page.locator("#techniques svg polyline").count() == 2 * len(found.curves)

    sources = page.locator("#sources")
    ids = sources.locator("td.id")
    sources.get_by_role("button", name="id", exact=True).click()
    assert ids.all_inner_texts() == [f"SHOP-{n}" for n in range(1, 21)]
    for _ in range(3):
        sources.get_by_text("Next").click()
    assert ids.all_inner_texts() == [f"SHOP-{n}" for n in range(41, 46)]
    sources.get_by_role("searchbox").fill("ONERROR")
    assert sources.locator("td.prose").all_inner_texts() == [MARKUP] * 2
    sources.get_by_role("searchbox").fill("")
    for _ in range(2):
        sources.get_by_role("button", name="entropy").click()
    assert sources.locator("td").nth(4).inner_text() == f"{found.sources['entropy'].max():.2f}"
    assert page.locator("img").count() == 0


def test_no_table_is_cut_off_on_paper(page):
    inputs, name = shop(), "AVeryLongNameOfAClassThatHasNoPlaceToBreak" * 2
    write("docs", {f"{name}.txt": "Glossary"})
    write("src", {f"{name}.py": "send(invoice)"})
    links = synthetic.write_links("links.csv", [("mail.txt", f"{name}.py")])
    found = tracemend.explain(**inputs, links=links, source="mail.txt", out="r.html")
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    page.goto(Path("r.html").resolve().as_uri())
    assert page.locator("#actions strong").all_inner_texts() == [a.headline for a in found.actions]
    ends = page.locator("table, svg, pre").evaluate_all(
        "all => all.map(e => e.getBoundingClientRect().right)"
    )
    assert max(ends) <= 688
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    printed = page.locator("#statistics tbody").first.locator("tr")
    assert printed.count() == found.distributions.height > 20


def test_a_chart_is_a_whole_svg_file_with_its_points_in_place():
    series = LineSeries(MARKUP, np.array([0, 0.5, np.nan, 1]), np.array([1, 0.5, 0, 0]))
    chart = ElementTree.fromstring(line_chart('"title"', [series], Axis("x"), Axis("y")))
    assert MARKUP in chart.itertext()
    assert chart.find("{*}polyline").get("points") == "56.0,8.0 271.0,145.0 486.0,282.0"
