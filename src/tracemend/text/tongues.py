"""The language of each single text. `language` finds that of a whole project."""

from functools import cache

import polars as pl
import stopwordsiso

from tracemend.text.language import ENGLISH, stop_words

_BY_STOP_WORDS = {
    "ar": "Arabic", "ca": "Catalan", "cs": "Czech", "da": "Danish", "de": "German", "el": "Greek",
    "es": "Spanish", "fa": "Persian", "fi": "Finnish", "fr": "French", "he": "Hebrew",
    "hi": "Hindi", "hu": "Hungarian", "id": "Indonesian", "it": "Italian", "nl": "Dutch",
    "no": "Norwegian", "pl": "Polish", "pt": "Portuguese", "ro": "Romanian", "sv": "Swedish",
    "tr": "Turkish",
}  # fmt: skip
_BY_SCRIPT = {
    "Chinese or Japanese": r"[\p{Han}\p{Hiragana}\p{Katakana}]",
    "Korean": r"\p{Hangul}",
    "Thai": r"\p{Thai}",
    "Cyrillic script": r"\p{Cyrillic}",
}
_CHARACTERS, _SAMPLE_TEXTS = 2000, 200
_FEWEST_STOP_WORDS = 3  # different ones; a name in code can be any one of them
_OF_PROSE, _OF_COMMENTS = 0.2, 0.05  # the least share of a language's signs


def prose_languages(texts: pl.Series) -> pl.Series:
    """The name of each text's language, or null for code and for too few words."""
    best = _shares(texts).filter(pl.col("share") >= _OF_PROSE).sort("share", "language")
    rows = texts.to_frame("text").with_row_index()
    found = rows.join(best.unique("index", keep="last"), "index", "left", maintain_order="left")
    return found["language"]


def languages_used(texts: pl.Series) -> list[str]:
    """Those in a tenth of the texts, if only in comments, the commonest first. Code is English."""
    sample = texts.gather_every(len(texts) // _SAMPLE_TEXTS + 1)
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
        for name, signs in _BY_SCRIPT.items()
    )
    return pl.concat([by_words, *by_letters])


@cache
def _stop_words() -> pl.DataFrame:
    english = stop_words(ENGLISH)
    lists = {name: stopwordsiso.stopwords(code) - english for code, name in _BY_STOP_WORDS.items()}
    rows = [(name, word) for name, words in {**lists, "English": english}.items() for word in words]
    return pl.DataFrame(rows, ["language", "word"], orient="row")
