import polars as pl
import pytest
import Stemmer

from tests.text.test_term_matrix import terms
from tracemend.text.language import (
    _STEMMED,
    detect_common_languages,
    detect_language,
    detect_text_languages,
)

ENGLISH = "The system shall let a customer cancel an order before it is shipped"
GERMAN = "Das System muss dem Kunden erlauben, eine Bestellung vor dem Versand zu stornieren"
CODE = "order.cancel(customer); warehouse.restock(order.items)"


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", ENGLISH),
        ("en", "NullPointerException KahaDB broker restart"),
        ("it", "Il sistema deve permettere al cliente di annullare un ordine che non è partito"),
        ("de", GERMAN),
        ("fr", "Le système doit permettre au client d'annuler une commande avant qu'elle ne parte"),
        ("es", "El sistema debe permitir que los clientes cancelen un pedido antes del envío"),
        ("ru", "Система должна позволять клиенту отменить заказ, если он ещё не был отправлен"),
        ("ta", "வாடிக்கையாளர் ஆர்டரை ரத்து செய்யலாம்"),
        ("sr", "Купац ће моћи да откаже поруџбину"),
        ("en", "הלקוח יכול לבטל את ההזמנה אם היא עוד לא נשלחה"),
        ("en", "用户可以重置密码"),
    ],
)
def test_the_language_is_detected_and_can_be_stemmed(language, text):
    assert detect_language(pl.Series([text])) == language
    assert terms(text, language)


def test_every_language_that_is_marked_as_stemmed_has_a_stemmer():
    assert all(Stemmer.Stemmer(language.code).stemWord("word") for language in _STEMMED)


def test_single_texts_are_named_by_stop_words_or_by_script():
    expected = {
        ENGLISH: "English",
        GERMAN: "German",
        "הלקוח יכול לבטל את ההזמנה אם היא עוד לא נשלחה": "Hebrew",
        "Клиент может отменить заказ, если он ещё не был отправлен": "Cyrillic script",
        "用户可以重置密码": "Chinese or Japanese",
        CODE: None,
        "die die die": None,
        "": None,
    }
    assert detect_text_languages(pl.Series(list(expected))).to_list() == list(expected.values())


def test_a_language_is_common_even_if_only_comments_use_it():
    commented = pl.Series([f"{CODE * 10} // {GERMAN}"])
    assert detect_text_languages(commented).to_list() == [None]
    assert detect_common_languages(commented)[0] == "German"


@pytest.mark.parametrize("texts", [[], [None], [CODE]])
def test_english_is_the_default(texts):
    series = pl.Series(texts, dtype=pl.String)
    assert detect_language(series) == "en"
    assert detect_common_languages(series) == ["English"]
