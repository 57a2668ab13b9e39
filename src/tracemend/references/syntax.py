"""How a message cites an issue, and what it then says about it."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

CLOSING_WORD = (
    r"(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)"
)
_KEY = re.compile(r"([A-Za-z][A-Za-z0-9_]*)-\d+")

_NUMBER = re.compile(
    r"""
      https?://[^\s/]+/(?P<site>[^\s#?]+?)(?:/-)?/(?:issues|pull|work_items)/(?P<linked>\d+)\b
    | https?://\S+?/(?:show_bug\.cgi\?id=|_workitems/edit/)(?P<listed>\d+)\b
    | https?://[^\s<>)\]]+                      # a number in any other URL is not an issue
    | (?<![\w/.-])(?P<project>[\w.-]+(?:/[\w.-]+)+)\#(?P<foreign>\d+)\b
    | \b(?:colou?r|background|fill|stroke)\W{1,3}(?:to\ )?\#(?:\d{3}|\d{6})\b
    | (?P<request>\b(?:pull\ request|PR)\ ?)?
      (?:(?<![\w&#])\#|\b(?:AB|GH|bug|issue|ticket|fix(?:e[sd])?|closes)\#|\bGH-|(?P<named>\b(?:bug|issue):?\ ))
      (?P<plain>\d+)\b(?!\.\d)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_QUOTED = re.compile(
    r"```.*?```|`[^`\n]*`|<!--.*?-->|<details>.*</details>|<blockquote>.*</blockquote>|^>[^\n]*",
    re.DOTALL | re.MULTILINE,
)
# The text of a link says nothing: its address does.
_LINK = re.compile(r"\[([^\[\]\n]*)\]\((https?://[^\s)]+)\)|<a href=\"([^\"]+)\"[^>]*>([^<]*)</a>")
_BUMP = re.compile(
    r"\b(?:bump|update|upgrade)[sd]?\b.*\b(?:(?:from|to) v?\d|group|dependenc)", re.I
)
_UPSTREAM_NOTES = re.compile(
    r"\n\W*(?:bumps \S+|sourced from|(?:upstream )?(?:release notes|change ?log|changes|notes)\b"
    r"|what's (?:changed|new)|upstream\b).*",
    re.IGNORECASE | re.DOTALL,
)
_REVERT = re.compile(r"^(?:\W*[\w-]+-\d+\W+)?revert(?:s|ed|ing)?\b", re.IGNORECASE)
_AFTER_CLOSING_WORD = re.compile(
    rf"\b{CLOSING_WORD}(?: for)?[:\s\[(]*(?:(?:issue|bug|ticket)s?[:\s]*)?(?:https?://\S*)?$", re.I
)
_AFTER_MENTIONING_WORD = re.compile(
    r"\b(?:see(?:.also)?|refs?|references?|relate[sd](?:.to)?|re|cf|after|since|like|unlike"
    r"|(?:caused|broken|introduced|added) (?:by|in)|regression (?:from|in)|not? fix(?:es)?)\b"
    r"[.:\s\[(]*(?:issues? )?(?:https?://\S*)?$",
    re.IGNORECASE,
)
_NEXT_IN_LIST = re.compile(r"[\s,&/\[\]]*(?:and\s+)?(?:issues?\s+)?(?:https?://\S*)?", re.I)
_STARTS_LINE = re.compile(r"(?:^|\n)\W*(?:[\w-]+:\s*)?(?:https?://\S*)?$")


@dataclass(frozen=True)
class Reference:
    issue: str  # a key in capitals, or a number
    project: str | None  # the `owner/repo` written with a number
    relation: str  # fixes, mentions or reverts
    in_subject: bool
    to_request: bool = False  # the message itself calls it a pull request


def key_prefixes(ids: Iterable[str]) -> list[str]:
    """The projects among ids such as SHOP-31."""
    return sorted({key[1].upper() for key in map(_KEY.fullmatch, ids) if key})


class Syntax:
    """The references that can point into one tracker, given the ids of its issues."""

    def __init__(self, ids: Collection[str]) -> None:
        self._numbered = any(identifier.isdecimal() for identifier in ids)
        # Not the tail of a longer key, such as MY_SHOP-31, and not a version, such as shop-3.1.
        self._key = re.compile(
            rf"(?<![A-Za-z0-9])(?<![A-Z0-9]_)(?i:{'|'.join(key_prefixes(ids)) or '(?!)'})-\d+"
            r"(?![A-Za-z0-9]|\.\d)"
        )

    def references(self, subject: str, body: str) -> Iterator[Reference]:
        if _BUMP.search(subject[:200]):
            body = _UPSTREAM_NOTES.sub("", "\n" + body)
        text = f"{subject}\n{body}"
        keys = [(m, m[0].upper(), None, True) for m in self._key.finditer(text)]
        yield from _with_relations(text, keys)
        if self._numbered:
            text = _LINK.sub(_address_of_link, _QUOTED.sub(_blank, text))
            numbers = [
                (m, number, m["site"] or m["project"], bool(m["named"]) or m[0][:3] == "AB#")
                for m in _NUMBER.finditer(text)
                if (number := m["linked"] or m["listed"] or m["foreign"] or m["plain"])
            ]
            yield from _with_relations(text, numbers)


def _with_relations(
    text: str, found: list[tuple[re.Match[str], str, str | None, bool]]
) -> Iterator[Reference]:
    """A closing word makes a fix. So does a key or `Bug 12` where authors name their ticket."""
    subject_end = text.find("\n") % (len(text) + 1)
    reverts = bool(_REVERT.match(text))
    relation, previous_end = "mentions", None
    for match, issue, project, names_ticket in found:
        start = match.start()
        before, in_subject = text[max(0, start - 120) : start], start < subject_end
        if previous_end is not None and _NEXT_IN_LIST.fullmatch(text, previous_end, start):
            pass
        elif reverts and (in_subject or not _AFTER_CLOSING_WORD.search(before)):
            relation = "reverts"
        elif _AFTER_MENTIONING_WORD.search(before):
            relation = "mentions"
        elif (
            _AFTER_CLOSING_WORD.search(before + match[0].partition("#")[0] * ("#" in match[0]))
            or _AFTER_CLOSING_WORD.search(before)
            or (names_ticket and (in_subject or _STARTS_LINE.search(before)))
        ):
            relation = "fixes"
        else:
            relation = "mentions"
        previous_end = match.end()
        to_request = bool(match.groupdict().get("request"))
        yield Reference(issue, project and project.lower(), relation, in_subject, to_request)


def _blank(match: re.Match[str]) -> str:
    return " … " + "\n" * match[0].count("\n")


def _address_of_link(match: re.Match[str]) -> str:
    label, address = match[1] or match[4] or "", match[2] or match[3]
    return re.sub(r"\S*#\d+", "", label) + " " + address
