"""Choose the attributes of a requirement that a decision covers, and hash them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

from tracemend.decisions.store import Pairs, digest

# A name is compared as lower-case words: `ReqIF.ForeignModifiedOn` as `req if foreign modified on`.
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+")

_WORKFLOW_WORDS = (
    r"status|workflow|progress|resolution|sprint|iteration|milestone|baseline|estimate|effort"
    r"|story points|owner|owned|assignee|assigned|author|reporter|creator|editor|responsible"
    r"|dates?|timestamp|created|updated|modified|changed|edited|closed|due"
    r"|review(?:s|ed|ers?)?|approv(?:al|als|ed|ers?)|sign(?:ed)? off|comments?|remarks?|history"
    r"|(?:fix|target|planned) (?:versions?|release)|last (?:change|update|edit|run)|test results?"
    r"|zustand|bearbeiter|verantwortlich\w*|autor|datum|erstellt|geändert|kommentar"
)
_LINK_WORDS = (
    r"links?|linked|parents?|child(?:ren)?|trace[sd]?|traceability|refs?|references?|derived ?from"
    r"|satisfies|implements|verifies|validates|refines|covers|fulfill?s|depends|blocks|upstream"
    r"|downstream|(?:satisfied|implemented|verified|validated|tested|covered|refined) ?(?:by|in)"
)
# These say nothing of the requirement when they stand alone, unlike `Safe state` or `Link speed`.
_WHOLE_NAMES = (
    r"(?:item |object |req |requirement |lifecycle )?(?:state|version|revision|rev)|release|notes?"
    r"|team|no|nr|row|order|position|section|chapter|(?:absolute |object |section )?number"
    r"|identifier|mid|uuid|guid|url|issues?|tickets?|jira|(?:source )?files?|requirements"
    r"|(?:(?:mapped|covered|covering|associated|related|verifying) )?"
    r"(?:(?:test|test ?case|tc)s?(?: s)?(?: (?:id|no)s?)?|(?:req|requirement) (?:id|no)s?)(?: s)?"
    r"|implemented|verified|tested|done|normative|active|needs"
)
_UNCOVERED = re.compile(
    rf"(?:.* )?(?:{_WORKFLOW_WORDS})(?: .*)?"
    rf"|(?:.* )?(?:{_LINK_WORDS})(?: (?:to|from|on|ids?|reqs?|requirements?|items?|issues?))*"
    rf"|{_WHOLE_NAMES}"
)
# `Safety status` and `Verified by method` classify the requirement, whatever else they say.
_ALWAYS_COVERED = re.compile(r"\b(?:a?sil|dal|criticality|method|safety (?:class|status|level))\b")


def hash_attributes(attributes: Iterable[Mapping[str, str]] | None) -> Pairs:
    """Return each covered attribute's name with a hash of its value, in order of name."""
    values = defaultdict(list)
    for attribute in attributes or ():
        if value := " ".join((attribute["value"] or "").split()):
            values[_normalize_name(attribute["name"])].append(value)
    if "derived" in values:  # Doorstop's `level` is the item's place in its document.
        values.pop("level", None)
    return covered((name, digest(*sorted(texts))[:8]) for name, texts in values.items())


def list_covered(attributes: Iterable[Mapping[str, str]] | None) -> list[tuple[str, str]]:
    """Return the name and the value of each covered attribute, as they are written."""
    attributes = list(attributes or ())
    names = dict(hash_attributes(attributes))
    written = ((each["name"], (each["value"] or "").strip()) for each in attributes)
    return [(name, value) for name, value in written if value and _normalize_name(name) in names]


def covered(hashes: Iterable[tuple[str, str]]) -> Pairs:
    """Drop the fields of the workflow and the columns of links.

    Stored hashes pass through this too, so a later release may leave out more.
    """
    return tuple(sorted(pair for pair in hashes if _is_covered(pair[0])))


@cache
def _normalize_name(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()


@cache
def _is_covered(name: str) -> bool:
    if _ALWAYS_COVERED.search(name) and not re.search(r"\b(?:date|review|approv|comment)", name):
        return True
    return bool(name) and not _UNCOVERED.fullmatch(name)
