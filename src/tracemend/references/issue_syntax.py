"""The forms in which a message cites an issue."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

# MERGED:
# What the words before a reference say that the commit does to the issue.

CLOSING_WORD = (
    r"(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)"
)
_REVERTING_WORD = r"revert(?:s|ed|ing)?"
_MENTIONING_WORD = (
    r"(?:see(?:.also)?|refs?\.?|references?|relate[sd](?:.to)?|re|cf\.?|after|since|like|unlike"
    r"|(?:caused|broken|introduced|added) (?:by|in)|regression (?:from|in)"
    rf"|(?:not?|\w+n't) {CLOSING_WORD})"
)


def _ends_with_words(words: str) -> re.Pattern[str]:
    """Matches text that ends in `words`, or in "`words`: issue"."""
    return re.compile(rf"\b{words}[-:*\s\[(]*+(?:(?:issue|bug|ticket)s?[:\s]*)?$", re.IGNORECASE)


# The first that matches counts: "does not fix" and "reverts the fix" also end in a closing word.
_VERBS = {
    "reverts": _ends_with_words(rf"{_REVERTING_WORD}(?: the)?(?: {CLOSING_WORD}(?: for)?)?"),
    "mentions": _ends_with_words(_MENTIONING_WORD),
    "fixes": _ends_with_words(rf"{CLOSING_WORD}(?: for)?"),
}
_REVERT = re.compile(rf'(?:\W*+[\w-]+-\d+\W+)?{_REVERTING_WORD}\b(?! "revert)', re.IGNORECASE)
_MERGED_REVERT = re.compile(r"Merge \w+ (?:request #\d+ from [\w-]+/|')revert-")
_OPENS_REVERTED_SUBJECT = re.compile(rf'\b{_REVERTING_WORD}:? "', re.IGNORECASE)
_RECEIVING_BRANCH = re.compile(r"Merge .* into \S*")
_OPENS_LINE = re.compile(r"\W*+(?:[\w-]+:\s*)?")  # a bullet, or the name of a trailer
_LIST_SEPARATOR = re.compile(r"(?:[ \t/\[\]]|[,&]\n?|\n?and\s|issues? )*+(?:https?://\S*)?", re.I)
_UNFINISHED_URL = re.compile(r"https?://\S*$")

_LOOKBACK_CHARS = 200  # characters


class _Message:
    """A subject and a body, with an empty line between them.

    Where the ticket `is_named` elsewhere, one that starts a line of the body is just another.
    """

    def __init__(self, text: str, *, is_named: bool = False) -> None:
        self.text, self._is_named = text, is_named
        self.subject = text.partition("\n")[0]
        self._is_revert = bool(_REVERT.match(text) or _MERGED_REVERT.match(text))
        self._quotes_subject = '"' in self.subject

    def classify_reference(self, start: int, *, names_ticket: bool) -> str:
        """Of the reference at `start`: fixes, mentions or reverts.

        A form that `names_ticket`, such as SHOP-31 or Bug 12, needs no verb to be a fix where
        authors say what they worked on: in the subject, or at the start of a line.
        """
        before = _UNFINISHED_URL.sub("", self.text[max(0, start - _LOOKBACK_CHARS) : start])
        paragraph, line = before.rpartition("\n\n")[2], before.rpartition("\n")[2]
        in_subject = start < len(self.subject)

        if _OPENS_REVERTED_SUBJECT.search(line) and line.count('"') % 2:
            return "reverts"
        if self._is_revert and in_subject and not self._quotes_subject:
            return "reverts"
        for relation, verb in _VERBS.items():
            if verb.search(paragraph):
                return relation
        if self._is_revert and (names_ticket or not in_subject):
            return "reverts"
        if _RECEIVING_BRANCH.fullmatch(line):  # what is merged in is other people's work
            return "mentions"
        if names_ticket and (in_subject or (not self._is_named and _OPENS_LINE.fullmatch(line))):
            return "fixes"
        return "mentions"

    def continues_list(self, previous_end: int, start: int) -> bool:
        """Whether only a comma or the like stands between two references."""
        return bool(_LIST_SEPARATOR.fullmatch(self.text, previous_end, start))


# MERGED:
# Take out of a message what it only quotes, since a reference there is somebody else's.

_BUMP = re.compile(
    r"\b(?:bump|update|upgrade)[sd]?\b.*\b(?:(?:from|to) v?\d|group|dependenc)", re.IGNORECASE
)
_UPSTREAM_NOTES = re.compile(
    r"""
    ^[^\w\n]*+ (?:(?:from|the|their|its)\ ){0,2}
    (?: bumps\ \S | sourced\ from | release\ notes | change\ ?log | what's\ (?:changed|new)
      | upstream\b
      | (?:changes|notes)\b (?:.{0,60}:|\W*$)  # as a heading, not as the start of a sentence
    )
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
# No search for an end passes the next opening, so that unclosed ones take linear time.
_QUOTED = re.compile(
    r"""
      ```.*?``` | `[^`\n]*`
    | <!-- (?:(?!<!--).)*? -->
    | <(?P<tag>details|blockquote)> (?:(?!<(?P=tag)>).)*? </(?P=tag)>
    | ^>[^\n]*
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_HTML_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_BLOCK = re.compile(
    r"```.*?```|\{(code|noformat|quote)\b[^{}\n]*\}.*?(?:\{\1\}|\Z)|^(?:>|bq\. )[^\n]*",
    re.DOTALL | re.MULTILINE,
)
_MARKDOWN_LINK = re.compile(r"\[(?P<label>[^\[\]\n]*)\]\((?P<address>https?://[^\s()]+)\)")
_HTML_LINK = re.compile(r'<a href="(?P<address>[^"<]+)"[^<>]*>(?P<label>[^<]*)</a>')
_WORD_WITH_NUMBER = re.compile(r"(?<!\S)\S*#\d+")


def _strip_upstream_notes(subject: str, body: str) -> str:
    """A dependency bump's body, up to where it starts on the dependency's own notes."""
    notes = _BUMP.search(subject[:200]) and _UPSTREAM_NOTES.search(body)
    return body[: notes.start()] if notes else body


def strip_markup(text: str) -> str:
    """The same lines without code and quotes. A link's address speaks for it, not its label."""
    text = _QUOTED.sub(lambda quote: " … " + "\n" * quote[0].count("\n"), text)
    return _HTML_LINK.sub(_replace_link, _MARKDOWN_LINK.sub(_replace_link, text))


def strip_html_comments(text: str) -> str:
    """A request's template gives its examples in comments."""
    return _HTML_COMMENT.sub(" … ", text)


def strip_quoted_blocks(text: str) -> str:
    """Without logs and quoted text, in Markdown or in Jira's markup."""
    return _BLOCK.sub("\n\n", text)


def _replace_link(link: re.Match[str]) -> str:
    return f"{_WORD_WITH_NUMBER.sub('', link['label'])} {link['address']}"


# MERGED:
# The forms in which a message cites an issue.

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
class IssueReference:
    issue: str  # a key in capitals, a number, or `!` and the number of a merge request
    relation: str  # fixes, mentions or reverts
    in_subject: bool
    project: str | None = None  # the `owner/repo` written with a number
    is_pull_request: bool = False  # the message itself calls it a pull request
    is_board_item: bool = False  # a form of Bugzilla or Azure Boards, whose numbers are their own
    is_landing: bool = False  # it stands where a merge or a squash names its pull request
    is_board_url: bool = field(
        default=False, compare=False
    )  # a board's URL, which names no project
    start: int = field(default=0, compare=False)

    @property
    def is_number(self) -> bool:
        return self.issue.removeprefix("!").isdecimal()


def key_prefixes(ids: Iterable[str]) -> list[str]:
    """The projects among ids such as SHOP-31. SHOP2 comes before SHOP, which would match it."""
    return sorted({key[1].upper() for key in map(_KEY.fullmatch, ids) if key}, reverse=True)


class ReferenceParser:
    """The references that can point into one tracker, given the ids of its issues."""

    def __init__(self, ids: Collection[str]) -> None:
        self._has_numeric_ids = any(identifier.removeprefix("!").isdecimal() for identifier in ids)
        # Not the tail of a longer key, such as MY_SHOP-31, and not a version, such as shop-3.1.
        self._key = re.compile(
            rf"(?<![A-Za-z0-9])(?<![A-Z0-9]_)(?i:{'|'.join(key_prefixes(ids)) or '(?!)'})-\d+"
            r"(?![A-Za-z0-9]|\.\d)"
        )

    def parse(self, subject: str, body: str, *, is_named: bool = False) -> Iterator[IssueReference]:
        body = body.replace("\r\n", "\n")
        text = f"{subject}\n\n{_strip_upstream_notes(subject, body)}".replace("\xa0", " ")
        yield from self._find_keys(_Message(text, is_named=is_named))
        if self._has_numeric_ids:
            # A key means one thing wherever it stands, but a quoted number could be anyone's.
            yield from _find_numbers(_Message(strip_markup(text)))

    def _find_keys(self, wording: _Message) -> Iterator[IssueReference]:
        for match, relation in _with_relations(wording, self._key.finditer(wording.text)):
            yield IssueReference(match[0].upper(), relation, match.start() < len(wording.subject))


def find_number_references(text: str) -> Iterator[IssueReference]:
    """The numbers in a text that is no message, and whose markup has been dealt with."""
    return _find_numbers(_Message(text))


def _find_numbers(wording: _Message) -> Iterator[IssueReference]:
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
        yield IssueReference(
            "!" * bool(of_gitlab) + match["number"],
            relation,
            in_subject,
            project=project and project.lower(),
            is_pull_request=bool(match["request"] or of_gitlab or match["page"] == "pull"),
            is_board_item=bool(match["board"] or match["azure"]),
            is_landing=bool((in_subject and is_bracketed) or is_merged or is_seen),
            is_board_url=bool(match["board"]),
            start=match.start(),
        )


def _with_relations(
    wording: _Message, matches: Iterable[re.Match[str]]
) -> Iterator[tuple[re.Match[str], str]]:
    """In a list such as `closes #1, #2 and #3`, all have the relation of the first."""
    relation, previous = "mentions", None
    for match in matches:
        if not (previous and wording.continues_list(previous.end(), match.start())):
            form = match.groupdict()
            is_key = not form
            relation = wording.classify_reference(
                match.start("sign") if form.get("verb") else match.start(),
                names_ticket=is_key or bool(form["ticket"] or form["azure"]),
            )
        previous = match
        yield match, relation
