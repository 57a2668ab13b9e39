import polars as pl
import pytest

from tests.similarities.projects import random_texts
from tracemend import InputError
from tracemend.text.preprocessing import Pieces, Stems


@pytest.mark.parametrize(
    ("language", "text", "terms"),
    [
        ("en", "The parseHTTPHeaders of carts, carts", ["pars", "header", "cart", "cart"]),
        ("en", "MAX_RETRY_COUNT = 3.1; id", ["max", "retri", "count"]),
        ("en", "pneumonoultramicroscopicsilicovolcanoconiosis", []),
        ("en", "", []),
        ("it", "La prenotazione delle camere", ["prenot", "cam"]),
        ("en", "用户登录", ["用户", "户登", "登录"]),
    ],
)
def test_conventional_terms_keep_their_order(language, text, terms):
    texts = pl.Series(["first", text, "last"])
    assert Stems(language).split(texts).to_list() == [["first"], terms, ["last"]]


def test_pieces_spell_the_text_and_keep_to_their_number():
    pieces = Pieces.train(pl.Series(random_texts(50, seed=0)), 40)
    found, nothing = pieces.split(pl.Series(["zbbbx Größe", ""])).to_list()
    assert "".join(found) == "▁zbbbx▁Größe"
    assert nothing == []
    assert pieces.size == 40


def test_pieces_need_some_text():
    with pytest.raises(InputError, match="8,000 pieces cannot be learnt"):
        Pieces.train(pl.Series(["", " "]), 8000)
