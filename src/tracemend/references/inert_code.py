"""Find the places in test code where an id is no tag: test data, and cases that are commented out.

This reads the text alone, so it also works inside a function and in a language that is not parsed.
The parser finds whole definitions that are commented out.
"""

import re
from functools import cached_property

_LINES_TO_A_CASE = 4  # how far above a case that is commented out its tag may stand

_COMMENT = re.compile(r"\s*(?:(?:#+~?(?![\[\w]*\])|//+|/\*+|\*|--)\s*)+")
_OPENS_CASE = re.compile(
    r"""
      (?: [xf]?(?:it|test|describe|specify)(?:\.\w+)* | \w+\.Run | SECTION | SUBCASE | GIVEN | WHEN
        | THEN | with\ self\.subTest ) \ ?\( \s* (?: ["'`] | \w+(?:\.\w+)*[,=].*[{:]$ )
    | (?:it|test|specify|scenario)\ ["'].*\ do$ | @[\w-]+.*\nScenario\b
    | (?:async\ )?def\ test\w+(?:\(|$) | (?:\w+\ ){1,2}function\ test\w*\(
    | @(?:Parameterized)?Test(?:$|\(|\ @|.*\()
    """,
    re.VERBOSE | re.MULTILINE,
)
# A row in a table of cases, the title after Jest's table, or Robot's tags.
_CASE_ROW = re.compile(
    r"""[{(\[](?:name: )?["'].*,$|pytest\.param\(|\[(?:InlineData|TestCase)\(|`\(["']|\[Tags\]"""
)

_ASSERTION = re.compile(r"(?:\b|_)(?:[Aa]ssert|ASSERT|expect\(|EXPECT_|CHECK(?:\b|_)|REQUIRE\()")
_MESSAGE = re.compile(r"""(?i)^\s*assert .*, ["']$|message|msg\b""")
_QUOTE_BEFORE = re.compile(r"""["'][^\s"']*$""")
_QUOTE_AFTER = re.compile(r"""[^\s"']*["']""")

# A comment or a string on one line may hold quotes that open no long string.
_LONG_STRING = re.compile(
    r"""(?P<quotes>"{3}|'{3})(?s:.*?)(?P=quotes)|(?:#|//).*|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
)
_STARTS_VALUE = re.compile(r"(?:[=(,\[]|\breturn)\s*[rRbBfF]{0,2}$")
_QUOTED_TEST = re.compile(r"(?m)^[ \t]*(?:async )?def test\w*\(")
_STARTS_DOCSTRING = re.compile(r"(?:\A|:)(?:\s|#.*+)*+[rRuU]?\Z")
_NEARBY_CHARS = 200


class InertCode:
    """Judges the ids in one file of code."""

    def __init__(self, text: str, lines: list[str]) -> None:
        self._text, self._lines = text, lines

    def is_commented_out(self, at: int) -> bool:
        """Whether a line opens a case that is commented out, or is a comment just above one."""
        comments = []
        for line in self._lines[at : at + _LINES_TO_A_CASE + 1]:
            if not (sign := _COMMENT.match(line[:_NEARBY_CHARS])):
                break
            comments.append(line[sign.end() : _NEARBY_CHARS].rstrip())
        if comments and _CASE_ROW.match(comments[0]):
            return True
        # A last line that opens a case is only the earlier title of the live one below it.
        starts = range(max(len(comments) - 1, 1))
        return any(_OPENS_CASE.match("\n".join(comments[start:])) for start in starts)

    def is_test_data(self, at: int, before: str, after: str) -> bool:
        """Whether an id is in a long string that is a value, or in a word that a test compares."""
        return at in self._data_lines or bool(
            _QUOTE_BEFORE.search(before)
            and _QUOTE_AFTER.match(after)
            and _ASSERTION.search(before)
            and not (_COMMENT.match(before) or _MESSAGE.search(before))
        )

    @cached_property
    def _data_lines(self) -> set[int]:
        """The lines within long strings that are values, or that switch tests off."""
        text = self._text
        found: set[int] = set()
        line = counted_to = 0
        for string in _LONG_STRING.finditer(text):
            if not string["quotes"]:
                continue
            line += text.count("\n", counted_to, string.start())
            counted_to = string.start()
            before = text[max(0, counted_to - _NEARBY_CHARS) : counted_to]
            is_annotation = self._lines[line].lstrip().startswith(("@", "["))
            is_value = _STARTS_VALUE.search(before) and not is_annotation
            if is_value or (
                _QUOTED_TEST.search(string[0]) and not _STARTS_DOCSTRING.search(before)
            ):
                found.update(range(line + 1, line + string[0].count("\n")))
        return found
