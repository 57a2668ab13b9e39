import pytest

from tracemend.core.differences import Span, diff_words, trim_context
from tracemend.output.differences import format_difference


def changed(before, after):
    spans = diff_words(before, after)
    return [(kind, text.strip()) for kind, text in spans if kind != "same" and text.strip()]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("It shall stop.", "It shall not stop.", [("added", "not")]),
        ("within 2.5 s", "within 2.6 s", [("removed", "2.5"), ("added", "2.6")]),
        ("a <= b", "a < b", [("removed", "<="), ("added", "<")]),
        ("one two\nthree four", "one\ntwo three five", [("removed", "four"), ("added", "five")]),
        ("泵应停止", "泵不应停止", [("added", "不")]),
        ("if a:\n    b\n    c", "if a:\n    b\nc", [("removed", "c"), ("added", "c")]),
        ("Stop it now.", "Stop it.", [("removed", "now")]),
        ("Stop it.", "Stop it now.", [("added", "now")]),
        ("One\nTwo", "One", [("removed", "Two")]),
        (
            "go north of town",
            "go west of here",
            [("removed", "north of town"), ("added", "west of here")],
        ),
        ("", "New", [("added", "New")]),
    ],
)
def test_only_the_changed_words_are_marked(before, after, expected):
    assert changed(before, after) == expected
    spans = diff_words(before, after)
    assert "".join(text for kind, text in spans if kind != "removed").split() == after.split()
    assert "".join(text for kind, text in spans if kind != "added").split() == before.split()


def test_a_rewritten_passage_is_replaced_whole():
    before = "The pump shall stop as soon as the door of its housing is opened."
    after = "Each alarm goes to the nurse station, with a time and one reason."
    assert changed(before, after) == [("removed", before), ("added", after)]


def test_long_unchanged_stretches_keep_only_their_ends():
    lines = "".join(f"line {number}\n" for number in range(50))
    first, _, last = trim_context(
        [Span("same", lines), Span("added", "new\n"), Span("same", lines)]
    )
    assert first.text == "…\nline 48\nline 49\n"
    assert last.text == "line 0\nline 1\nline 2\n…"


def test_a_terminal_gets_the_changed_lines_and_words():
    spans = diff_words("Stop\nIt shall stop in 2 s.", "Stop\nIt shall not stop in 5 s.\nClass: C")
    assert list(format_difference(spans, ("before", "after"))) == [
        "before: It shall stop in 2 s.",
        "after:  It shall not stop in 5 s.",
        "        Class: C",
        'words:  added "not"; "2" → "5"; added "Class: C"',
    ]


def test_a_change_far_into_a_long_line_is_shown():
    start = "word " * 200
    before, after, _ = format_difference(diff_words(start + "on", start + "off"), ("a", "b"))
    assert before.endswith("word on")
    assert after.endswith("word off")
