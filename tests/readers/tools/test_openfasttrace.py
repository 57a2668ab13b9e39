from pathlib import Path

import pytest

import tracemend
from tests.readers.tools.projects import declared, items, write_project
from tracemend.readers.documents.reader import read_documents

REQUIREMENTS = """\
# Requirements

## Login
`req~login~2`
Status: draft

Users log in.

```
req~example~1
```

Rationale:

Accounts are private.

Needs: dsn, utest

<!-- oft:off -->
`req~hidden~1`
<!-- oft:on -->

## Cart
`req~cart~1`

A cart holds items.

* arch --> dsn : req~cart~1
"""
DESIGN = """\
Hashing
=======

``dsn~password.hashing~1``

Hash passwords.

Covers:

* `req~login~2`
* req~cart~7
* feat~shop~1

Depends:

* req~cart~1
"""


def test_items_are_read_from_markdown():
    write_project({"spec.md": REQUIREMENTS})
    found = items("spec.md")
    assert list(found) == ["req~login~2", "req~cart~1", "arch~cart~1"]
    login = found["req~login~2"]
    assert (login["title"], login["body"]) == ("Login", "Users log in.\n\n```\nreq~example~1\n```")
    assert login["attributes"] == {
        "Status": "draft",
        "Rationale": "Accounts are private.",
        "Needs": "dsn, utest",
    }
    assert found["arch~cart~1"]["cites"] == [("req~cart~1", None)]


def test_coverage_is_declared_and_another_revision_dangles():
    write_project({"spec.md": REQUIREMENTS, "design/design.rst": DESIGN})
    assert declared("spec.md", "design") == [
        ("req~login~2", "dsn~password.hashing~1", "implements")
    ]
    dangling = tracemend.inspect(sources="spec.md", targets="design").dangling
    assert dangling.rows() == [("dsn~password.hashing~1", "req~cart~7")]


def test_an_id_in_an_example_leaves_a_page_as_prose():
    write_project({"guide.md": "# Guide\n\n```\nreq~example~1\n```\n"})
    assert list(items("guide.md")) == ["guide.md#guide"]


def test_a_short_tag_means_the_item_of_its_name_that_needs_code():
    needs = {
        "req~shop.login~1": "dsn",
        "dsn~shop.login~2": "impl",
        "req~cart~1": "dsn, itest",
        "dsn~cart~1": "impl",
    }
    write_project(
        {
            "spec.md": "\n".join(f"`{id}`\n\nText.\n\nNeeds: {n}\n" for id, n in needs.items()),
            "src/login.c": "// [[login:2]]\nint login;\n",
            "src/old.c": "// [[shop.login:1]]\nint old;\n",
            "src/cart.c": "// [[cart:1]]\nint cart = rows[[at:1]];\n",
        }
    )
    assert declared("spec.md", "src") == [("dsn~shop.login~2", "login.c", "implements")]
    dangling = tracemend.inspect(sources="spec.md", targets="src").dangling
    assert dangling.rows() == [("old.c", "dsn~shop.login~1")]


def test_a_fence_ends_only_at_its_own_sign():
    block = "````text\n~~~~~\n```\nreq~example~1\n````\n"
    write_project({"spec.md": f"`req~a~1`\n\n{block}\n## B\n`req~b~1`\n\nText.\n"})
    assert list(items("spec.md")) == ["req~a~1", "req~b~1"]


@pytest.mark.parametrize(
    ("more", "ids"),
    [
        ("## B\n`req~b`\n\nText.\n\nNeeds: dsn", ["req~b"]),
        ("`req~b~v2`\n\nText.", ["req~b~v2"]),
        ("## B\n**`req~b~1`**", ["req~b~1"]),
        ("## B\nText.\n\nNeeds: dsn", [None]),
        ("```\n\n## B\n`req~b~1`", ["req~b~1"]),
        ("```\nreq~b\n```", []),
        ("Write an id such as `req~b`.", []),
    ],
)
def test_what_looks_like_an_item_and_is_none_is_unread(more, ids):
    write_project({"spec.md": f"## A\n`req~a~1`\n\nText.\n\n{more}\n"})
    read = read_documents(Path("spec.md"))
    assert read.rows["id"].to_list() == ["req~a~1"]
    assert [entry.id for entry in read.unread] == ids
