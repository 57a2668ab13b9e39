"""What the words before a reference say that the commit does to the issue."""

import re

CLOSING_WORD = (
    r"(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)"
)
_REVERTING_WORD = r"revert(?:s|ed|ing)?"
_MENTIONING_WORD = (
    r"(?:see(?:.also)?|refs?\.?|references?|relate[sd](?:.to)?|re|cf\.?|after|since|like|unlike"
    r"|(?:caused|broken|introduced|added) (?:by|in)|regression (?:from|in)"
    rf"|(?:not?|\w+n't) {CLOSING_WORD})"
)


def _leading_up(words: str) -> re.Pattern[str]:
    """Matches text that ends in `words`, or in "`words`: issue"."""
    return re.compile(rf"\b{words}[-:*\s\[(]*+(?:(?:issue|bug|ticket)s?[:\s]*)?$", re.IGNORECASE)


# The first that matches counts: "does not fix" and "reverts the fix" also end in a closing word.
_VERBS = {
    "reverts": _leading_up(rf"{_REVERTING_WORD}(?: the)?(?: {CLOSING_WORD}(?: for)?)?"),
    "mentions": _leading_up(_MENTIONING_WORD),
    "fixes": _leading_up(rf"{CLOSING_WORD}(?: for)?"),
}
_REVERT = re.compile(rf'(?:\W*+[\w-]+-\d+\W+)?{_REVERTING_WORD}\b(?! "revert)', re.IGNORECASE)
_MERGED_REVERT = re.compile(r"Merge \w+ (?:request #\d+ from [\w-]+/|')revert-")
_OPENS_REVERTED_SUBJECT = re.compile(rf'\b{_REVERTING_WORD}:? "', re.IGNORECASE)
_RECEIVING_BRANCH = re.compile(r"Merge .* into \S*")
_OPENS_LINE = re.compile(r"\W*+(?:[\w-]+:\s*)?")  # a bullet, or the name of a trailer
_LIST_SEPARATOR = re.compile(r"(?:[ \t/\[\]]|[,&]\n?|\n?and\s|issues? )*+(?:https?://\S*)?", re.I)
_UNFINISHED_URL = re.compile(r"https?://\S*$")

_WORDS_IN_VIEW = 200  # characters


class Wording:
    """A subject and a body, with an empty line between them.

    Where the ticket `is_named` elsewhere, one that starts a line of the body is just another.
    """

    def __init__(self, text: str, *, is_named: bool = False) -> None:
        self.text, self._is_named = text, is_named
        self.subject = text.partition("\n")[0]
        self._is_revert = bool(_REVERT.match(text) or _MERGED_REVERT.match(text))
        self._quotes_subject = '"' in self.subject

    def relation(self, start: int, *, names_ticket: bool) -> str:
        """Of the reference at `start`: fixes, mentions or reverts.

        A form that `names_ticket`, such as SHOP-31 or Bug 12, needs no verb to be a fix where
        authors say what they worked on: in the subject, or at the start of a line.
        """
        before = _UNFINISHED_URL.sub("", self.text[max(0, start - _WORDS_IN_VIEW) : start])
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
