from collections import Counter
from itertools import pairwise

import polars as pl
import pytest

from tracemend.text import term_matrix
from tracemend.text.term_matrix import Corpus
from tracemend.text.tokens import tokenise


def terms(text, language="en"):
    found = Corpus.from_fields({"text": pl.Series([text])}, language, "")
    row = found.counts["text"]
    return dict(zip(found.vocabulary.gather(row.indices), row.data, strict=True))


@pytest.mark.parametrize(
    "identifier",
    ["parseHTTPHeaders", "ParseHttpHeaders", "parse_http_headers", "PARSE_HTTP_HEADERS"],
)
def test_identifiers_give_their_stems_and_themselves(identifier):
    assert terms(identifier) == {"pars": 1, "header": 1, "=parsehttpheaders": 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cart-total Cart::total $cart->total", {"cart": 3, "total": 3}),
        ("the retries are retried", {"retri": 2}),
        ("upgrade to 2.17.1, 42 of deadbeef01", {"upgrad": 1, "=2.17.1": 1}),
        ("重置密码 login", {"重置": 1, "置密": 1, "密码": 1, "login": 1}),
        ("cafe\u0301 café", {"café": 2}),
        ("", {}),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected


def test_only_new_texts_are_tokenised(monkeypatch):
    Corpus.from_fields({"text": pl.Series(["old text"])}, "en", "")
    seen, count = [], term_matrix._count_tokens
    monkeypatch.setattr(
        term_matrix, "_count_tokens", lambda new: seen.extend(new["text"]) or count(new)
    )
    found = Corpus.from_fields({"text": pl.Series(["new text", "old text", "new text"])}, "en", "")
    assert seen == ["new text"]
    assert found.counts["text"].toarray().tolist() == [[1, 0, 1], [0, 1, 1], [1, 0, 1]]


@pytest.mark.parametrize("first", ["一", "가", "ぁ", "ก"])
@pytest.mark.parametrize("length", [15, 16, 17, 32, 33, 5000])
def test_a_long_run_without_spaces_is_cut_and_keeps_every_pair(first, length):
    run = "".join(chr(ord(first) + n * n % 41) for n in range(length))
    assert terms(run) == Counter(map("".join, pairwise(run)))
    tokens = pl.select(tokenise(pl.lit(run))).item()
    assert tokens.str.len_chars().max() < 20


@pytest.mark.parametrize("piece", ["aB", "жЖ", "a_", "1.", "e\u0301", "ກາ"])
def test_any_other_long_token_gives_no_terms(piece):
    assert terms(f"cart {piece * 5000}") == {"cart": 1}
