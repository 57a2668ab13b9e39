"""The headings of reStructuredText.

Docutils would follow includes and stop at Sphinx's directives, where only titles are wanted.
They start at the margin, and code is always indented, so a pattern finds them.
"""

import re
from itertools import pairwise

from tracemend.read.documents.outline import Heading, Outline

_RULE = re.compile(r"([!-/:-@\[-`{-~])\1+\s*")
_MARKUP = re.compile(r"(?::[\w:-]+:)?`+|\*+|\\")


def rest_outline(text: str) -> Outline:
    lines = text.split("\n")
    headings: list[Heading] = []
    levels: dict[tuple[str, bool], int] = {}  # a style's level is its order of appearance
    for at, (title, rule) in enumerate(pairwise(lines)):
        if not _RULE.fullmatch(rule) or not title.strip() or _RULE.fullmatch(title):
            continue
        previous_end = headings[-1].end if headings else 0
        is_overlined = at > previous_end and lines[at - 1].rstrip() == rule.rstrip()
        stands_alone = at == previous_end or not lines[at - 1].strip()
        # Docutils takes a rule that is too short from four characters on.
        is_long_enough = len(rule.rstrip()) >= min(len(title.strip()), 4)
        if is_long_enough and (is_overlined or (stands_alone and not title[0].isspace())):
            level = levels.setdefault((rule[0], is_overlined), len(levels) + 1)
            headings.append(
                Heading(level, _MARKUP.sub("", title).strip(), at - is_overlined, at + 2)
            )
    return Outline(lines, headings)
