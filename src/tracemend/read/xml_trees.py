"""XML, with no entity expanded and nothing fetched."""

from pathlib import Path
from typing import Any, TypeAlias

from lxml import etree

from tracemend.core import limits
from tracemend.core.errors import InputError, printable

Element: TypeAlias = Any  # lxml has no types

# Without `huge_tree`, a text of 10 MB is too long.
OPTIONS: dict[str, Any] = {"resolve_entities": False, "no_network": True, "huge_tree": True}

_PASSED_LIMITS = {"Excessive depth": limits.NESTING, "entity amplification": limits.EXPANSION}


def xml_root(place: Path | str, data: bytes, remedy: str) -> Element:
    try:
        return etree.fromstring(data.lstrip(), etree.XMLParser(**OPTIONS, strip_cdata=False))
    except etree.XMLSyntaxError as error:
        raise xml_error(place, error.msg or "it is empty", remedy) from None


def xml_error(place: Path | str, cause: str, remedy: str) -> InputError:
    for words, limit in _PASSED_LIMITS.items():
        if words in cause:
            return limit.error(place)
    return InputError(f"{place}: not valid XML ({printable(cause)}); {remedy}")
