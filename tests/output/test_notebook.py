"""Results, progress and `review` in a real Jupyter kernel."""

import re
import sys
from pathlib import Path

import lxml.html
import nbformat
import polars as pl
import pytest
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient

import tracemend
from tests.repos import Repo
from tests.reviewing.served import ISSUES, client_for
from tests.synthetic import EXAMPLE
from tracemend.api import explain, link
from tracemend.output.notebook import Result

ODD_TITLE = r"<img src=x onerror=alert(1)> costs $5 or $\alpha$ & {{ 7*7 }}"
SETUP = f"""
import pandas as pd, polars as pl, tracemend as t
assert __import__("sys").executable == {sys.executable!r}
issues = pd.read_json({str(ISSUES["issues"])!r}, lines=True).set_index("id")
history = dict(issues=issues, commits=pl.scan_ndjson({str(ISSUES["commits"])!r}))
code = dict(
    sources=t.inspect(sources={str(EXAMPLE / "requirements.md")!r}).artifacts.to_pandas(),
    targets=t.inspect(targets={str(EXAMPLE / "src")!r}).artifacts,
)
answers = pd.read_csv({str(EXAMPLE / "answers.csv")!r})
"""
# Each call, and something that its tables must show.
CALLS = {
    "t.link(**history)": "SHOP-6",
    "t.inspect(**history)": "<commits frame>",
    "t.check(suggest=True, **history)": "orphan",
    "t.explain(**code)": "bits",
    "t.explain(source='REQ-1', **code)": "cart.py",
    "t.explain(source='REQ-1', target='cart.py', **code)": "shared",
    "t.explain(source='REQ-1', text='Take a discount.', **code)": "cart.py",
    "t.evaluate(model='bm25', folds=2, links=answers, **code)": "MAP",
    "t.train(model='evidence', out='m.safetensors', links=answers, **code)": "links",
    "t.export(out='matrix.html', links=answers, **code)": "REQ-1",
    "t.accept(min_score=0.7, by='dev-a', **history)": "SHOP-6",
    "t.waive('SHOP-8', reason='No code', by='dev-a', **history)": "No code",
    "open('m', 'w').write('Retry the payment gateway'); t.hook('m', issues=issues)": "",
    "t.batch('batch.toml', out='results')": "done",
    "t.init()": "",
}


@pytest.fixture(autouse=True)
def jupyter_folders(tmp_path, monkeypatch):
    """The kernel is this Python, whatever the user has set up."""
    for name in ("JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / ".jupyter"))


def run_cells(*sources):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(notebook, timeout=300, kernel_name="python3").execute()
    return [cell.outputs for cell in notebook.cells]


def test_every_verb_takes_frames_and_shows_its_result():
    Repo(".").commit("Start")
    paths = "".join(f"{name} = '{path}'\n" for name, path in ISSUES.items())
    Path("batch.toml").write_text(f"[[projects]]\nname = 'shop'\n{paths}")
    _, *outputs = run_cells(SETUP, *CALLS)
    for (call, expected), own in zip(CALLS.items(), outputs, strict=True):
        shown = own[-1].data
        assert re.fullmatch(r"<[A-Z]\w+: .{5,160}>", shown["text/plain"]), call
        tables = lxml.html.fromstring(shown["text/html"]).findall(".//table")
        assert expected in "".join(table.text_content() for table in tables), call


def test_every_result_class_can_be_shown():
    results = {getattr(tracemend, name) for name in tracemend.__all__ if name[0].isupper()}
    results -= {tracemend.InputError, tracemend.Learning, tracemend.Representation}
    assert [cls for cls in results if cls.__repr__ is not Result.__repr__] == []


def test_a_slow_step_shows_a_bar_and_review_ends_with_an_interrupt():
    manager, kernel = start_new_kernel()

    def wait_for(kind):
        while (message := kernel.get_iopub_msg(timeout=120))["msg_type"] != kind:
            assert message["msg_type"] != "error", message["content"]
        return message["content"]

    try:
        kernel.execute(
            "from tracemend.core import progress as p\n"
            "with p.progress('Quick', 2) as advance: advance(1)\n"
            "p._NOTEBOOK_SECONDS = 0\n"
            "with p.progress('Slow', 2) as advance: advance(1)\n"
            "p._NOTEBOOK_SECONDS = 1000"
        )
        assert wait_for("display_data")["data"]["text/plain"] == "Slow: 1 of 2"
        assert wait_for("update_display_data")["data"] == {}
        kernel.execute(f"{SETUP}\nt.review(browser=False, by='dev-a', **history)")
        notice = wait_for("stream")["text"]
        assert "Interrupting the kernel ends the review" in notice
        with client_for(re.search(r"http\S+", notice)[0]) as client:
            pairs = client.post("/api/above", json={"least": 0.7}).json()["pairs"]
            client.post("/api/bulk", json={"least": 0.7, "pairs": pairs}).raise_for_status()
        manager.interrupt_kernel()
        shown = wait_for("execute_result")["data"]["text/plain"]
        assert shown == f"<Decided: {len(pairs)} accepted by dev-a>"
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)


def test_users_text_stays_text_in_a_browser(page):
    issues = pl.DataFrame({"id": ["$A$-1"], "title": [ODD_TITLE]})
    page.set_content(tracemend.inspect(issues=issues)._repr_html_())
    assert ODD_TITLE in page.locator("td").all_text_contents()
    assert page.locator("img").count() == 0
    assert page.locator("body > .mathjax_ignore.tex2jax_ignore table").count() == 2
    runs = page.evaluate(
        "[...document.querySelectorAll('*')].flatMap(e => [...e.childNodes])"
        ".filter(n => n.nodeType == Node.TEXT_NODE).map(n => n.data)"
    )
    assert {run for run in runs if "$" in run} == {"$"}


def test_a_large_project_is_not_scored_for_display(monkeypatch):
    for module in (link, explain):
        monkeypatch.setattr(module, "_MAX_PAIRS_FOR_DISPLAY", 100)
    links, explanation = tracemend.link(top="all", **ISSUES), tracemend.explain(**ISSUES)
    assert "too many pairs" in links._repr_html_()
    assert repr(links) == "<Links: 9 sources, 12 targets, 2 known links, not scored yet>"
    assert "too many pairs" in explanation._repr_html_()
    assert "sample" not in vars(explanation)
    assert f"{links.claims.height} links (2 declared" in repr(links)
    assert "Suggestions" in links._repr_html_()
