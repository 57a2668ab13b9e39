"""Recognise the id that labels a paragraph, a list item or a table cell."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tracemend.readers.documents.outline import TO_ASCII_PUNCTUATION, without_separators

# Starting with plain words, and not with a word boundary, lets the search skip ahead.
NORMATIVE = re.compile(
    r"(?:[Ss]hall|SHALL|[Mm]ust|MUST|muss|müssen|doit|doivent|dev(?:e|em|erá)|deb(?:e|en|erá)"
    r"|долж(?:ен|на|но|ны))(?<![Mm]arshall)\b|必须|必須|系统应|系統應"
)
SHALL = re.compile(
    r"(?:shall|Shall|SHALL)(?<![\w\"'“`\u2018*].....)\b(?![\"'”`\u2019-]| statement)"
)

_LABEL = re.compile(
    r"""
    [^A-Za-z0-9\[("'“„«`<$/\u00c0-\u1fff\u3040-\ud7ff]{0,8}  # a typed bullet or an emoji
    (?:\[[ xX]\]\ )?
    (?:\(?(?:\d[\d.]{0,20}\)?|[A-Z](?:\.\d{1,3}){1,6}\.?|(?:[A-Za-z]|[ivx]{2,4})[.)]|o)\s+)?
    (?P<field>(?i:(?:(?:non-?)?functional\ )?(?:requirement|req\.?|use\ case|user\ story|test\ case)
        (?:\ (?:id|identifier|no\.?|number))?|u?id|identifier)(?:\ ?[:\#]\s*|\s+))?
    (?P<open>[\[(【]{1,2})?
    (?=[\w.-]{1,80}?(?:\d|-[A-Z]))
    (?P<id>(?>[A-Za-z][A-Za-z0-9]{0,30}(?:[-_.][A-Za-z0-9]{1,30}){0,9}))
    (?(open)(?:[\])】]{1,2}|(?=[ :])))
    (?![A-Za-z0-9_])
    """,
    re.VERBOSE,
)
_ID_SHAPE = re.compile(r"[A-Z].*\d.*|[A-Z]{2,}(?:-[A-Z_]{2,})+|[a-z]{2,}[-_]\d+")
_MARK = re.compile(r"[ ]*(?:[:\uff1a\t|\u2014]|-+\s|$)|\u3000|[ ]{2}")
_CONTINUATION = re.compile(
    r"\s*(?:[,;/&~→↔\uff5e、)'\u2019…]|\.\.|-+>"
    r"|(?:and|or|to|through|is|are|was|were|has|have|also)\s(?!shall))"
)
_SENTENCE_START = re.compile(r"(?:the|an?|each|every|all|when|if|while|it|users?|system)\b")
# A line that ends like this goes on in the next one.
_OPEN_END = re.compile(
    r"(?i)(?:[,(/&→]|\b(?:in|of|by|see|and|or|to|with|per|as|from|under|than|for|on|also|the"
    r"|satisfies|implements|covers|refines|verifies):?)$"
)
_PAGE_NUMBER = re.compile(r"(?:\.{4}|(?:\. ){3}|…|\t)[ .]*\d{1,4}$")
_SENTENCE_ENDS = tuple(".!?:;。")
# An id after its statement, as in `It shall stop. [REQ-1]`, or after a title: `Stop (REQ-1): It…`.
_LATE_ID = r"(?P<id>[A-Z][\w.-]{0,60}\d[a-z]?)"
_TRAILING_LABEL = re.compile(
    rf"\s[\[(]{_LATE_ID}[\])](?:\.(?!\S)|$|(?=\s+[A-Z]))", re.ASCII | re.MULTILINE
)
_TITLED_LABEL = re.compile(
    rf"(?P<title>[^\n.:]{{1,80}}?)(?: [\[(]|: | [-\u2013\u2014] )"
    rf"{_LATE_ID}(?:[\])]?:|\])\s+(?=[A-Z])"
)
# Open points, cited documents, figures and standards are numbered as requirements are.
_OTHER_NAME = re.compile(
    r"(?:TB[CDR]|TODO|(?i:ref|fig|tab|note))[-_.]?\d.*|(?:DO|EN|DIN|ARINC|FIPS)-\d{3}.*"
    r"|MIL-.*|RS-(?:232|422|485)\w?"
)
_TRACE_TAG = re.compile(
    r"(?i)(?:@|\[\w+ ?->|(?:implement|verifie|cover|satisfie|refine|trace|parent)s?[: ]).*\d.*"
)


class Label(NamedTuple):
    """An id at the start of a text. Whether it defines a requirement is not yet known."""

    id: str
    rest: str  # the text after it
    is_marked: bool  # set off by a colon, a dash or brackets, or alone on its line
    field: str  # what stands before it, such as `Requirement ID:`

    @property
    def continues_in_lower_case(self) -> bool:
        """Whether it reads like the subject of a sentence, as in `REQ-1 needs review`."""
        starts_statement = _SENTENCE_START.match(self.rest) and NORMATIVE.search(self.rest)
        return not self.is_marked and self.rest[:1].islower() and not starts_statement


def read_label(text: str) -> Label | None:
    """Return the label that starts a text, unless it starts a list of ids or an index entry."""
    line = text[:300].partition("\n")[0]
    line = line if line.isascii() else line.translate(TO_ASCII_PUNCTUATION)
    if not (found := _LABEL.match(line)) or not _ID_SHAPE.fullmatch(identifier := found["id"]):
        return None
    after = line[found.end() :]
    is_index_entry = _PAGE_NUMBER.search(after[-20:]) and len(after.split()) > 1
    is_range = after.lstrip(" -").startswith(identifier.rstrip("0123456789"))
    is_range &= identifier[-1].isdecimal() and len(identifier) > 3
    if _CONTINUATION.match(after) or ((is_index_entry or is_range) and not SHALL.search(after)):
        return None
    rest = text[found.end() :]
    if found["open"] and not found[0].endswith((")", "]", "】")):  # `[REQ-1 Login] The…`
        rest = re.sub(r"[\])】]", "", rest, count=1)
    return Label(
        id=identifier,
        rest=without_separators(rest.removeprefix("\n:")),
        is_marked=bool(found["open"] or _MARK.match(after)),
        field=found["field"] or "",
    )


def split_at_labels(text: str) -> Iterator[tuple[int, str]]:
    """Split a paragraph before each line that starts with a label, and is no wrapped sentence.

    Each part comes with the number of lines above it.
    """
    lines, start = text.split("\n"), 0
    is_labelled = len(lines) > 1 and bool(read_label(lines[0]))
    for at in range(1, len(lines)):
        if not (label := read_label(lines[at].strip())):
            continue
        above = lines[at - 1].rstrip()
        is_last_word = not label.rest and at == len(lines) - 1 and not label.field
        is_new = label.is_marked or above.endswith(_SENTENCE_ENDS) or is_labelled
        # `It shall log in` can also be a whole statement, above the next one.
        is_next = is_labelled and label.is_marked and NORMATIVE.search(label.rest)
        if is_next or (is_new and not is_last_word and not _OPEN_END.search(above[-12:])):
            yield start, "\n".join(lines[start:at]).strip()
            start = at
    yield start, "\n".join(lines[start:]).strip()


def split_at_late_labels(text: str) -> Iterator[tuple[int, str, Label | None]]:
    """Split a paragraph into statements whose ids follow them, or follow their titles.

    Each part comes with the number of lines above it, and with its label.
    """
    if found := _TITLED_LABEL.match(text):
        yield 0, text, Label(found["id"], f"{found['title']}: {text[found.end() :]}", True, "")
        return
    start = above = 0
    for found in _TRAILING_LABEL.finditer(text):
        statement = text[start : found.start()]
        statement += "." * (found[0].endswith(".") and not statement.endswith("."))
        above_text = above + statement.startswith("\n")
        yield above_text, statement.strip(), Label(found["id"], statement.strip(), True, "")
        above, start = above + text.count("\n", start, found.end()), found.end()
    if text[start:].strip():
        yield above, text[start:].strip(), None


def find_late_ids(text: str) -> list[str]:
    return [label.id for _, _, label in split_at_late_labels(text) if label]


def with_anchor(text: str, anchor: str) -> str:
    """Put an anchor that is an id, as `[[REQ-1]]` is, before a text that has none."""
    is_id = anchor not in text and read_label(anchor) and not read_label(text)
    return f"{anchor}: {text}" if is_id and (anchor[0].isupper() or SHALL.search(text)) else text


def has_labelled_statement(text: str) -> bool:
    """Whether a line of raw markup starts with an id, in a text that says "shall"."""
    return bool(SHALL.search(text)) and any(map(read_label, text.replace("*", "").split("\n")))


def is_other_name(identifier: str) -> bool:
    """Whether something that is shaped like an id names something else, as `RS-232` does."""
    return bool(_OTHER_NAME.fullmatch(identifier))


def id_prefix(identifier: str) -> str:
    """Return the letters that start an id: the `REQ` of `REQ-NAV-12`."""
    return re.split(r"[^A-Za-z]", identifier, maxsplit=1)[0]


def is_clause_of(identifier: str, outer: str) -> bool:
    """Whether an id is that of a requirement or of one of its clauses, as `REQ-1.2` is."""
    return identifier.startswith(outer) and not identifier[len(outer) :][:1].isdecimal()


def is_trace_tag(comment: str) -> bool:
    """Whether a comment declares a link, as `<!-- implements REQ-1 -->` does, and so must stay."""
    return len(comment) < 300 and bool(_TRACE_TAG.fullmatch(comment.strip()))
