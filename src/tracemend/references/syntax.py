"""The forms in which a message cites an issue."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from tracemend.references.quotations import without_markup, without_upstream_notes
from tracemend.references.wording import CLOSING_WORD, Wording

_KEY = re.compile(r"([A-Za-z][A-Za-z0-9_]*)-\d+")

# Each form ends in a number. A match without one only keeps the search out of a look-alike.
_NUMBER = re.compile(
    rf"""
    (?: https?://[^\s/]+/ (?P<site>[^\s#?:]+?) (?:/-)?
        /(?P<page>issues|pull|work_items|merge_requests)/
      | https?://[^\s/]+/ [^\s#?:]*? (?P<board>show_bug\.cgi\?id=|_workitems/edit/)
      | (?<![\w/.-]) (?P<project>[\w.-]+(?:/[\w.-]+)+) (?:\#|(?P<their_merge>!))
      | (?<![^\s(\[,]) (?P<merge>!)
      | \b (?P<azure>AB) \#
      | \b (?P<request>pull\ request|PR) \ ?\#
      | \b (?P<ticket>bug|issue) :?[ ]
      | \b GH[-#]
      | (?: (?<![\w&\#]) | \b(?:bug|issue|ticket|(?P<verb>{CLOSING_WORD})) ) (?P<sign>\#)
    ) (?P<number>\d+) \b (?!\.\d)
    | https?://[^\s<>)\]]+
    | \b (?:colou?r|background|fill|stroke) [:=\ "']{{1,3}} (?:to\ )? \#(?:\d{{3}}|\d{{6}}) \b
    """,
    re.IGNORECASE | re.VERBOSE,
)
# No form spans lines, and it is quicker to find those that can hold one first.
_LINE_WITH_NUMBER = re.compile(r"(?m)^.*[-#!=/ ]\d.*")
_MERGES = re.compile(r"(?i)(?:auto |rollup )?merge[^:]*")  # after a colon comes the title


@dataclass(frozen=True)
class Reference:
    issue: str  # a key in capitals, a number, or `!` and the number of a merge request
    relation: str  # fixes, mentions or reverts
    in_subject: bool
    project: str | None = None  # the `owner/repo` written with a number
    to_request: bool = False  # the message itself calls it a pull request
    to_board: bool = False  # a form of Bugzilla or Azure Boards, whose numbers are their own
    lands: bool = False  # it stands where a merge or a squash names its pull request
    on_any_site: bool = field(default=False, compare=False)  # a board's URL, which names no project
    start: int = field(default=0, compare=False)

    @property
    def is_number(self) -> bool:
        return self.issue.removeprefix("!").isdecimal()


def key_prefixes(ids: Iterable[str]) -> list[str]:
    """The projects among ids such as SHOP-31. SHOP2 comes before SHOP, which would match it."""
    return sorted({key[1].upper() for key in map(_KEY.fullmatch, ids) if key}, reverse=True)


class Syntax:
    """The references that can point into one tracker, given the ids of its issues."""

    def __init__(self, ids: Collection[str]) -> None:
        self._numbered = any(identifier.removeprefix("!").isdecimal() for identifier in ids)
        # Not the tail of a longer key, such as MY_SHOP-31, and not a version, such as shop-3.1.
        self._key = re.compile(
            rf"(?<![A-Za-z0-9])(?<![A-Z0-9]_)(?i:{'|'.join(key_prefixes(ids)) or '(?!)'})-\d+"
            r"(?![A-Za-z0-9]|\.\d)"
        )

    def references(self, subject: str, body: str, *, is_named: bool = False) -> Iterator[Reference]:
        body = body.replace("\r\n", "\n")
        text = f"{subject}\n\n{without_upstream_notes(subject, body)}".replace("\xa0", " ")
        yield from self._keys(Wording(text, is_named=is_named))
        if self._numbered:
            # A key means one thing wherever it stands, but a quoted number could be anyone's.
            yield from _numbers(Wording(without_markup(text)))

    def _keys(self, wording: Wording) -> Iterator[Reference]:
        for match, relation in _with_relations(wording, self._key.finditer(wording.text)):
            yield Reference(match[0].upper(), relation, match.start() < len(wording.subject))


def numbers_in(text: str) -> Iterator[Reference]:
    """The numbers in a text that is no message, and whose markup has been dealt with."""
    return _numbers(Wording(text))


def _numbers(wording: Wording) -> Iterator[Reference]:
    matches = (
        match
        for line in _LINE_WITH_NUMBER.finditer(wording.text)
        for match in _NUMBER.finditer(wording.text, *line.span())
        if match["number"]
    )
    for match, relation in _with_relations(wording, matches):
        project = match["site"] or match["project"]
        in_subject = match.start() < len(wording.subject)
        is_bracketed = wording.text.startswith((")", "]"), match.end())
        is_merged = in_subject and _MERGES.fullmatch(wording.subject, 0, match.start())
        of_gitlab = match["merge"] or match["their_merge"] or match["page"] == "merge_requests"
        is_seen = of_gitlab and wording.text.endswith("\nSee merge request ", 0, match.start())
        yield Reference(
            "!" * bool(of_gitlab) + match["number"],
            relation,
            in_subject,
            project=project and project.lower(),
            to_request=bool(match["request"] or of_gitlab or match["page"] == "pull"),
            to_board=bool(match["board"] or match["azure"]),
            lands=bool((in_subject and is_bracketed) or is_merged or is_seen),
            on_any_site=bool(match["board"]),
            start=match.start(),
        )


def _with_relations(
    wording: Wording, matches: Iterable[re.Match[str]]
) -> Iterator[tuple[re.Match[str], str]]:
    """In a list such as `closes #1, #2 and #3`, all have the relation of the first."""
    relation, previous = "mentions", None
    for match in matches:
        if not (previous and wording.continues_list(previous.end(), match.start())):
            form = match.groupdict()
            is_key = not form
            relation = wording.relation(
                match.start("sign") if form.get("verb") else match.start(),
                names_ticket=is_key or bool(form["ticket"] or form["azure"]),
            )
        previous = match
        yield match, relation
