"""Tell the parts of a document that only list or show ids from those that define requirements."""

import re
from enum import Enum, auto

from tracemend.readers.documents.labels import NORMATIVE, read_label
from tracemend.readers.documents.structure import Block, Kind, Structure


class Context(Enum):
    """What the headings above a block, or the words that lead in to it, say about it."""

    BODY = auto()
    LISTING = auto()  # such as a table of contents or a bibliography
    REFERENCES = auto()  # the list after words such as `Depends on:`
    EXAMPLE = auto()
    WITHDRAWN = auto()  # under a heading that is struck out


_NUMBER = re.compile(r"\W*(?:(?i:appendix|annex|chapter|section) \w+|[\d.]+|[A-Z](?:\.\d*)+)?\W*")
_HEADINGS = {
    Context.EXAMPLE: r"(?:usage |an? )?(?:examples?)(?: requirements?|:.*| \d+.*)?"
    r"|(?:document|requirements?|id) (?:conventions?|notation|format|template)"
    r"|how to (?:write|read) .*",
    Context.LISTING: r"(?:table of )?contents|index|list of (?:figures|tables).*"
    r"|(?:\w+ ){0,2}(?:history|change ?log|change record|revisions|release notes)(?: table)?"
    r"|(?:record|summary|list) of changes|changes(?: since| in| from|$).*|document control"
    r"|(?:\w+ ){0,3}(?:references?|bibliography)|.*(?:referenced?|applicable|related) documents?"
    r"|.*\b(?:traceability|trace|coverage|verification|compliance|cross.reference)"
    r" (?:matrix|matrices|table|summary|map\w*).*|(?:\w+ ){0,2}traceability(?: to .*|\W*\(.*)?"
    r"|.*\b(?:glossary|abbreviations|acronyms)\b.*|definitions|.*to be determined.*"
    r"|open (?:issues|questions|points|items).*"
    r"|r[eé]f[eé]r[eê]n[cz]\w+|literatur\w*|bibliogra\w+|inhalt\w*|änderungs\w+|参考\w*|目[录錄次]",
}
_HEADING_PATTERNS = {key: re.compile(words, re.IGNORECASE) for key, words in _HEADINGS.items()}
_REFERENCE_WORDS = re.compile(
    r"(?i)(?:related|linked|parent|child|covered|affected|source|upstream)(?: [\w/-]+){0,2}s"
    r"|related(?: to)?|parents?|children|depend(?:s on|encies)|derived from|see(?: also)?|links"
    r"|trace[sd]?(?: to| from)?|(?:cover|satisfie|implement|refine|verifie)s"
    r"|(?:cover|satisfi|implement|refin|verifi|test)ed by|references?|traceability"
)
_EXAMPLE_WORDS = re.compile(r"(?i)(?:\bexamples?|e\.g\.|for instance|like (?:this|so))\W*:$")
# The first header of a table whose rows are something else.
_OTHER_HEADER = re.compile(
    r"(?i)(?:error|status|exit|fault|event|diagnostic)(?: code| id)?|standard|term|abbreviation"
    r"|version|revision|document(?: id| no\.?| number)?|pin|port|signal|register|model|part"
)
_OTHERS_REQUIREMENTS = re.compile(
    r"(?i)(?:related|linked|parent|child|upstream|source) requirements"
)
_SUMMARY_WORD = re.compile(
    r"(?i)summar|overview|acceptance|übersicht|zusammenfassung|r[eé]sum|要約|概要|摘要|一覧"
)
_MAX_HEADING_LENGTH = 80


def find_contexts(structure: Structure) -> list[Context]:
    """Return the context of each block."""
    contexts: list[Context] = []
    headings: list[tuple[int, Context]] = []  # the open ones, with their levels
    lead_in: tuple[Block, Context] | None = None
    table, is_other_table = 0, False
    for block in structure.blocks:
        if block.table != table:
            table = block.table
            is_other_table = any(map(_OTHER_HEADER.fullmatch, block.cells[:1]))
        if block.kind is Kind.HEADING:
            headings = [heading for heading in headings if heading[0] < block.level]
            own = _heading_context(block.text)
            if own is Context.BODY and headings and not read_label(block.text):
                own = headings[-1][1]
            headings.append((block.level, own))
        if lead_in and not _is_led_by(block, lead_in[0]):
            lead_in = None
        around = lead_in[1] if lead_in else headings[-1][1] if headings else Context.BODY
        contexts.append(Context.LISTING if is_other_table and around is Context.BODY else around)
        may_lead_in = not lead_in and block.kind in (Kind.PARAGRAPH, Kind.LIST_ITEM)
        if may_lead_in and (context := lead_in_context(block.text)):
            lead_in = block, context
    return contexts


def lead_in_context(text: str) -> Context | None:
    """Return what words such as `Depends on:` or `For example:` make of the list after them."""
    if _EXAMPLE_WORDS.search(text[-30:]):
        return Context.EXAMPLE
    if len(text) > _MAX_HEADING_LENGTH or NORMATIVE.search(text):
        return None
    if _REFERENCE_WORDS.fullmatch(text.strip(": ")):
        return Context.REFERENCES
    return Context.LISTING if text and _heading_context(text) is Context.LISTING else None


def is_summary_heading(text: str) -> bool:
    return bool(_SUMMARY_WORD.search(text))


def _heading_context(text: str) -> Context:
    if not text:
        return Context.WITHDRAWN
    words = _NUMBER.sub("", text, count=1).rstrip(":. ")
    if len(words) <= _MAX_HEADING_LENGTH and not read_label(words):
        for context, pattern in _HEADING_PATTERNS.items():
            if pattern.fullmatch(words):
                return context
        if _OTHERS_REQUIREMENTS.fullmatch(words):
            return Context.REFERENCES
        if _REFERENCE_WORDS.fullmatch(words):
            return Context.LISTING
    return Context.BODY


def _is_led_by(block: Block, lead_in: Block) -> bool:
    """Whether a block is in the list, quote or table that follows a lead-in."""
    is_in_table = block.kind is Kind.ROW and block.level == lead_in.level
    return block.kind is not Kind.HEADING and (block.level > lead_in.level or is_in_table)
