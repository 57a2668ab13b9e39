import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from tracemend.core.linalg import pair_dots
from tracemend.core.pairs import Pairs
from tracemend.text import term_matrix as corpus
from tracemend.text.language import detect_language
from tracemend.text.term_matrix import Corpus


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


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "The system shall let a customer cancel an order before it is shipped"),
        ("en", "NullPointerException KahaDB broker restart"),
        ("it", "Il sistema deve permettere al cliente di annullare un ordine che non è partito"),
        (
            "de",
            "Das System muss dem Kunden erlauben, eine Bestellung vor dem Versand zu stornieren",
        ),
        ("fr", "Le système doit permettre au client d'annuler une commande avant qu'elle ne parte"),
        ("es", "El sistema debe permitir que los clientes cancelen un pedido antes del envío"),
        ("ru", "Система должна позволять клиенту отменить заказ, если он ещё не был отправлен"),
        ("ta", "வாடிக்கையாளர் ஆர்டரை ரத்து செய்யலாம்"),
        ("en", "用户可以重置密码"),
    ],
)
def test_the_language_is_detected_and_can_be_stemmed(language, text):
    assert detect_language(pl.Series([text])) == language
    assert terms(text, language)


def test_only_new_texts_are_tokenised(monkeypatch):
    Corpus.from_fields({"text": pl.Series(["old text"])}, "en", "")
    seen, count = [], corpus._count_tokens
    monkeypatch.setattr(corpus, "_count_tokens", lambda new: seen.extend(new["text"]) or count(new))
    found = Corpus.from_fields({"text": pl.Series(["new text", "old text", "new text"])}, "en", "")
    assert seen == ["new text"]
    assert found.counts["text"].toarray().tolist() == [[1, 0, 1], [0, 1, 1], [1, 0, 1]]


@settings(derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), width=st.sampled_from([1, 7, 200_000]), count=st.integers(0, 50))
def test_dots_equal_those_of_the_full_product(seed, width, count):
    rng = np.random.default_rng(seed)
    *lefts, right = (
        sparse.random_array((9, width), density=min(1, 400 / width) / 2, rng=rng, format="csr")
        for _ in range(3)
    )
    pairs = Pairs(*rng.integers(9, size=(2, count)))
    expected = [(left @ right.T).toarray()[pairs.sources, pairs.targets] for left in lefts]
    assert pair_dots(lefts, right, pairs) == pytest.approx(np.array(expected), rel=1e-4)
