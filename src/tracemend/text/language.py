"""The language of a project's prose, and the words that say nothing in it."""

from collections import Counter
from functools import cache

import polars as pl
import stopwordsiso

ENGLISH = "en"

# Our own list, as the published ones drop words that matter in software: `value`, `open`, `test`.
_ENGLISH_STOP_WORDS = """
    about after again all also am an and any are as at be because been before being between both
    but by can cannot could did do does doesn doing don during each for from further had has have
    having he her here him his how however if in into is isn it its itself just ll me might more
    most much must my no nor not now of on once only or other our over please re same shall she
    should so some such than thanks that the their them then there these they this those through
    to too under until up us ve very was we were what when where whether which while who whom why
    will with would you your http https www com aren couldn didn hasn shouldn wasn wouldn
"""
_WITH_STOP_WORDS = (
    "ar ca cs da de el eo es et eu fa fi fr ga hi hu hy id it lt nl no pl pt ro ru sv tr"
)
# Snowball stems these too. No stop words are published for them, so their script must tell.
_BY_SCRIPT = {"ta": r"[\p{Tamil}]", "yi": r"[\u05f0-\u05f2]", "sr": "[ђћџ]", "ne": "छन्|हुन्छ|पर्छ|गर्न"}
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 300, 500


@cache
def stop_words(language: str) -> frozenset[str]:
    """English ones are always among them, since code has English words in any project."""
    own = () if language == ENGLISH else stopwordsiso.stopwords(language)
    return frozenset([*_ENGLISH_STOP_WORDS.split(), *own])


def detect_language(texts: pl.Series) -> str:
    """The ISO code of the Snowball language with the most stop words in the texts, or English."""
    sample = texts.gather_every(len(texts) // _SAMPLE_TEXTS + 1).str.head(_SAMPLE_CHARACTERS)
    text = sample.str.join(" ").str.to_lowercase()
    words = Counter(text.str.extract_all(r"[\p{L}\p{M}]{2,}").item().to_list())

    def hits(listed: frozenset[str] | set[str]) -> int:
        return sum(words[word] for word in words.keys() & listed)

    english = hits(stop_words(ENGLISH))
    if 5 * english >= words.total():  # no other language has so many of them
        return ENGLISH
    for language, signs in _BY_SCRIPT.items():
        if 50 * text.str.count_matches(signs).item() > words.total():
            return language
    found = {code: hits(stopwordsiso.stopwords(code)) for code in _WITH_STOP_WORDS.split()}
    best = max(found, key=found.__getitem__)
    return best if found[best] > max(english, words.total() / 20) else ENGLISH
