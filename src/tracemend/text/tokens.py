"""Split prose and code into tokens, and tokens into terms."""

import polars as pl
import Stemmer

from tracemend.text.language import stop_words

# Marks a compound term, which is not split: an identifier of several parts, or a version.
COMPOUND_PREFIX = "="
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}"

_TOKEN = (
    rf"[{UNSPACED_SCRIPTS}]+|[\p{{L}}--{UNSPACED_SCRIPTS}][\w--{UNSPACED_SCRIPTS}]*"
    r"|[0-9]+(?:\.[0-9]+)+"
)
_ASCII_TOKEN = r"(?-u)[A-Za-z]\w*|\d+(?:\.\d+)+"
_MAX_TOKEN_LENGTH = 80

# Each term carries a copy of its token, so a whole run without spaces would take memory by the
# square of its length. The pieces overlap by a character, so that no pair of characters is lost.
_LONG_RUN = rf"([{UNSPACED_SCRIPTS}]{{14}})([{UNSPACED_SCRIPTS}])([{UNSPACED_SCRIPTS}])"
_OVERLAPPING_PIECES = "${1}${2} ${2}${3}"


def tokenise(text: pl.Expr) -> pl.Expr:
    """Split each text into its words, identifiers and versions, as written and in order."""
    # Most text is ASCII, for which the regex engine is twice as fast.
    is_ascii = text.str.len_bytes() == text.str.len_chars()
    return pl.coalesce(
        pl.when(is_ascii).then(text).str.extract_all(_ASCII_TOKEN),
        pl.when(~is_ascii)
        .then(text)
        .str.normalize("NFKC")
        .str.replace_all(_LONG_RUN, _OVERLAPPING_PIECES)
        .str.extract_all(_TOKEN),
    )


def extract_terms(tokens: pl.Series, language: str) -> pl.DataFrame:
    """Return a row for each `term` of each `token`, with the `word` that it comes from.

    A token's terms are the stems of its words and, if it has several, the token as a whole.
    """
    token, word = pl.col("token"), pl.col("word")
    is_hash = token.str.contains(r"^[0-9a-f]{6,}$") & token.str.contains(r"[0-9]")
    is_unspaced = token.str.contains(f"^[{UNSPACED_SCRIPTS}]")
    usable = tokens.to_frame("token").filter(~is_hash)
    split = usable.filter(~is_unspaced, token.str.len_chars() <= _MAX_TOKEN_LENGTH).with_columns(
        word=_split_identifier(token)
    )
    compounds = split.filter((word.list.len() > 1) | token.str.contains("[0-9]")).select(
        token, word=token, term=COMPOUND_PREFIX + token.str.to_lowercase().str.replace_all("_", "")
    )
    words = split.explode("word").filter(
        word.str.len_chars() > 1, ~word.is_in(stop_words(language))
    )
    distinct = words["word"].unique().to_list()
    stems = pl.Series("term", Stemmer.Stemmer(language, 0).stemWords(distinct), pl.String)
    stemmed = words.with_columns(term=word.replace_strict(distinct, stems, return_dtype=pl.String))
    # Scripts without spaces are matched by their overlapping pairs of characters.
    bigrams = (
        usable.filter(is_unspaced)
        .with_columns(at=pl.int_ranges((token.str.len_chars() - 1).clip(1)))
        .explode("at")
        .select(token, word=token.str.slice(pl.col("at"), 2))
        .with_columns(term=word)
    )
    return pl.concat([compounds, stemmed, bigrams])


def stemming_cache_key(language: str) -> str:
    """Return all that terms depend on beside this code. Stemmer releases differ on some words."""
    return f"{language} {Stemmer.version()} {sorted(stop_words(language))}"


def _split_identifier(token: pl.Expr) -> pl.Expr:
    """Split `parseHTTPHeaders` and `PARSE_HTTP_HEADERS` alike into parse, http, headers."""
    return (
        token.str.replace_all(r"(\p{Lu})(\p{Lu}\p{Ll}{2})", "$1 $2")
        .str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
        .str.to_lowercase()
        .str.extract_all(r"[\p{L}\p{M}]+")
    )
