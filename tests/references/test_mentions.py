"""A TODO, a changelog entry or an example names a requirement without covering it."""

import pytest

from tests.readers.tools.projects import export, write_project
from tests.references.test_plain_ids import files, links_to, requirements
from tracemend.core.artifacts import DECLARED_SCHEMA
from tracemend.references.extract import find_declared_links

SOURCES = requirements("REQ-1", "REQ-2", "REQ-3")


def relations(text, path="app.py"):
    return dict(links_to(SOURCES, files({path: text})).select("source", "relation").rows())


@pytest.mark.parametrize(
    "text",
    [
        "# TODO: REQ-2",
        "# TODO(dev-a): implement REQ-2",
        "// FIXME REQ-2 breaks at night",
        "# todo: REQ-2",
        " * @todo REQ-2",
        "# TODO: add a test that verifies REQ-2",
        "# TODO: Implements REQ-2",
        "# TODO: ring louder. See REQ-2",
        "# TODO: @relation(REQ-2, scope=function)",
        "# REQ-2: TODO",
        "# REQ-2 (TODO)",
        "# See REQ-2 (TODO)",
        "ring()  # TODO REQ-2",
        "# TODO: ring the bell, as asked for in\n# REQ-2",
        "# TODO: ring the bell\n# as REQ-2 asks",
        "# TODO: ring the bell\n#   REQ-2",
        "# TODO:\n# - REQ-1\n# - REQ-2",
        "/*\n * TODO\n * REQ-2\n */",
        "# REQ-2 is not implemented",
        "# REQ-2 is not implemented yet because the bell is missing",
        "# REQ-2: not yet implemented",
        "# REQ-2 NOT IMPLEMENTED",
        "# REQ-2 (the bell) isn't supported",
        "# REQ-2 and REQ-3 are not implemented",
        "# Not implemented: REQ-1, REQ-2",
        "# Not implemented yet:\n# - REQ-2",
        "# This does not implement REQ-2",
        "# Out of scope: REQ-2",
        "# REQ-2 will be implemented later",
        "# REQ-2 not tested here",
        "# WIP: REQ-2",
        "# Implements REQ-1..REQ-3, except REQ-2",
        "# Implements REQ-1, but not REQ-2",
        "raise NotImplementedError('REQ-2')",
        'todo!("REQ-2")',
        "it.todo('REQ-2 rings')",
        "# Takes an id, e.g. REQ-2",
        "# Takes ids such as 'REQ-1' or 'REQ-2'",
        "# Example: find('REQ-2')",
        '"""\nExample:\n    find("REQ-2")\n"""',
        '"""\n>>> find("REQ-2")\n"""',
        "# Write `@relation(REQ-2, scope=file)` at the top",
        "/*\n * Change history:\n *   1.1  Dropped REQ-2\n */",
    ],
)
def test_a_mention_in_code(text):
    assert relations(text)["REQ-2"] == "mentions"


@pytest.mark.parametrize(
    "text",
    [
        "# REQ-2 rings the bell",
        "# Implements REQ-2 (TODO: louder)",
        "# Implements REQ-2. TODO: REQ-1",
        "# TODO: louder. Implements REQ-2",
        "# TODO: louder\n# Implements REQ-2",
        "# TODO: louder\n# REQ-2",
        "# TODO: louder\n# @relation(REQ-2, scope=file)",
        "# TODO:\n# - REQ-1\n\n# REQ-2",
        "# TODO: louder\nring('REQ-2')",
        "# TODO: REQ-2 at night\n\n# REQ-2",
        "# Implements REQ-2, REQ-1 is not implemented",
        "# REQ-2: fails if the mode is not supported",
        "# REQ-2: reject unimplemented commands",
        "# REQ-2: the bell rings. TODO: louder",
        "# REQ-2: the list shows each TODO item",
        "class TodoList:  # REQ-2",
        "def add(todo: Todo):  # REQ-2",
        "raise NotImplementedError  # REQ-2",
        "# Rejects bad input, for example an empty name (REQ-2)",
    ],
)
def test_a_tag_near_such_words_still_counts(text):
    assert relations(text)["REQ-2"] == "implements"


@pytest.mark.parametrize(
    ("path", "text", "relation"),
    [
        ("CHANGELOG.md", "- Implements REQ-2", "mentions"),
        ("ChangeLog", "REQ-2", "mentions"),
        ("docs/release-notes/1.2.rst", ":need:`REQ-2`", "mentions"),
        ("doc/changes/changes_1.0.md", "REQ-2", "mentions"),
        ("NEWS.txt", "REQ-2", "mentions"),
        ("TODO.md", "REQ-2", "mentions"),
        ("CHANGELOG.md", "<!-- @relation(REQ-2, scope=file) -->", "implements"),
        ("changelog.py", "# REQ-2", "implements"),
        ("docs/history.md", "REQ-2", "implements"),
        ("README.md", "# Pump\n## Changelog\n### 1.0\nREQ-2", "mentions"),
        ("README.md", "## Changelog\n\n## Design\nREQ-2", "implements"),
        ("design.rst", "Revision history\n================\n\nREQ-2", "mentions"),
        ("guide.md", "```\n# Implements REQ-2\n```", "mentions"),
        ("guide.md", "```\nx\n```\nREQ-2", "implements"),
        ("guide.rst", "Write::\n\n  @relation(REQ-2)", "mentions"),
        ("guide.rst", ".. note::\n\n  REQ-2", "implements"),
        ("examples/demo.py", "find('REQ-2')", "mentions"),
        ("examples/demo.py", "# Implements REQ-2", "implements"),
        ("com/example/Bell.java", "// REQ-2", "implements"),
    ],
)
def test_the_file_or_the_section_can_make_a_mention(path, text, relation):
    assert relations(text, path) == {"REQ-2": relation}


@pytest.mark.parametrize(
    "text",
    [
        'assertEquals("REQ-2", item.id)',
        'CHECK: href="page.html#REQ-2"',
        'parse("""\nUID: REQ-2\n""")',
        'code = """\n# @relation(REQ-2, scope=file)\n"""',
        'x = 1\n"""Off for now\ndef test_b():\n    # REQ-2\n    pass\n"""',
        '// t.Run("REQ-2 rings", func(t *testing.T) {\n// })',
        '// REQ-2\n// SECTION("rings") {\n// }',
        '// {"REQ-2 rings", 2},',
        "# pytest.param(2, id='REQ-2'),",
        '# it "rings, REQ-2" do\n# end',
        "# @REQ-2\n# Scenario: Ring",
    ],
)
def test_test_data_and_cases_that_are_commented_out_are_mentions(text):
    assert relations(text, "tests/pump") == {"REQ-2": "mentions"}


@pytest.mark.parametrize(
    "text",
    [
        'assert rings(), "REQ-2"',
        'assertTrue("REQ-2 is broken", rings())',
        'TEST_ASSERT_MESSAGE(rings(), "REQ-2");',
        'assertEquals("a", b);//REQ-2',
        'record_property("requirement", "REQ-2")',
        'def test_a(b, c):\n    """\n    REQ-2\n    """',
        '@describe("""\nREQ-2\n""")',
        "// REQ-2\n// it('old title', () => {\nit('rings', () => {",
        "// REQ-2\n//[InlineData(1)]\n//[InlineData(2)]\n[InlineData(3)]",
        "# REQ-2\n# Scenario: the bell rings\n# Given a bell",
    ],
)
def test_a_tag_in_a_live_test_still_counts(text):
    assert relations(text, "tests/pump") == {"REQ-2": "verifies"}


def test_a_mentioned_id_need_not_exist():
    targets = files({"CHANGELOG.md": "- Dropped REQ-8", "a.py": "# TODO: @relation(REQ-9)"})
    assert find_declared_links(SOURCES, targets, DECLARED_SCHEMA.to_frame()).dangling.is_empty()


def test_a_mention_is_not_written_back():
    spec = "[DOCUMENT]\nTITLE: Pump\n\n[REQUIREMENT]\nUID: REQ-1\nSTATEMENT: Stop.\n"
    write_project({"spec.sdoc": spec, "src/a.py": "# TODO: REQ-1\n", "src/b.py": "# REQ-1\n"})
    summary = export("strictdoc", "out.sdoc", [], sources="spec.sdoc", targets="src")
    assert (summary.added, sum(summary.left_out.values())) == (1, 1)
