"""Tell a mere mention of a requirement from a tag that claims to cover it.

An id is mentioned in a note on work to be done, in a record of past changes, in an example, in
test data or in a test that is commented out.
"""

import re
from functools import cached_property

from tracemend.readers.tools.base import find_fences
from tracemend.references.inert_code import InertCode
from tracemend.references.requirement_ids import TEST_PATH

_NEARBY_CHARS = 200  # how much of its line is examined on each side of an id
_NEARBY_LINES = 12  # how far above it the start of its paragraph is sought

_PROSE_SUFFIX = r"\.(?i:md|markdown|mdx|rst|rest|txt|adoc|asciidoc|html?|sdoc|docx|pdf)"
_PROSE_PATH = re.compile(rf"{_PROSE_SUFFIX}$")
_LOG_NAME = r"change[-_ ]?logs?|release[-_ ]?notes?|relnotes|what'?s[-_ ]?new|known[-_ ]issues"
_LOG_PATH = re.compile(
    rf"""
      (?:^|/) (?i: (?:[^/]*[-_ ])? (?:{_LOG_NAME}) (?:[-_. ][^/]*)? ) {_PROSE_SUFFIX} $
    | (?:^|/) (?: (?i:{_LOG_NAME}|changes|releases|roadmap|backlog)
                | HISTORY | History | NEWS | News | TODO )  # in lower case, these may be features
      (?:{_PROSE_SUFFIX})? $
    | (?:^|/) (?i:{_LOG_NAME}|changes|releases|newsfragments) (?:\.d)? / .* {_PROSE_SUFFIX} $
    """,
    re.VERBOSE,
)
_EXAMPLE_PATH = re.compile(r"(?i)^(?:docs?/)?(?:examples|samples)/")
_LOG_TITLE = rf"(?i:{_LOG_NAME}|(?:change|revision|version|modification) history|to-?dos?)"
_LOG_HEADING = re.compile(rf"[\d. ]*{_LOG_TITLE}:?")
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_UNDERLINE = re.compile(r"([=~^-])\1{2,}\s*")

# In lower case, `todo` may be a variable.
_TODO = (
    r"\b(?:TO ?DO|FIXME|XXX|TBD|WIP)\b"
    r"|(?i:[#/*-] ?(?:to-?do|fixme) ?[:(]|[@\\]todo\b|\btodo!\(|\.todo\()"
)
_DONE = r"(?:implemented|supported|covered|tested|verified|handled|done|met|satisfied)"
_NOT_DONE = (
    rf"(?i:(?:\bnot|n't|\bnever|\bno longer|\b(?:to|will) be)(?: yet| been| fully)* {_DONE}"
    r"|\bun(?:implemented|tested)|\bout of scope)\b(?: yet)?"
)
# These make mentions of the ids after them: in the whole note, or only in the list that follows.
_OPENS_NOTE = re.compile(
    rf"{_TODO}|^\W*(?:{_LOG_TITLE}|(?i:history|changes|examples?|usage|not yet)|{_NOT_DONE}):"
    r"|(?i:for example|e\.g\.),?:|^\W*(?:>>> |@example\b)"
)
_OPENS_LIST = re.compile(
    rf"(?:{_NOT_DONE}|(?i:e\.g\.|\b(?:for (?:example|instance)|such as|but not|except|unlike))"
    r"|(?i:(?:\bnot|n't|\bno longer)(?: yet)? (?:implement|cover|verif|test|satisf|support)\w*)"
    r")\W*$|\bNotImplemented\w*\(|\bunimplemented!\("
)
# These make a mention of the id before them. A few words may name the feature, but in "fails if it
# is not supported" they describe what it does.
_WORDS = r"(?:(?!(?:if|when|unless|that|for|on|as|with|returns?)\b)[A-Za-z]++\W++){0,3}?"
_ENDS_WITH_NOT_DONE = re.compile(
    rf" (?:is|are|was|has|have)(?: still| currently)? ?{_NOT_DONE}"
    rf"|\W*+{_WORDS}[a-z]{{0,4}}?{_NOT_DONE}(?: here| later)?+(?! \w)"
)
_ENDS_WITH_TODO = re.compile(rf"\W*?(?:{_TODO})|[^.;]*[(\[-] ?(?:TODO|FIXME|TBD)\W*$")

_LIST_SEPARATOR = r"(?:,? (?:and|or|to|through) |, ?|/|\.\.+)"
_IDS_BEFORE = re.compile(rf"""(?<![\w.~-])(?:[\w.~-]*\d["'`]?(?:{_LIST_SEPARATOR}| )["'`]?)+$""")
_IDS_AFTER = re.compile(rf"(?:{_LIST_SEPARATOR}[\w.~-]*\d\b)*")
_CLAIM = r"(?:implement(?:s|ed)|verifies|satisfies|fulfill?s|covers|traces to|tests|requirements?)"
_OPENS_WITH_CLAIM = re.compile(rf"(?i)\W*{_CLAIM}\W*$")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<!\.)[.;] ")
_LEADER = re.compile(r"""\s*(?:[#*;%!]+|/[/*]+!?|--+|<!--|["']{3})?\s*""")


class MentionFinder:
    """Judges the ids in one artifact's text by what stands around them."""

    def __init__(self, path: str, text: str) -> None:
        self.lines = text.split("\n")
        self._is_prose = bool(_PROSE_PATH.search(path))
        self._is_log = bool(_LOG_PATH.search(path))
        self._is_example = bool(_EXAMPLE_PATH.search(path))
        self._is_rest = path.lower().endswith((".rst", ".rest"))
        self._is_test = bool(re.search(TEST_PATH, path))
        self._code = None if self._is_prose else InertCode(text, self.lines)

    def is_mention(self, at: int, start: int, end: int, *, is_marker: bool = False) -> bool:
        """Whether `lines[at][start:end]`, an id or a tool's marker, covers nothing."""
        line = self.lines[at]
        before = line[max(0, start - _NEARBY_CHARS) : start]
        after = line[end : end + _NEARBY_CHARS]
        if at in self._code_blocks or (is_marker and before.endswith("`") and after[:1] == "`"):
            return True
        if self._code and (
            self._code.is_commented_out(at)
            or (self._is_test and self._code.is_test_data(at, before, after))
        ):
            return True
        before = _IDS_BEFORE.sub("", before, count=1)  # a list of ids is judged as one
        sentence = _SENTENCE_END.split(before)[-1]
        if is_marker and not re.search(r"\w", sentence):
            return False
        if self._is_log or at in self._log_sections:
            return True
        if _OPENS_NOTE.search(sentence) or _OPENS_LIST.search(sentence):
            return True
        if is_marker or _OPENS_WITH_CLAIM.match(sentence):
            return bool(_ENDS_WITH_NOT_DONE.match(after))
        after = _IDS_AFTER.sub("", after, count=1)
        return bool(
            self._is_example
            or _OPENS_NOTE.search(before)
            or _ENDS_WITH_NOT_DONE.match(after)
            or _ENDS_WITH_TODO.match(after)
            or self._continues_note(at, opens_line=not re.search(r"\w", before))
        )

    def _continues_note(self, at: int, *, opens_line: bool) -> bool:
        """Whether a line belongs to a TODO, a list of changes or an example that starts above."""
        leader, text = _split_leader(self.lines[at])
        for above in range(at - 1, max(-1, at - 1 - _NEARBY_LINES), -1):
            own_leader, own_text = _split_leader(self.lines[above])
            is_same_comment = own_leader.strip()[-1:] == leader.strip()[-1:]
            if not own_text or not is_same_comment:
                return False
            if _OPENS_NOTE.search(own_leader + own_text):
                is_listed = len(leader) > len(own_leader) or text.startswith(("- ", "* "))
                if is_listed or own_text.endswith(":") or " " not in own_text:
                    return True
                # An id that opens its line is a tag of its own, unless a sentence runs into it.
                is_comment = bool(leader.strip()) or self._is_prose
                previous = self.lines[at - 1].rstrip()
                runs_on = re.search(r"(?:,|\b(?:for|of|to|and|in|see|implement))$", previous[-20:])
                return is_comment and bool(runs_on or (not opens_line and text[:1].islower()))
        return False

    @cached_property
    def _code_blocks(self) -> set[int]:
        """The lines that a page shows as code."""
        if not self._is_prose:
            return set()
        if not self._is_rest:
            fences = (f for f in find_fences(self.lines) if "{" not in self.lines[f.start])
            return {at for fence in fences for at in fence}
        found, margin = set(), None
        for at, line in enumerate(self.lines):
            text = line.strip()
            indent = len(line) - len(line.lstrip())
            if margin is not None and (indent > margin or not text):
                found.add(at)
            elif text.startswith(".. "):
                margin = indent if re.match(r"\.\. (?:source)?code", text) else None
            else:
                margin = indent if text.endswith("::") else None
        return found

    @cached_property
    def _log_sections(self) -> set[int]:
        """The lines of a page that stand under a heading such as "Changelog"."""
        found: set[int] = set()
        if not self._is_prose:
            return found
        log_level, styles = None, list[str]()
        for at, (line, below) in enumerate(zip(self.lines, [*self.lines[1:], ""], strict=True)):
            if heading := _HEADING.match(line):
                level, title = len(heading[1]), heading[2]
            elif line.strip() and _UNDERLINE.fullmatch(below):
                styles += [] if below[0] in styles else [below[0]]
                level, title = styles.index(below[0]) + 1, line
            else:
                level, title = None, ""
            if level and at not in self._code_blocks and (not log_level or level <= log_level):
                log_level = level if _LOG_HEADING.fullmatch(title.strip()) else None
            if log_level:
                found.add(at)
        return found


def _split_leader(line: str) -> tuple[str, str]:
    """Return a line's indentation and comment sign, and the text after them."""
    text = _LEADER.sub("", line[:_NEARBY_CHARS], count=1)
    return line[: min(len(line), _NEARBY_CHARS) - len(text)], text.rstrip()
