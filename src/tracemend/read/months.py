"""Dates with their words in English, whichever of Jira's languages they were written in."""

from collections import defaultdict
from functools import cache

import polars as pl

_LANGUAGES = "cs da de es et fi fr hu is it ja ko nb nl pl pt ro ru sk sv tr uk zh".split()  # noqa: SIM905
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905
_OTHER_WORDS = {"mrz": "Mar", "sept": "Sep", "de": " "}
_WORD = r"\d\d?[月월]|\p{L}+"
_COUNTED_DAY = r"(\d{4})[年년]\s*(\d+)[月월]\s*(\d+)[日일]\s*"
_HALVES = {"AM": r"a\.\s?m\.|vorm\.|上午|午前|오전", "PM": r"p\.\s?m\.|nachm\.|下午|午後|오후"}
# These count only behind the time, since elsewhere they are other words.
_LAST_HALVES = {
    "AM": r"ap\.|da manhã|de\.|dop\.|f\.h\.|fm|öö|дп",
    "PM": r"ip\.|da tarde|du\.|odp\.|e\.h\.|em|ös|пп",
}


def in_english(texts: pl.Series) -> pl.Series:
    from dateutil.parser import parserinfo

    for half, words in _HALVES.items():
        texts = texts.str.replace(rf"(?i)(?:{words})\s*(\d[\d:]+)?", f"$1 {half}")
        texts = texts.str.replace(rf"(?i)(:\d\d)\s*(?:{_LAST_HALVES[half]})$", f"$1 {half}")
    texts = texts.str.replace(r"\s+([AP]M)", " $1").str.replace(_COUNTED_DAY, "$1-$2-$3 ")
    english = parserinfo()
    for word in texts.str.extract_all(_WORD).explode().drop_nulls().unique():
        is_english = english.month(word) or english.weekday(word) is not None or english.ampm(word)
        found = _OTHER_WORDS.get(word.lower())
        if not (found or is_english or (word.isascii() and len(word) < 3)):
            found = _months().get(word.lower())
        if found:
            texts = texts.str.replace_all(rf"(^|\W){word}(?:\.|\b)", f"${{1}}{found}")
    return texts


@cache
def _months() -> dict[str, str]:
    """Each abbreviation, and each start of a full name, that means one month in all languages."""
    from babel.dates import get_month_names

    short: dict[str, set[int]] = defaultdict(set)
    starts: dict[str, set[int]] = defaultdict(set)
    for language in _LANGUAGES:
        for context in ("format", "stand-alone"):
            for month, name in get_month_names("abbreviated", context, language).items():
                short[name.lower().rstrip(".")].add(month)
            for month, name in get_month_names("wide", context, language).items():
                for length in range(min(3, len(name)), len(name) + 1):
                    starts[name[:length].lower()].add(month)
    return {
        w: _MONTHS[min(months) - 1] for w, months in (starts | short).items() if len(months) == 1
    }
