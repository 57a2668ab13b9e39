"""`train`, and the vectors that `link` reads."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from gensim.models import KeyedVectors
from safetensors.numpy import save_file

import tracemend
from tests.models.similarity.projects import CODE, REQUIREMENTS, shop, write
from tracemend import InputError, Representation
from tracemend.text.embeddings import TermVectors, map_to_stems
from tracemend.text.preprocessing import StemSplitter


def linked(model, **options):
    return tracemend.link(model=model, representation=Representation(**options), **shop()).table


@pytest.mark.parametrize(
    ("model", "tokens"),
    [("wmd", None), ("doc2vec-cosine", None), ("soft-cosine", "bpe-32k"), ("bm25", "bpe-8k")],
)
def test_a_model_saved_from_the_project_scores_as_if_trained_on_the_spot(model, tokens):
    tracemend.train(model=model, tokens=tokens, out="saved", **shop())
    assert linked("saved").equals(linked(model, tokens=tokens))


def test_a_corpus_gives_the_same_file_each_time_and_it_serves_sibling_models():
    corpus = [write("prose", REQUIREMENTS), write("code", CODE), write("copy", CODE)]
    training = tracemend.train(model="wmd", corpus=corpus, out="first")
    tracemend.train(model="wmd", corpus=corpus, out="second")
    assert Path("first").read_bytes() == Path("second").read_bytes()
    assert f"{training.vectors} term vectors for wmd from 9 texts" in str(training)
    assert linked("soft-cosine", vectors="first").filter(rank=1)["target"].to_list() == list(CODE)
    with pytest.raises(InputError, match="serves wmd, soft-cosine, not doc2vec-cosine"):
        linked("doc2vec-cosine", vectors="first")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "glove"}, "--model must be one of tfidf"),
        ({"model": "tfidf"}, "add --tokens bpe-8k"),
        ({"corpus": "nowhere"}, "nowhere: cannot be read"),
        ({"corpus": "numbers"}, "no words to learn from"),
        ({"corpus": None}, "input is missing"),
        ({"targets": "docs"}, "give one or the other"),
        ({"out": "nowhere/model"}, "a folder that exists"),
        ({"corpus": "docs/cart.txt", "out": "docs/cart.txt"}, "also an input"),
    ],
)
def test_train_refuses(options, message):
    write("docs", REQUIREMENTS), write("numbers", {"a.txt": "1 2 3"})
    with pytest.raises(InputError, match=message):
        tracemend.train(**{"model": "wmd", "corpus": "docs", "out": "model"} | options)


@pytest.mark.parametrize(
    ("about", "message"),
    [
        ({"format": 3, "model": "wmd"}, "newer format 3"),
        ({"format": 1, "model": "wmd"}, "damaged"),
        ({"format": 1, "model": "wmd", "language": "en"}, "damaged"),
        ({}, "not a tracemend model"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused(about, message):
    save_file({"vectors": np.zeros((1, 1))}, "model", {"tracemend": json.dumps(about)})
    with pytest.raises(InputError, match=message):
        linked("model")


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin", "vectors.bin.gz"])
@pytest.mark.parametrize("model", ["wmd", "soft-cosine"])
def test_word2vec_files_bring_their_synonyms(name, model):
    vectors = KeyedVectors(2)
    vectors.add_vectors(["Automobiles", "lorries", "apples"], [[1, 0], [0.9, 0.1], [0, 1]])
    vectors.save_word2vec_format(name, binary=".bin" in name)
    sources = write("docs", {"a.txt": "an automobile"})
    targets = write("src", {"fruit.txt": "an apple", "vehicle.txt": "a lorry"})
    options = Representation(vectors=name)
    links = tracemend.link(model=model, representation=options, sources=sources, targets=targets)
    assert links.table["target"].to_list() == ["vehicle.txt", "fruit.txt"]


def test_a_stem_takes_its_first_spelling_or_else_itself():
    words = pl.Series(["the_cart", "Carts", "cart", "pars"])
    found = map_to_stems(
        TermVectors(words, np.arange(1.0, 5)[:, None]),
        StemSplitter("en"),
        pl.Series(["cart", "pars", "new"]),
    )
    assert found.vectors.ravel().tolist() == [2, 4, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not word2vec text"),
        ("cart 1 0\nprice 0 1\n", "not word2vec text"),
        ("3 2\ncart 1 0\n", "cut short"),
        ("1 3\ncart 1 0\n", "not word2vec text"),
        ("2 2\ncart 1 0\nprice nan 1\n", "vector 2 is not finite"),
        ("1 2\nwarenkorb 1 0\n", "none of this project's words"),
    ],
)
def test_a_word2vec_file_that_cannot_be_used_is_refused(text, message):
    Path("vectors.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        linked("wmd", vectors="vectors.txt")
