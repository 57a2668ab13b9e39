"""Write Markdown for GitHub and GitLab, in which users' text stays text.

Both services look for mentions, references and emoji codes after they have rendered the Markdown,
so a backslash does not stop them. They pass over code, however. So every word that is not known to
be harmless is set as code, which also leaves it unchanged for whoever copies it.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from tracemend.core.errors import printable

# No markup is made of characters outside ASCII.
_LETTERS = r"[A-Za-z0-9\x80-\U0010ffff]+"
_PLAIN_WORD = re.compile(rf"{_LETTERS}(?:['/-]{_LETTERS})*|[0-9]+(?:[.,][0-9]+)+|[-+&=]|e\.g|i\.e")
# A commit's hash, a tracker's key such as GH-12 or SHOP-9, and the start of an address.
_REFERENCE = re.compile(r"[0-9a-f]{7}|[a-z]-?[0-9]|^www$", re.IGNORECASE)
_OPENING, _CLOSING = "(\"'", ")\"'.,;:!?"
# At the start of a line, these would begin a list or underline a heading.
_BLOCK_MARK = re.compile(r"^(?:[0-9]+(?=[.)])|(?=[-+=]))")
# Both services draw a swatch beside code that is exactly a colour, such as `#123`.
_COLOUR = re.compile(r"#[0-9a-f]{3,8}|(?:rgb|hsl)a?\(.*\)", re.IGNORECASE)


def escape(text: str) -> str:
    """Return one line of Markdown that shows the text as it is, with its spaces collapsed.

    Set it off from any markup around it by a space. In a table, pass it through `format_table`.

    Examples
    --------
    >>> escape("Thank @ann for the *fix* (#12)")
    'Thank `@ann` for the `*fix*` (`#12`)'
    """
    runs = groupby(_to_line(text).split(" "), _is_plain)
    parts = (" ".join(words) if plain else _format_run(" ".join(words)) for plain, words in runs)
    return _BLOCK_MARK.sub(r"\g<0>\\", " ".join(parts))


def format_code(text: str) -> str:
    """Return the whole text as inline code on one line, as suits an id or a path."""
    if not (line := _to_line(text)):
        return ""
    if _COLOUR.fullmatch(line):
        line += " "
    fence = _make_fence(line, least=1)
    padding = " " if "`" in line else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def format_code_block(lines: Iterable[str], language: str = "") -> list[str]:
    """Return the lines of a fenced block of code, which none of the given lines can close."""
    shown = list(map(printable, lines))
    fence = _make_fence("\n".join(shown), least=3)
    return [fence + language, *shown, fence]


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """Return the lines of a table whose cells are Markdown already, as from `escape`."""
    return [
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
        for row in (header, ["---"] * len(header), *rows)
    ]


def _to_line(text: str) -> str:
    return " ".join(printable(" ".join(text.split())).split())


def _is_plain(word: str) -> bool:
    bare = word.lstrip(_OPENING).rstrip(_CLOSING)
    return bool(_PLAIN_WORD.fullmatch(bare)) and not _REFERENCE.search(bare)


def _format_run(words: str) -> str:
    """Set words as code, but leave outside it the punctuation of the sentence around them."""
    end = words[-1] if re.search(r"[\w)][.,;:]$", words) else ""
    bare = words.removesuffix(end)
    if re.fullmatch(r"\([^() ]+\)", bare):
        return f"({format_code(bare[1:-1])}){end}"
    return format_code(bare) + end


def _make_fence(text: str, least: int) -> str:
    """Return a run of backticks that is longer than any in the text."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
