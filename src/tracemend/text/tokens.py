"""Split prose and code into terms."""

import polars as pl
from Stemmer import Stemmer

# Marks a term that is kept whole: an identifier of several parts, or a version.
WHOLE = "="

STOP_WORDS = """
    about after again all also am an and any are as at be because been before being between both
    but by can cannot could did do does doesn doing don during each for from further had has have
    having he her here him his how however if in into is isn it its itself just ll me might more
    most much must my no nor not now of on once only or other our over please re same shall she
    should so some such than thanks that the their them then there these they this those through
    to too under until up us ve very was we were what when where whether which while who whom why
    will with would you your http https www com
""".split()  # noqa: SIM905

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}"
_TOKEN = rf"[{_UNSPACED}]+|[\p{{L}}--{_UNSPACED}][\w--{_UNSPACED}]*|[0-9]+(?:\.[0-9]+)+"
_ASCII_TOKEN = r"(?-u)[A-Za-z]\w*|\d+(?:\.\d+)+"
_LONGEST_TOKEN = 80


def count_terms(texts: pl.Series) -> pl.DataFrame:
    """`row`, `term` and `count`, and the `word` that the term stands for.

    `parseHTTPHeaders` gives the stems of its three words, and itself as a whole.
    """
    text = pl.col("text")
    # Most text is ASCII, for which the regex engine is twice as fast.
    is_ascii = text.str.len_bytes() == text.str.len_chars()
    rows = texts.to_frame("text").with_row_index("row").lazy()
    tokens = (
        pl.concat(
            [
                rows.filter(is_ascii).select("row", token=text.str.extract_all(_ASCII_TOKEN)),
                rows.filter(~is_ascii).select(
                    "row", token=text.str.normalize("NFKC").str.extract_all(_TOKEN)
                ),
            ]
        )
        .explode("token")
        .group_by("row", "token")
        .len("count")
        .collect()
    )
    return (
        tokens.join(_terms_of(tokens["token"].drop_nulls().unique()), "token")
        .group_by("row", "term")
        .agg(pl.col("count").sum(), pl.col("word").min())
    )


def _terms_of(tokens: pl.Series) -> pl.DataFrame:
    """The costly steps, done once for each distinct token."""
    token, word = pl.col("token"), pl.col("word")
    is_hash = token.str.contains(r"^[0-9a-f]{6,}$") & token.str.contains(r"[0-9]")
    is_unspaced = token.str.contains(f"^[{_UNSPACED}]")
    usable = tokens.to_frame("token").filter(~is_hash, token.str.len_chars() <= _LONGEST_TOKEN)
    split = usable.filter(~is_unspaced).with_columns(
        word=token.str.replace_all(r"(\p{Lu})(\p{Lu}\p{Ll}{2})", "$1 $2")
        .str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
        .str.to_lowercase()
        .str.extract_all(r"[\p{L}\p{M}]+")
    )
    whole = split.filter((word.list.len() > 1) | token.str.contains("[0-9]")).select(
        token, word=token, term=WHOLE + token.str.to_lowercase().str.replace_all("_", "")
    )
    words = split.explode("word").filter(word.str.len_chars() > 1, ~word.is_in(STOP_WORDS))
    distinct = words["word"].unique().to_list()
    stems = pl.Series("term", Stemmer("english", 0).stemWords(distinct), pl.String)
    stemmed = words.with_columns(term=word.replace_strict(distinct, stems, return_dtype=pl.String))
    # Scripts without spaces are matched by their overlapping pairs of characters.
    bigrams = (
        usable.filter(is_unspaced)
        .with_columns(at=pl.int_ranges((token.str.len_chars() - 1).clip(1)))
        .explode("at")
        .select(token, word=token.str.slice(pl.col("at"), 2))
        .with_columns(term=word)
    )
    return pl.concat([whole, stemmed, bigrams])
