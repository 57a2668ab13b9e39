"""Parse the references to issues in a message, and classify each as a fix, mention or revert.

What is found in commits is cached, so a change to these rules needs a new `_RULES_VERSION`.
"""

import re
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

import polars as pl

_RULES_VERSION = 1

CLOSING_WORD = (
    r"(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)"
)
_REVERTING_WORD = r"revert(?:s|ed|ing)?"
_MENTIONING_WORD = (
    r"(?:see(?:.also)?|refs?\.?|references?|relate[sd](?:.to)?|re|cf\.?|after|since|like|unlike"
    r"|(?:caused|broken?|introduced|regressed|exposed|triggered)(?:[ -](?:by|in|with))?"
    r"|added (?:by|in)|causes|causing|introduces|reopens|due to"
    r"|(?:regression|fallout)[ -](?:from|in|of)"
    rf"|(?:not?|\w+n't) {CLOSING_WORD})"
)

_AFTER_VERB = r"[-:*\s\[(]*+(?:(?:issue|bug|ticket)s?[:\s]*)?$"  # as in "fixes: issue "
# The first that matches counts: "does not fix" and "reverts the fix" also end in a closing word.
_VERBS = {
    relation: re.compile(rf"\b{words}{_AFTER_VERB}", re.IGNORECASE)
    for relation, words in (
        ("reverts", rf"{_REVERTING_WORD}(?: the)?(?: {CLOSING_WORD}(?: for)?)?"),
        ("mentions", _MENTIONING_WORD),
        ("fixes", rf"{CLOSING_WORD}(?: for)?"),
    )
}
_REVERT = re.compile(rf'(?:\W*+[\w-]+-\d+\W+)?{_REVERTING_WORD}\b(?! "revert)', re.IGNORECASE)
_MERGED_REVERT = re.compile(r"Merge \w+ (?:request #\d+ from [\w-]+/|')revert-")
_OPENS_REVERTED_SUBJECT = re.compile(rf'\b{_REVERTING_WORD}:? "', re.IGNORECASE)
# The trailer `Fixes: 1a2b3c4 ("subject")` quotes the commit that caused the bug.
_OPENS_BLAMED_SUBJECT = re.compile(r'\b[0-9a-f]{7,64} \("(?:(?!"\)).)*$')
_RECEIVING_BRANCH = re.compile(r"Merge .* into \S*")
_OPENS_LINE = re.compile(r"\W*+(?:[\w-]+:\s*)?")  # a bullet, or the name of a trailer
_LIST_SEPARATOR = re.compile(r"(?:[ \t/\[\]]|[,&]\n?|\n?and\s|issues? )*+(?:https?://\S*)?", re.I)
_UNFINISHED_URL = re.compile(r"https?://\S*$")

_LOOKBACK_CHARS = 200

# References in quoted text are somebody else's, so the patterns below remove it.
_BUMP = re.compile(
    r"\b(?:bump|update|upgrade)[sd]?\b.*\b(?:(?:from|to) v?\d|group|dependenc)", re.IGNORECASE
)
_SQUASHED_SUBTREE = re.compile(r"Squashed '.*' (?:changes|content) from ")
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

_KEY = re.compile(r"([A-Za-z][A-Za-z0-9_]*)-\d+")
# Keys such as app-k3x9, app-k3x9.2 and my-app-12 are irregular.
IRREGULAR_KEY_END = r"-[A-Za-z0-9]+(?:\.\d+)*"
_ANY_KEY = re.compile(rf"([A-Za-z][A-Za-z0-9_]*(?:-[A-Za-z0-9]+)*){IRREGULAR_KEY_END}")
_MAX_IRREGULAR_PREFIXES = 100  # with more, the ids are free text or UUIDs

# Each form ends in a number. The alternatives without one skip other URLs and colours.
_NUMBER = re.compile(
    rf"""
    (?= [\w.\[#!-] ) (?: (?<![a-z0-9]) | (?=\[) )  # for speed: no form starts within a word
    (?: https?://[^\s/]+/ (?P<site>[^\s#?:]+?) (?:/-)?
        /(?P<page>issues|pull|work_items|merge_requests)/
      | https?://[^\s/]+/ [^\s#?:]*? (?P<board>show_bug\.cgi\?id=|_workitems/edit/)
      | (?<![\w/.-]) (?P<project>[\w.-]+(?:/[\w.-]+)+) (?:\#|(?P<their_merge>!))
      | (?<![\w/.&-]) (?![\w.-]*\b(?:bug|issue|ticket|AB|G[HL]|PR|{CLOSING_WORD})\#)
        (?P<sibling>[\w.-]*\w) (?:\#|(?P<sibling_merge>!))
      | (?<![^\s(\[,]) (?P<merge>!)
      | \[ (?P<gitlab_item>issue|work_item): (?:(?P<item_project>[\w./-]+)/)? (?=\d+\])
      | \b (?P<gitlab_key>GL-)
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
_LINE_WITH_NUMBER = re.compile(r"(?m)^.*[-#!=/: ]\d.*")
# A frame of a stack trace, as debuggers and sanitizers print it: `#3 0x4f5a in stop pump.c:12`.
_STACK_FRAME = re.compile(r"(?<=\n)[ \t]*#\d+\s.*(?:\b0x[0-9a-f]{4}|\w\.\w{1,4}:\d)")
_MERGES = re.compile(r"(?i)(?:auto |rollup )?merge[^:]*")  # after a colon comes the title


@dataclass(frozen=True)
class IssueReference:
    """A reference to an issue or a pull request, as it is written."""

    issue: str  # a key in capitals, a number, or `!` and the number of a merge request
    relation: str  # fixes, mentions or reverts
    in_subject: bool
    project: str | None = None  # the `owner/repo` written with a number, or GitLab's bare `repo`
    is_pull_request: bool = False  # the message itself calls it a pull request
    is_board_item: bool = False  # a form of Bugzilla or Azure Boards, whose numbers are their own
    is_landing: bool = False  # it is where a merge or a squash names its pull request
    has_squash_form: bool = False  # `(#7)` or `Merge #7`, with no word that makes it an issue
    has_gitlab_form: bool = False  # `GL-7` or `[issue:7]`
    is_board_url: bool = field(default=False, compare=False)  # such a URL names no project
    start: int = field(default=0, compare=False)

    @property
    def is_number(self) -> bool:
        return self.issue.removeprefix("!").isdecimal()


class ReferenceParser:
    """Finds the references that can point into a tracker, given the ids of its issues."""

    def __init__(self, ids: Collection[str]) -> None:
        self._has_numeric_ids = any(identifier.removeprefix("!").isdecimal() for identifier in ids)
        regular, irregular = key_prefixes(ids), irregular_key_prefixes(ids)
        self._has_keys = bool(regular or irregular)
        self._prefixes = regular, irregular
        keys = {key.upper() for key in ids if not _KEY.fullmatch(key)} if irregular else set()
        self._irregular_shapes = set(map(_shape_of_key, keys))
        self._keys_without_digit = {key for key in keys if not _ends_with_digits(key)}
        # Not the tail of a longer key, such as MY_SHOP-31, and not a version, such as shop-3.1.
        self._key = re.compile(
            rf"(?<![A-Za-z0-9])(?<![A-Z0-9]_)(?:{_any_of(irregular)}{IRREGULAR_KEY_END}"
            rf"|{_any_of(regular)}-\d+)(?![A-Za-z0-9]|\.\d)"
        )

    @property
    def cache_key(self) -> str:
        """All that its results depend on. Most new issues leave it as it is."""
        keys = sorted(self._irregular_shapes), sorted(self._keys_without_digit)
        return f"{_RULES_VERSION} {sys.version} {self._has_numeric_ids} {self._prefixes} {keys}"

    def may_cite(self, text: pl.Expr) -> pl.Expr:
        """Select the texts that are worth parsing. No other has a reference."""
        starts = [f"{prefix}-" for prefixes in self._prefixes for prefix in prefixes]
        patterns = pl.lit(starts, pl.List(pl.String))
        has_key = text.str.contains_any(patterns, ascii_case_insensitive=True)
        return has_key | text.str.contains(r"\d") if self._has_numeric_ids else has_key

    def parse(self, subject: str, body: str, *, is_named: bool = False) -> Iterator[IssueReference]:
        """Yield a message's references. `is_named` says that its ticket is named elsewhere."""
        body = body.replace("\r\n", "\n")
        text = f"{subject}\n\n{_strip_upstream_notes(subject, body)}".replace("\xa0", " ")
        if self._has_keys:
            yield from self._find_keys(_Message(text, is_named=is_named))
        if self._has_numeric_ids:
            # A key means one thing wherever it stands, but a quoted number could be anyone's.
            yield from _find_numbers(_Message(strip_markup(text)))

    def _find_keys(self, message: "_Message") -> Iterator[IssueReference]:
        keys = (match for match in self._key.finditer(message.text) if self._is_key(match[0]))
        for match, relation in _with_relations(message, keys):
            in_subject = match.start() < len(message.subject)
            yield IssueReference(issue=match[0].upper(), relation=relation, in_subject=in_subject)

    def _is_key(self, text: str) -> bool:
        """Tell a key from a word such as `app-server`. An unknown key must have a digit."""
        if _KEY.fullmatch(text) or text.upper() in self._keys_without_digit:
            return True
        return _ends_with_digits(text) and _shape_of_key(text) in self._irregular_shapes


def find_number_references(text: str) -> Iterator[IssueReference]:
    """Yield the references by number in a text whose markup is already stripped."""
    return _find_numbers(_Message(text))


def key_prefixes(ids: Iterable[str]) -> list[str]:
    """Return the project prefixes of keys such as SHOP-31, with SHOP2 before its prefix SHOP."""
    return sorted({key[1].upper() for key in map(_KEY.fullmatch, ids) if key}, reverse=True)


def irregular_key_prefixes(ids: Iterable[str]) -> list[str]:
    """Return the prefixes of keys such as app-k3x9 and my-app-12, with APP-UI before APP."""
    keys = (_ANY_KEY.fullmatch(key) for key in ids if not _KEY.fullmatch(key))
    prefixes = {key[1].upper() for key in keys if key}
    return sorted(prefixes, reverse=True) if len(prefixes) <= _MAX_IRREGULAR_PREFIXES else []


def strip_markup(text: str) -> str:
    """Remove code and quotes, keeping the lines. Of a link, the URL counts and not the label."""
    text = _QUOTED.sub(lambda quote: " … " + "\n" * quote[0].count("\n"), text)
    return _HTML_LINK.sub(_replace_link, _MARKDOWN_LINK.sub(_replace_link, text))


def strip_html_comments(text: str) -> str:
    """Remove HTML comments, in which pull request templates give example references."""
    return _HTML_COMMENT.sub(" … ", text)


def strip_quoted_blocks(text: str) -> str:
    """Remove logs and quoted text, in Markdown or in Jira's markup."""
    return _BLOCK.sub("\n\n", text)


class _Message:
    """A subject and a body, with an empty line between them.

    If the ticket `is_named` elsewhere, a key at the start of a body line is only a mention.
    """

    def __init__(self, text: str, *, is_named: bool = False) -> None:
        self.text, self._is_named = text, is_named
        self.subject = text.partition("\n")[0]
        self._is_revert = bool(_REVERT.match(text) or _MERGED_REVERT.match(text))
        self._quotes_subject = '"' in self.subject

    def classify_reference(self, start: int, *, names_ticket: bool) -> str:
        """Return the relation of the reference at `start`: fixes, mentions or reverts.

        A form that `names_ticket`, such as SHOP-31 or Bug 12, needs no verb to be a fix where
        authors say what they worked on: in the subject, or at the start of a line.
        """
        before = _UNFINISHED_URL.sub("", self.text[max(0, start - _LOOKBACK_CHARS) : start])
        paragraph, line = before.rpartition("\n\n")[2], before.rpartition("\n")[2]
        in_subject = start < len(self.subject)

        if _OPENS_REVERTED_SUBJECT.search(line) and line.count('"') % 2:
            return "reverts"
        if _OPENS_BLAMED_SUBJECT.search(line):
            return "mentions"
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


def _any_of(prefixes: Iterable[str]) -> str:
    return f"(?ai:{'|'.join(prefixes) or '(?!)'})"


def _ends_with_digits(key: str) -> bool:
    """Whether the part after the last hyphen has a digit."""
    return any(map(str.isdigit, key.rpartition("-")[2]))


def _shape_of_key(key: str) -> str:
    prefix, _, end = key.upper().rpartition("-")
    return f"{prefix}-{re.sub('[^.]', '?', end)}"


def _strip_upstream_notes(subject: str, body: str) -> str:
    """Cut the body of a dependency update where the dependency's own release notes start."""
    if _SQUASHED_SUBTREE.match(subject[:200]):  # `git subtree` lists the other project's commits
        return ""
    notes = _BUMP.search(subject[:200]) and _UPSTREAM_NOTES.search(body)
    return body[: notes.start()] if notes else body


def _replace_link(link: re.Match[str]) -> str:
    return f"{_WORD_WITH_NUMBER.sub('', link['label'])} {link['address']}"


def _find_numbers(message: _Message) -> Iterator[IssueReference]:
    matches = (
        match
        for line in _LINE_WITH_NUMBER.finditer(message.text)
        if not _STACK_FRAME.match(message.text, line.start())
        for match in _NUMBER.finditer(message.text, *line.span())
        if match["number"]
    )
    for match, relation in _with_relations(message, matches):
        project = match["site"] or match["project"] or match["sibling"] or match["item_project"]
        in_subject = match.start() < len(message.subject)
        is_bracketed = message.text.startswith((")", "]"), match.end()) and not match["gitlab_item"]
        is_merged = in_subject and _MERGES.fullmatch(message.subject, 0, match.start())
        is_alone_in_brackets = is_bracketed and message.text.endswith(("(", "["), 0, match.start())
        ends_line = message.text[match.end() + 1 : match.end() + 2] in ("", "\n")
        has_squash_form = (is_alone_in_brackets and (in_subject or ends_line)) or is_merged
        is_gitlab = match["page"] == "merge_requests" or any(
            match.group("merge", "their_merge", "sibling_merge")
        )
        is_in_gitlab_trailer = is_gitlab and message.text.endswith(
            "\nSee merge request ", 0, match.start()
        )
        yield IssueReference(
            issue=f"!{match['number']}" if is_gitlab else match["number"],
            relation=relation,
            in_subject=in_subject,
            project=project.lower() if project else None,
            is_pull_request=bool(match["request"] or is_gitlab or match["page"] == "pull"),
            is_board_item=bool(match["board"] or match["azure"]),
            is_landing=bool((in_subject and is_bracketed) or is_merged or is_in_gitlab_trailer),
            has_squash_form=bool(has_squash_form and relation != "fixes"),
            has_gitlab_form=bool(match["gitlab_item"] or match["gitlab_key"]),
            is_board_url=bool(match["board"]),
            start=match.start(),
        )


def _with_relations(
    message: _Message, matches: Iterable[re.Match[str]]
) -> Iterator[tuple[re.Match[str], str]]:
    """Pair matches with relations. In a list like `closes #1, #2 and #3`, all have the first's."""
    relation, previous = "mentions", None
    for match in matches:
        if not (previous and message.continues_list(previous.end(), match.start())):
            form = match.groupdict()
            is_key = not form
            relation = message.classify_reference(
                match.start("sign") if form.get("verb") else match.start(),
                names_ticket=is_key or bool(form["ticket"] or form["azure"]),
            )
        previous = match
        yield match, relation
