"""OpenFastTrace's `Needs:`, and the links among the items of one side."""

import polars as pl
import pytest

from tests.readers.tools.projects import write_project
from tracemend.decisions.known_links import find_known_links
from tracemend.readers.project import read_inputs
from tracemend.references.citations import find_parent_links
from tracemend.references.needs import find_needs


def item(id, needs, covers=None):
    return (
        f"## Rule\n`{id}`\n\nText.\n\n"
        + (f"Covers:\n* `{covers}`\n\n" if covers else "")
        + f"Needs: {needs}\n\n"
    )


def states(*pairs, **options):
    relations = []
    for sources, targets in pairs:
        loaded = read_inputs({"sources": sources, "targets": targets, **options})
        known = find_known_links(loaded)
        relations.append(
            (loaded, known.links.filter(pl.col("relation") != "mentions"), known.declared)
        )
    return {f"{id} {type}": state for id, type, state in find_needs(relations).rows()}


def test_each_needed_type_must_cover_the_item():
    code = "# [impl->dsn~stop~1]\n# [utest->dsn~stop~1]\n# TODO: [itest->dsn~stop~1]\n"
    write_project({"spec.md": item("dsn~stop~1", "impl, utest, itest"), "src/a.sh": code})
    assert states(("spec.md", "src")) == {
        "dsn~stop~1 impl": "met",
        "dsn~stop~1 utest": "met",
        "dsn~stop~1 itest": "unmet",
    }


def test_items_of_one_side_cover_each_other():
    spec = (
        item("req~stop~1", "dsn")
        + item("req~go~1", "dsn")
        + item("dsn~stop~1", "impl", "req~stop~1")
    )
    write_project({"spec.md": spec, "src/a.sh": "# [impl->dsn~stop~1]\n# [impl->req~go~1]\n"})
    assert states(("spec.md", "src")) == {
        "req~stop~1 dsn": "met",
        "req~go~1 dsn": "unmet",
        "dsn~stop~1 impl": "met",
    }


@pytest.mark.parametrize(
    ("targets", "design", "test"),
    [
        (["design.md"], "met", "not given"),
        (["tests"], "not given", "met"),
        (["design.md", "tests"], "met", "met"),
    ],
)
def test_a_type_that_the_inputs_cannot_hold_is_not_judged(targets, design, test):
    write_project(
        {
            "spec.md": item("req~stop~1", "dsn, itest"),
            "design.md": item("dsn~stop~1", "impl", "req~stop~1"),
            "tests/a.sh": "# [itest->req~stop~1]\n",
        }
    )
    found = states(*(("spec.md", each) for each in targets))
    assert found == {"req~stop~1 dsn": design, "req~stop~1 itest": test}


def test_an_item_that_covers_another_and_needs_nothing_ends_its_chain():
    spec = item("req~stop~1", "dsn") + item("dsn~stop~1", "", "req~stop~1") + item("req~go~1", "")
    write_project({"spec.md": spec, "src/a.sh": "x"})
    assert states(("spec.md", "src")) == {"req~stop~1 dsn": "met", "dsn~stop~1 None": "met"}


def test_a_link_without_a_type_meets_one_need_of_its_kind():
    write_project(
        {
            "spec.md": item("dsn~stop~1", "impl, utest, itest"),
            "src/a.sh": "# [[stop:1]]\n",
            "src/tests/integration/a.sh": "# [[stop:1]]\n",
        }
    )
    assert list(states(("spec.md", "src")).values()) == ["met", "unmet", "met"]


def test_parent_links_point_upwards_wherever_they_are_written():
    def node(id, kind, other, role=""):
        relation = f"RELATIONS:\n- TYPE: {kind}\n  VALUE: {other}\n" + (
            role and f"  ROLE: {role}\n"
        )
        return f"[REQUIREMENT]\nUID: {id}\nSTATEMENT: Go.\n{relation}\n"

    spec = node("A-1", "Child", "A-2") + node("A-2", "Parent", "B-1") + node("A-3", "Parent", "A-2")
    write_project({"spec.sdoc": spec + node("A-4", "Parent", "A-1", "Conflicts"), "src/a.sh": "x"})
    sources = read_inputs({"sources": "spec.sdoc", "targets": "src"}).sources
    assert find_parent_links(sources).rows() == [("A-2", "A-1"), ("A-3", "A-2")]
