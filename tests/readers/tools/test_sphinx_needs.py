import json
from pathlib import Path

import pytest

from tests.readers.tools.projects import CODE, declared, export, items, run, write_project
from tracemend.core.errors import InputError
from tracemend.readers.documents.reader import read_documents

INDEX = """\
Shop
====

.. req:: Login
   :id: R_LOGIN
   :status: open
   :tags: accounts

   Users log in :np:`(a) with a password`.

.. req:: Cart
   :id: R_CART

   A cart holds items.

.. test:: Wrong password
   :id: T_WRONG
   :links: R_LOGIN.a

.. code-block:: rst

   .. req:: An example
      :id: R_EXAMPLE
"""
CONFIG = "extensions = ['sphinx_needs']\nneeds_build_json = True\n"


def build():
    run("sphinx-build", "-W", "-E", "-q", "-b", "needs", "docs", "built")
    return "built/needs.json"


def test_directives_are_read():
    write_project({"docs/index.rst": INDEX, "docs/conf.py": CONFIG})
    found = items("docs")
    assert [(i["id"], i["title"], i["type"], i["cites"]) for i in found.values()] == [
        ("R_LOGIN", "Login", "req", []),
        ("R_CART", "Cart", "req", []),
        ("T_WRONG", "Wrong password", "test", [("R_LOGIN", None)]),
    ]
    assert found["R_LOGIN"]["attributes"] == {"status": "open", "tags": "accounts"}


def test_an_older_export_is_read_at_its_current_version():
    needs = {
        "R_1": {"title": "Login", "description": "Log in.", "type": "req", "checks_back": ["T_1"]},
        "T_1": {"title": "Try", "checks": ["R_1[status=='open']"], "parent_needs": ["R_1"]},
    }
    versions = {"1": {"needs": {"R_0": {"title": "Old"}}}, "2": {"needs": needs}}
    write_project({"needs.json": json.dumps({"versions": versions, "current_version": "2"})})
    found = items("needs.json")
    assert (found["R_1"]["body"], found["T_1"]["cites"]) == ("Log in.", [("R_1", None)])
    assert list(found) == ["R_1", "T_1"]


@pytest.mark.parametrize(
    ("ending", "message"),
    [('"1": {"needs": {', "line 1: not valid JSON"), ('"1": {"needs": [1]}}}', "not laid out")],
)
def test_a_damaged_export_is_refused(ending, message):
    write_project({"needs.json": '{"current_version": "1", "versions": {' + ending})
    with pytest.raises(InputError, match=message):
        items("needs.json")


def test_a_build_gives_what_the_directives_give_and_takes_our_links():
    odd = "src/[[copy('id')]] *a* `b`.py"
    write_project({**CODE, odd: "x = 1", "docs/index.rst": INDEX, "docs/conf.py": CONFIG})
    built = build()
    for key, need in items(built).items():
        assert need | {"paths": ["index.rst"]} == items("docs")[key]

    links = [("R_CART", odd[4:]), ("R_CART", "cart.py"), ("R_LOGIN", "cart.py")]
    export("sphinx-needs", "docs/links.rst", links, sources=built, targets="src")
    export("sphinx-needs", "docs/more.rst", [("R_CART", "T_WRONG")], sources=built, targets=built)
    first = Path("docs/links.rst").read_text()
    assert [link[:2] for link in declared(build(), "src")] == links
    assert sorted(items(built)["T_WRONG"]["cites"]) == [("R_CART", None), ("R_LOGIN", None)]

    # The build now holds the links, but only by way of the file that is replaced.
    export("sphinx-needs", "docs/links.rst", [], sources=built, targets="src")
    assert Path("docs/links.rst").read_text() == first
    assert list(items("docs")) == ["R_LOGIN", "R_CART", "T_WRONG"]


def test_any_option_that_holds_ids_is_a_link():
    down = ".. spec:: A\n   :id: S_A\n   :complies: R_LOGIN.a; R_CART\n   :note: Like T_WRONG\n"
    write_project({"up.rst": INDEX, "down.rst": down + "   :status: T_WRONG\n"})
    assert [link[0] for link in declared("up.rst", "down.rst")] == ["R_CART", "R_LOGIN"]


def test_an_export_without_a_schema_or_back_links_gives_its_links():
    need = {"title": "A", "complies": ["R_CART"], "tags": ["R_LOGIN"], "other_back": ["R_LOGIN"]}
    export = {"current_version": "1", "versions": {"1": {"needs": {"S_A": need}}}}
    write_project({"up.rst": INDEX, "needs.json": json.dumps(export)})
    assert declared("up.rst", "needs.json") == [("R_CART", "S_A", "implements")]


def test_the_role_may_name_a_part():
    write_project({"up.rst": INDEX, "src/a.sh": "# :need:`a password <R_LOGIN.a>`\n"})
    assert declared("up.rst", "src") == [("R_LOGIN", "a.sh", "implements")]


@pytest.mark.parametrize("more", [".. req:: B", ".. feat:: B", ".. needimport:: more.json"])
def test_a_need_that_only_sphinx_can_name_is_unread(more):
    write_project({"a.rst": f".. feat:: A\n   :id: F_A\n\n.. note:: Hello\n\n{more}\n"})
    assert [entry.location for entry in read_documents(Path("a.rst")).unread] == ["line 6"]


def test_myst_directives_are_read():
    page = (
        "# Shop\n\n```{req} Login\n:id: R_LOGIN\n\nUsers log in.\n```\n\n"
        ":::{spec} Hash\n:id: S_HASH\n:links: R_LOGIN\nHash it.\n:::\n\n"
        "````md\n```{req} Example\n:id: R_EXAMPLE\n```\n````\n"
    )
    write_project({"index.md": page})
    assert [(i["id"], i["title"], i["body"], i["cites"]) for i in items("index.md").values()] == [
        ("R_LOGIN", "Login", "Users log in.", []),
        ("S_HASH", "Hash", "Hash it.", [("R_LOGIN", None)]),
    ]
