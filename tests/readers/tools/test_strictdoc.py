import json
import shutil
from pathlib import Path

import pytest

import tracemend
from tests.readers.tools.projects import CODE, declared, export, items, run, tree, write_project
from tracemend.core.errors import InputError

SYSTEM = """\
[DOCUMENT]
TITLE: System

[TEXT]
STATEMENT: An introduction.

[[SECTION]]
TITLE: Accounts

[REQUIREMENT]
UID: SYS-LOGIN
STATUS: Active
TITLE: Login
STATEMENT: >>>
Users log in.

[REQUIREMENT]
UID: NOT-ONE
<<<
RELATIONS:
- TYPE: File
  VALUE: src/login.py

[[/SECTION]]

[REQUIREMENT]
UID: SYS-CART
STATEMENT: A cart holds items, at 3 € in C:\\new.
"""
SOFTWARE = """\
[DOCUMENT]
TITLE: Software

[GRAMMAR]
ELEMENTS:
- TAG: TEXT
  FIELDS:
  - TITLE: STATEMENT
    TYPE: String
    REQUIRED: True
- TAG: REQUIREMENT
  FIELDS:
  - TITLE: UID
    TYPE: String
    REQUIRED: True
  - TITLE: STATEMENT
    TYPE: String
    REQUIRED: True
  RELATIONS:
  - TYPE: Parent
    ROLE: Verifies
  - TYPE: Parent
    ROLE: Refines

[REQUIREMENT]
UID: SW-1
STATEMENT: Hash passwords, as SYS-CART-1 does not.
RELATIONS:
- TYPE: Parent
  VALUE: SYS-LOGIN
  ROLE: Verifies

[REQUIREMENT]
UID: SW-2
STATEMENT: Store carts.
"""
PROJECT = {**CODE, "docs/system.sdoc": SYSTEM, "docs/software.sdoc": SOFTWARE}


def test_nodes_are_read_with_their_fields_and_relations():
    write_project({**PROJECT, "docs/README.md": "About these."})
    found = items("docs")
    assert sorted(found) == ["SW-1", "SW-2", "SYS-CART", "SYS-LOGIN"]
    login = found["SYS-LOGIN"]
    assert (login["title"], login["attributes"]) == ("Login", {"STATUS": "Active"})
    assert login["body"] == "Users log in.\n\n[REQUIREMENT]\nUID: NOT-ONE"
    assert found["SW-1"]["cites"] == [("SYS-LOGIN", "verifies")]
    assert list(items("docs/system.sdoc", split="file")) == ["system.sdoc"]


def test_relations_are_declared_whichever_side_holds_them():
    write_project(PROJECT)
    system, software = "docs/system.sdoc", "docs/software.sdoc"
    assert declared(system, software) == [("SYS-LOGIN", "SW-1", "verifies")]
    assert declared(software, system) == [("SW-1", "SYS-LOGIN", "verifies")]
    assert declared("docs", "docs") == [("SYS-LOGIN", "SW-1", "verifies")]


def test_a_path_means_the_file_and_not_another_of_its_name():
    write_project({**PROJECT, "tests/login.py": "x = 1"})
    assert declared("docs", "code=src") == [("SYS-LOGIN", "code:login.py", "implements")]
    assert declared("docs", "tests") == []


def test_a_document_given_by_name_brings_those_that_it_includes():
    including = SYSTEM + "\n[DOCUMENT_FROM_FILE]\nFILE: parts/more.sdoc\n"
    circular = SOFTWARE + "\n[DOCUMENT_FROM_FILE]\nFILE: ../a.sdoc\n"
    write_project({"a.sdoc": including, "parts/more.sdoc": circular})
    assert items("a.sdoc")["SW-2"]["paths"] == ["parts/more.sdoc"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SYSTEM.replace("<<<", ""), "line 14: this text never ends"),
        (SYSTEM + "and more\n", "line 29: 'and more' is neither"),
    ],
    ids=range(2),
)
def test_a_damaged_document_is_refused_at_its_line(text, message):
    write_project({"a.sdoc": text})
    with pytest.raises(InputError, match=message):
        items("a.sdoc")


def test_all_of_strictdocs_exports_give_the_same_items():
    write_project(PROJECT)
    run("strictdoc", "export", ".", "--formats=json,markdown,reqif-sdoc", "--no-parallelization")

    def essence(path):
        return {
            key: (
                i["title"],
                i["body"].split(),
                [cited for cited, _ in i["cites"] if "/" not in cited],
            )
            for key, i in items(path).items()
        }

    for place in ("output/json/index.json", "output/reqif", "."):
        assert essence(place) == essence("docs"), place
    # This export leaves out nodes that have no title.
    assert (
        items("output/markdown")["SYS-LOGIN"] | {"paths": ["system.sdoc"]}
        == items("docs")["SYS-LOGIN"]
    )


def test_markdown_has_nodes_without_titles():
    text = "# Shop\n\n**UID**: DOC\n\n## Cart\n\n**UID**: A\n\nFirst.\n\n**UID**: B\n\nSecond.\n"
    write_project({"a.md": text})
    found = [(i["id"], i["title"], i["body"]) for i in items("a.md").values()]
    assert found == [("A", "Cart", "First."), ("B", "", "Second.")]


def test_a_copy_gets_the_links_and_keeps_every_other_byte():
    windows = SYSTEM.rstrip().replace("\n", "\r\n")
    write_project({**PROJECT, "docs/system.sdoc": windows, "docs/.hidden": "x"})
    write_project({"src/cart.py": "# @relation(SYS-CART, scope=file)\n"})
    before = tree("docs")
    links = [("SYS-CART", "login.py"), ("SYS-LOGIN", "cart.py"), ("SW-1", "cart.py")]
    written = export("strictdoc", "copy", links, sources="docs", targets="src")
    assert str(written) == (
        "Wrote copy with 2 links added. The tool held 2 already. "
        "Left out: links for which the grammar of REQUIREMENT lacks '- TYPE: File' (1)."
    )
    expected = SYSTEM.replace("login.py\n", "login.py\n- TYPE: File\n  VALUE: src/cart.py\n")
    expected += "RELATIONS:\n- TYPE: File\n  VALUE: src/login.py\n"
    assert tree("docs") == before
    assert tree("copy") == before | {"system.sdoc": expected.replace("\n", "\r\n").encode()}


@pytest.mark.parametrize(
    ("sources", "out", "message"),
    [
        ("docs", "docs", "needs a new folder"),
        ("docs", "docs/copy", "inside the folder"),
        ("docs/system.sdoc", "docs/system.sdoc", "also an input"),
        ("docs/system.sdoc", "src/cart.py", "also an input"),
        ("tests", "copy", "no input is in the format StrictDoc"),
    ],
)
def test_no_input_is_ever_written_to(sources, out, message):
    write_project(PROJECT)
    before = tree("docs"), tree("src")
    with pytest.raises(InputError, match=message):
        export("strictdoc", out, [], sources=sources, targets="src")
    assert (tree("docs"), tree("src")) == before


def test_strictdoc_accepts_the_copy():
    write_project(PROJECT)
    inputs = {"sources": "docs/system.sdoc", "targets": ["docs/software.sdoc", "src"]}
    export("strictdoc", "copy", [("SYS-CART", "SW-2"), ("SYS-CART", "cart.py")], **inputs)
    shutil.rmtree("docs")
    run("strictdoc", "export", ".", "--formats=json", "--no-parallelization")
    documents = json.loads(Path("output/json/index.json").read_text())["DOCUMENTS"]
    relations = {n.get("UID"): n.get("RELATIONS") for d in documents for n in d["NODES"]}
    assert relations["SW-2"] == [{"TYPE": "Parent", "VALUE": "SYS-CART", "ROLE": "Refines"}]
    assert relations["SYS-CART"] == [{"TYPE": "File", "VALUE": "src/cart.py"}]


def test_a_rejected_link_that_the_copy_still_holds_is_named():
    write_project(PROJECT)
    inputs = {"sources": "docs/system.sdoc", "targets": "src"}
    for target in ("login.py", "cart.py"):
        tracemend.reject("SYS-LOGIN", target, by="dev-a", reason="Wrong", **inputs)
    said = str(tracemend.export(format="strictdoc", out="copy.sdoc", **inputs))
    assert "still holds 1 rejected link to remove there: SYS-LOGIN → login.py." in said
