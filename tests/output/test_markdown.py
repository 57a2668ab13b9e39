"""Users' text stays text in Markdown, as GitHub's own renderer shows it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.gfm import find_live_text, list_tags, render
from tracemend.core.errors import printable
from tracemend.output.markdown import escape, format_code, format_code_block, format_table

PIECES = [
    *"`*_~|\\<>[](){}#@!&%$^:;.,'\"/=+- \n\t\r",
    *["@ann", "#12", "GH-12", "!12", "&3", "~bug", "%1", "$4", "a/b#1", "deadbeef", "1234567"],
    *["http://a.example", "www", "www.a.example", "a@b.example", ":tada:", ":+1:", "/close"],
    *["<b>", "</details>", "<!--", "&amp;", "&#64;", "[a](b)", "![a](b)", "[^1]", "[ ]", "[x]"],
    *["```", "~~~", "---", "===", "1.", "2)", "    ", "\\|", "word", "Größe", "修复", "\u202e"],
    *[" "] * 20,
]
texts = st.lists(st.sampled_from(PIECES), max_size=10).map("".join) | st.text(max_size=8)
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def as_shown(text):
    return printable(" ".join(text.split())).split()


@seeded
@given(texts, st.sampled_from([escape, format_code]))
def test_text_is_shown_as_it_is_in_every_place(text, write):
    line = write(text)
    places = {
        f"{line}\n": {"p"},
        f"Before\n{line}\n": {"p"},
        f"- {line}\n": {"ul", "li"},
        f"## {line}\n": {"h2"},
    }
    for markdown, tags in places.items():
        page = render(markdown)
        before = ["Before"] if markdown.startswith("Before\n") else []
        assert list_tags(page) <= tags | {"code"}
        assert page.text_content().split() == before + as_shown(text)
        assert find_live_text(page) == []


@seeded
@given(st.lists(texts, min_size=2, max_size=2))
def test_nothing_breaks_a_table(cells):
    page = render("\n".join(format_table(["a", "b", "c"], [[*map(escape, cells), "end"]])))
    shown = [cell.text_content().split() for cell in page.iter("td")]
    assert shown == [*map(as_shown, cells), ["end"]]
    assert list_tags(page) <= {"table", "thead", "tbody", "tr", "th", "td", "code"}
    assert find_live_text(page) == []


@seeded
@given(st.lists(texts, max_size=3))
def test_nothing_closes_a_block_of_code(lines):
    page = render("\n".join([*format_code_block(lines, "diff"), "after"]))
    assert [each.tag for each in page] == ["pre", "p"]
    assert page[1].text == "after"


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("Don't round 1.5 up - it's wrong (again).", "Don't round 1.5 up - it's wrong (again)."),
        ("SHOP-9: thank @ann, see GH-12 (#12)", "`SHOP-9`: thank `@ann`, see `GH-12 (#12)`"),
        ("Fix the total (#12)", "Fix the total (`#12`)"),
        ("1. Größe", "1\\. Größe"),
        ("#123", "`#123 `"),  # Without the space, GitLab would take it for a colour.
    ],
)
def test_ordinary_words_stay_ordinary(text, markdown):
    assert escape(text) == markdown
