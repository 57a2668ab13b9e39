"""The language of a project's prose, and the words that say nothing in it."""

from collections import Counter
from functools import cache

import polars as pl
import stopwordsiso

# MERGED:
# The language of a project's prose, and the words that say nothing in it.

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


# MERGED:
# The language of each single text. `language` finds that of a whole project.

_BY_STOP_WORDS = {
    "ar": "Arabic", "ca": "Catalan", "cs": "Czech", "da": "Danish", "de": "German", "el": "Greek",
    "es": "Spanish", "fa": "Persian", "fi": "Finnish", "fr": "French", "he": "Hebrew",
    "hi": "Hindi", "hu": "Hungarian", "id": "Indonesian", "it": "Italian", "nl": "Dutch",
    "no": "Norwegian", "pl": "Polish", "pt": "Portuguese", "ro": "Romanian", "sv": "Swedish",
    "tr": "Turkish",
}  # fmt: skip
_TEXT_BY_SCRIPT = {
    "Chinese or Japanese": r"[\p{Han}\p{Hiragana}\p{Katakana}]",
    "Korean": r"\p{Hangul}",
    "Thai": r"\p{Thai}",
    "Cyrillic script": r"\p{Cyrillic}",
}
_CHARACTERS, _SAMPLED_TEXTS = 2000, 200
_FEWEST_STOP_WORDS = 3  # different ones; a name in code can be any one of them
_OF_PROSE, _OF_COMMENTS = 0.2, 0.05  # the least share of a language's signs


def detect_text_languages(texts: pl.Series) -> pl.Series:
    """The name of each text's language, or null for code and for too few words."""
    best = _shares(texts).filter(pl.col("share") >= _OF_PROSE).sort("share", "language")
    rows = texts.to_frame("text").with_row_index()
    found = rows.join(best.unique("index", keep="last"), "index", "left", maintain_order="left")
    return found["language"]


def detect_common_languages(texts: pl.Series) -> list[str]:
    """Those in a tenth of the texts, if only in comments, the commonest first. Code is English."""
    sample = texts.gather_every(len(texts) // _SAMPLED_TEXTS + 1)
    found = _shares(sample).filter(pl.col("share") >= _OF_COMMENTS)
    totals = found.group_by("language").agg(pl.len(), pl.sum("share"))
    usual = totals.filter(pl.col("len") >= len(sample) / 10).sort(-pl.col("share"), "language")
    return usual["language"].to_list() or ["English"]


def _shares(texts: pl.Series) -> pl.DataFrame:
    """`index`, `language`, and the `share` of a text's words or letters that belong to it."""
    rows = texts.str.head(_CHARACTERS).str.to_lowercase().to_frame("text").with_row_index()
    text, word = pl.col("text"), pl.col("word")
    by_words = (
        rows.select("index", word=text.str.extract_all(r"[\p{L}\p{M}]{2,}"))
        .with_columns(words=word.list.len())
        .explode("word", empty_as_null=False)
        .join(_stop_words(), "word")
        .group_by("index", "language")
        .agg(word.n_unique(), share=pl.len() / pl.first("words"))
        .filter(word >= _FEWEST_STOP_WORDS)
        .drop("word")
    )
    foreign = rows.filter(text.str.len_bytes() > text.str.len_chars())
    letters = text.str.count_matches(r"\p{L}").clip(1)
    by_letters = (
        foreign.select(
            "index", language=pl.lit(name), share=text.str.count_matches(signs) / letters
        )
        for name, signs in _TEXT_BY_SCRIPT.items()
    )
    return pl.concat([by_words, *by_letters])


@cache
def _stop_words() -> pl.DataFrame:
    english = stop_words(ENGLISH)
    lists = {name: stopwordsiso.stopwords(code) - english for code, name in _BY_STOP_WORDS.items()}
    rows = [(name, word) for name, words in {**lists, "English": english}.items() for word in words]
    return pl.DataFrame(rows, ["language", "word"], orient="row")
