import polars as pl
import pytest

from tests.models.similarity.projects import random_texts
from tests.synthetic import history
from tracemend import InputError
from tracemend.readers.project import read_inputs
from tracemend.text.preprocessing import BpeSplitter, StemSplitter, artifact_texts
from tracemend.text.term_matrix import BagsOfWords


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
    assert StemSplitter(language).split(texts).to_list() == [["first"], terms, ["last"]]


def test_commits_counted_by_their_parts_have_the_terms_of_their_whole_texts():
    loaded, stems = read_inputs(history(20).inputs()), StemSplitter("en")
    sides = loaded.sources, loaded.targets
    whole = BagsOfWords.from_sequences(
        stems.split(pl.concat(map(artifact_texts, sides))), len(loaded.sources)
    )
    counted = stems.count(*sides)
    assert counted.vocabulary.to_list() == whole.vocabulary.to_list()
    assert (counted.sources != whole.sources).nnz == (counted.targets != whole.targets).nnz == 0


def test_pieces_spell_the_text_and_keep_to_their_number():
    pieces = BpeSplitter.train(pl.Series(random_texts(50, seed=0)), 40)
    found, nothing = pieces.split(pl.Series(["zbbbx Größe", ""])).to_list()
    assert "".join(found) == "▁zbbbx▁Größe"
    assert nothing == []
    assert pieces.size == 40


def test_pieces_need_some_text():
    with pytest.raises(InputError, match="8,000 pieces cannot be learnt"):
        BpeSplitter.train(pl.Series(["", " "]), 8000)
