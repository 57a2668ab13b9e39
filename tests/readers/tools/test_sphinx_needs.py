import json
from pathlib import Path

import pytest

from tests.readers.tools.projects import CODE, declared, export, items, run, write_project
from tracemend.core.errors import InputError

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
