"""Detect the language of a project or of single texts, by stop words and by script."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

import polars as pl


@dataclass(frozen=True)
class _Language:
    """A language and how it is recognised: by its `pattern`, or else by its stop words.

    One without a name is detected only for a whole project. In a single text, the stop words of
    rarer languages mislead: Spanish would pass for Esperanto.
    """

    code: str  # ISO 639, or ISO 15924 for a script
    name: str | None  # as `explain` shows it
    pattern: str | None = None
    is_stemmed: bool = True  # by Snowball


_HAN_OR_KANA = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_ENGLISH = _Language("en", "English")
_LANGUAGES = (
    _ENGLISH,
    _Language("ar", "Arabic"),
    _Language("ca", "Catalan"),
    _Language("cs", "Czech"),
    _Language("da", "Danish"),
    _Language("de", "German"),
    _Language("el", "Greek"),
    _Language("eo", None),
    _Language("es", "Spanish"),
    _Language("et", None),
    _Language("eu", None),
    _Language("fa", "Persian"),
    _Language("fi", "Finnish"),
    _Language("fr", "French"),
    _Language("ga", None),
    _Language("he", "Hebrew", is_stemmed=False),
    _Language("hi", "Hindi"),
    _Language("hu", "Hungarian"),
    _Language("hy", None),
    _Language("id", "Indonesian"),
    _Language("it", "Italian"),
    _Language("lt", None),
    _Language("nl", "Dutch"),
    _Language("no", "Norwegian"),
    _Language("pl", "Polish"),
    _Language("pt", "Portuguese"),
    _Language("ro", "Romanian"),
    _Language("ru", None),
    _Language("sv", "Swedish"),
    _Language("tr", "Turkish"),
    # No stop words are published for these four, so their typical characters tell.
    _Language("ta", None, pattern=r"\p{Tamil}"),
    _Language("yi", None, pattern=r"[\u05f0-\u05f2]"),
    _Language("sr", None, pattern="[ђћџ]"),
    _Language("ne", None, pattern="छन्|हुन्छ|पर्छ|गर्न"),
    _Language("Cyrl", "Cyrillic script", pattern=r"\p{Cyrillic}", is_stemmed=False),
    _Language("Hang", "Korean", pattern=r"\p{Hangul}", is_stemmed=False),
    _Language("Thai", "Thai", pattern=r"\p{Thai}", is_stemmed=False),
    _Language("Jpan", "Chinese or Japanese", pattern=_HAN_OR_KANA, is_stemmed=False),
)
_STEMMED = tuple(language for language in _LANGUAGES if language.is_stemmed)
_NAMED = tuple(language for language in _LANGUAGES if language.name)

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

_MIN_STOP_WORDS = 3  # different ones in a text, since a name in code can be any one of them
_MIN_PROSE_SHARE = 0.2
_MIN_COMMENT_SHARE = 0.05


def detect_language(texts: pl.Series) -> str:
    """Return the code of the language in which to stem the texts. English is the default."""
    sample = _tokenise(_sample(texts, 300).str.head(500).str.join(" "))
    words = sample["word_count"].item()

    def count(*languages: _Language) -> Counter[str]:
        matches = _count_matches(sample, languages).select("code", "matches").collect()
        return Counter(dict(matches.iter_rows()))

    if 5 * count(_ENGLISH)[_ENGLISH.code] >= words:  # a share that no other language reaches
        return _ENGLISH.code
    matches = count(*_STEMMED)
    for language in _STEMMED:
        if language.pattern and 50 * matches[language.code] > words:
            return language.code
    codes = (language.code for language in _STEMMED if not language.pattern)
    best = max(codes, key=lambda code: matches[code])
    return best if matches[best] > words / 20 else _ENGLISH.code


def detect_text_languages(texts: pl.Series) -> pl.Series:
    """Return the name of each text's language, or null for code and for too few words."""
    shares = _language_shares(texts, _MIN_PROSE_SHARE)
    best = shares.sort("share", "language").unique("index", keep="last")
    rows = texts.to_frame("text").with_row_index()
    return rows.join(best, "index", "left", maintain_order="left")["language"]


def detect_common_languages(texts: pl.Series) -> list[str]:
    """Name the languages that a tenth of the texts use, if only in comments, commonest first.

    Code without comments counts as English.
    """
    sample = _sample(texts, 200)
    shares = _language_shares(sample, _MIN_COMMENT_SHARE)
    totals = shares.group_by("language").agg(pl.len(), pl.sum("share"))
    common = totals.filter(pl.col("len") >= len(sample) / 10).sort(-pl.col("share"), "language")
    return common["language"].to_list() or ["English"]


@cache
def stop_words(code: str) -> frozenset[str]:
    """Return a language's stop words and the English ones, which code has in any project."""
    return frozenset([*_ENGLISH_STOP_WORDS.split(), *_own_stop_words(code)])


def _own_stop_words(code: str) -> set[str]:
    if code == _ENGLISH.code:
        return set(_ENGLISH_STOP_WORDS.split())
    import stopwordsiso  # slow to import, and English does not need it

    return set(stopwordsiso.stopwords(code))


def _sample(texts: pl.Series, size: int) -> pl.Series:
    return texts.gather_every(len(texts) // size + 1)


def _language_shares(texts: pl.Series, min_share: float) -> pl.DataFrame:
    """Return a text's `index`, a `language` by name and its `share`, where that is high enough."""
    counts = _count_matches(_tokenise(texts.str.head(2000)), _NAMED)
    name = pl.col("code").replace({language.code: language.name for language in _NAMED})
    shares = counts.select("index", "share", language=name)
    return shares.collect().filter(pl.col("share") >= min_share)


def _tokenise(texts: pl.Series) -> pl.DataFrame:
    rows = texts.str.to_lowercase().to_frame("text").with_row_index()
    rows = rows.with_columns(word=pl.col("text").str.extract_all(r"[\p{L}\p{M}]{2,}"))
    return rows.with_columns(word_count=pl.col("word").list.len())


def _count_matches(rows: pl.DataFrame, languages: tuple[_Language, ...]) -> pl.LazyFrame:
    """Count each language's stop words, or matches of its pattern, in each tokenised text.

    The result has `index`, `code`, `matches` and their `share` of the text's words or letters.
    Another language's share leaves out the stop words that English has too.
    """
    text, is_own = pl.col("text"), pl.col("is_own")
    is_enough = pl.col("word").filter(is_own).n_unique() >= _MIN_STOP_WORDS
    by_stop_words = (
        rows.lazy()
        .select("index", "word", "word_count")
        .explode("word", empty_as_null=False)
        .join(_stop_word_table(languages).lazy(), "word")
        .group_by("index", "code")
        .agg(matches=pl.len(), share=pl.when(is_enough).then(is_own.sum() / pl.first("word_count")))
    )
    non_ascii = rows.filter(text.str.len_bytes() > text.str.len_chars()).lazy()
    letters = text.str.count_matches(r"\p{L}").clip(1)
    parts = [by_stop_words]
    for language in languages:
        if language.pattern:
            code, matches = pl.lit(language.code), text.str.count_matches(language.pattern)
            counts = non_ascii.select("index", code=code, matches=matches, share=matches / letters)
            parts.append(counts)
    return pl.concat(parts)


@cache
def _stop_word_table(languages: tuple[_Language, ...]) -> pl.DataFrame:
    english = stop_words(_ENGLISH.code)
    codes: list[str] = []
    words: list[str] = []
    for language in languages:
        if not language.pattern:
            listed = _own_stop_words(language.code)
            codes += [language.code] * len(listed)
            words += listed
    is_own = (pl.col("code") == _ENGLISH.code) | ~pl.col("word").is_in(english)
    return pl.DataFrame({"code": codes, "word": words}).with_columns(is_own=is_own)
