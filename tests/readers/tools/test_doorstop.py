import re
import shutil
from pathlib import Path

import pytest
import yaml

import tracemend
from tests.readers.tools.projects import CODE, declared, export, items, run, tree, write_project
from tracemend.core.errors import InputError
from tracemend.readers.documents.reader import read_documents

ITEM = "active: true\nheader: ''\nlevel: 1.10\nlinks: []\nnormative: true\nref: ''\ntext: |\n  {}\n"
PROJECT = {
    **CODE,
    "reqs/.doorstop.yml": "settings:\n  digits: 3\n  prefix: REQ\n  sep: ''\n",
    "reqs/REQ001.yml": ITEM.format("Users log in.").replace("ref: ''", "ref: log_in"),
    "reqs/REQ002.yml": "# A comment\n" + ITEM.format("A cart holds items."),
    "reqs/REQ003.yml": ITEM.format("Old.").replace("active: true", "active: false"),
    "reqs/REQ004.yml": ITEM.format("Heading").replace("normative: true", "normative: false"),
    "cases/.doorstop.yml": "settings:\n  itemformat: markdown\n  parent: REQ\n  prefix: TST\n",
    "cases/TST001.md": "---\nlinks:\n  - REQ001: abc=\n---\n\n# Login\n\nLog in. See REQ002.\n",
}


def test_items_are_read_but_for_inactive_and_non_normative_ones():
    write_project(PROJECT)
    found = items(".")
    assert [(i["id"], i["title"], i["body"]) for i in found.values()] == [
        ("TST001", "Login", "Log in. See REQ002."),
        ("REQ001", "", "Users log in."),
        ("REQ002", "", "A cart holds items."),
    ]
    assert found["REQ001"]["attributes"] == {"level": "1.10"}
    assert {"inactive items", "non-normative items"} < read_documents(Path("reqs")).skipped.keys()


def test_a_non_normative_item_may_be_cited_and_an_inactive_one_not():
    item = ITEM.format("Try it.").replace("links: []", "links: [REQ003, REQ004, REQ4]")
    write_project({**PROJECT, "cases/TST002.yml": item, "cases/a.py": "# Implements REQ004"})
    found = tracemend.check(sources="reqs", targets="cases").findings.filter(finding="dangling")
    assert ["REQ003" in note for note in found["note"]] == [True]
    assert list(tracemend.inspect(sources="reqs", targets="cases").dangling["key"]) == ["REQ003"]


@pytest.mark.parametrize("written", ["REQ2", "req-02", "REQ_0002"])
def test_a_link_may_spell_its_number_as_doorstop_allows(written):
    item = ITEM.format("Try it.").replace("links: []", f"links: [{written}, REQ20]")
    write_project({**PROJECT, "cases/TST002.yml": item})
    found = tracemend.inspect(sources="reqs", targets="cases")
    assert list(found.declared.filter(target="TST002")["source"]) == ["REQ002"]
    assert list(found.dangling["key"]) == ["REQ20"]


def test_an_id_as_written_beats_another_spelling_on_the_citing_side():
    write_project(
        {"a.csv": "id,text\nR-01,Log in\n", "b.csv": "id,text,parent\nR-1,A,\nR-2,B,R-01\n"}
    )
    assert [link[:2] for link in declared("a.csv", "b.csv")] == [("R-01", "R-2")]


def test_test_data_with_the_same_ids_does_not_stop_a_source_tree_from_being_read():
    write_project({**PROJECT, "tests/data/REQ001.yml": ITEM.format("Another.")})
    assert "tests/data/REQ001.yml#REQ001" in items(".", as_targets=True)
    assert {"REQ001", "tests/data/REQ001.yml#REQ001"} <= set(items("."))


def test_links_and_keywords_are_declared_and_a_passing_mention_is_not():
    write_project(PROJECT)
    assert declared("reqs", "cases") == [("REQ001", "TST001", "verifies")]
    assert declared("reqs", "src") == [("REQ001", "login.py", "implements")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text: a\n  b: [\n", r"line 2: not valid YAML"),
        ("text: a\nreferences:\n- src/cart.py\n", "not laid out as Doorstop writes it"),
        ("text: " + "[" * 20_000, "levels for nesting"),
    ],
    ids=range(3),
)
def test_a_damaged_item_is_refused(text, message):
    write_project({**PROJECT, "reqs/REQ009.yml": text})
    with pytest.raises(InputError, match=f"REQ009.yml.*({message})"):
        items("reqs/REQ009.yml")


@pytest.mark.parametrize(
    "references",
    [
        "",
        "references: []\n",
        "references:\n",
        "references: null\n",
        "references: [{path: a,\n  type: file}]\n",
        "references:\n- path: a\n  type: file\n# a comment\n",
        "references:\n    -   type: file\n        path: |-\n          a\n",
    ],
)
def test_a_reference_joins_those_that_are_there(references):
    item = f"# Kept\nactive: true\nnormative: true\n{references}text: 'A cart'  # kept"
    odd = "src/#a: 'é'.py"
    write_project({"reqs/REQ002.yml": item, odd: "x = 1"})
    export("doorstop", "copy", [("REQ002", odd[4:])], sources="reqs", targets="src")
    text, expected = Path("copy/REQ002.yml").read_text(), yaml.safe_load(item)
    expected["references"] = [*(expected.get("references") or []), {"path": odd, "type": "file"}]
    assert yaml.safe_load(text) == expected
    assert text.startswith("# Kept\n")
    assert text.endswith("text: 'A cart'  # kept")


def test_the_child_gets_the_link_whichever_side_it_is_on():
    write_project(PROJECT)
    export("doorstop", "copy", [("TST001", "REQ002")], sources="cases", targets="reqs")
    linked = PROJECT["cases/TST001.md"].replace("abc=\n", "abc=\n  - REQ002: null\n")
    assert tree("copy/cases") == tree("cases") | {"TST001.md": linked.encode()}
    assert tree("copy/reqs") == tree("reqs")


def test_what_doorstop_writes_is_read_and_it_accepts_the_copy():
    run("git", "init", "--quiet")
    write_project(CODE)
    run("doorstop", "create", "REQ", "spec/reqs")
    run("doorstop", "create", "TST", "spec/cases", "--parent", "REQ", "--itemformat", "markdown")
    write_project({"new.csv": "uid,text\nREQ001,Log in.\nREQ002,Fill a cart.\n"})
    run("doorstop", "import", "new.csv", "REQ")
    run("doorstop", "add", "TST")
    with Path("spec/cases/TST001.md").open("a") as item:
        item.write("\nTry a wrong password.\n")
    run("doorstop", "link", "TST1", "REQ1")
    assert declared("spec/reqs", "spec/cases") == [("REQ001", "TST001", "verifies")]

    inputs = {"sources": "spec/reqs", "targets": ["spec/cases", "src"]}
    export("doorstop", "copy", [("REQ002", "TST001"), ("REQ002", "cart.py")], **inputs)
    shutil.rmtree("spec")
    run("doorstop", "review", "all")
    assert not re.search("REQ002:", run("doorstop"))  # no child link, or no file
    assert declared("copy/reqs", ["copy/cases", "src"]) == [
        ("REQ001", "TST001", "verifies"),
        ("REQ002", "TST001", "verifies"),
        ("REQ002", "cart.py", "implements"),
    ]
