"""The sentence encoder. Its first run downloads all-MiniLM-L6-v2 and the small Granite model."""

import json
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import polars as pl
import pytest

import tracemend
from tests.models.similarity.projects import CODE, shop, write
from tracemend import InputError, Representation
from tracemend.core.arrays import unit_rows
from tracemend.models.evidence.encoder_features import THOROUGH_ENCODER
from tracemend.text.sentence_encoder import DEFAULT_ENCODER, SentenceEncoder

TEXTS = pl.Series(["A user logs in.", "Check the password", "Größe des Warenkorbs " * 200, " "])


def test_cosines_are_those_of_sentence_transformers():
    vectors = unit_rows(SentenceEncoder(DEFAULT_ENCODER).encode(TEXTS, scope=""))
    # From sentence-transformers 6.3 with its own all-MiniLM-L6-v2. A blank text is ours to define.
    assert vectors[1:] @ vectors[0] == pytest.approx([0.512489, -0.041023, 0], abs=1e-5)


def test_a_modernbert_checkpoint_gives_the_cosines_of_transformers():
    vectors = unit_rows(SentenceEncoder(THOROUGH_ENCODER, max_tokens=192).encode(TEXTS, scope=""))
    # From transformers 5.27, in full precision. The long text exceeds a local layer's window.
    assert vectors[1:] @ vectors[0] == pytest.approx([0.8432, 0.7092, 0], abs=0.005)


def test_a_checkpoint_names_the_extra_that_builds_its_graph(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match="needs the extra 'embeddings'"):
        SentenceEncoder(THOROUGH_ENCODER)


def test_documents_are_linked():
    links = tracemend.link(model="sentence-encoder", **shop())
    assert links.claims["target"].to_list() == list(CODE)


def test_a_folder_may_state_its_length():
    files = ["onnx/model.onnx", "tokenizer.json"]
    Path("model/onnx").mkdir(parents=True)
    for name in files:
        Path("model", name).symlink_to(huggingface_hub.hf_hub_download(DEFAULT_ENCODER, name))
    Path("model/sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 4}))
    vectors = SentenceEncoder("model").encode(
        pl.Series(["the cart is full", "the cart is empty"]), ""
    )
    assert np.array_equal(*vectors)


def test_a_folder_without_a_model_is_refused():
    with pytest.raises(InputError, match=r"no usable onnx/model\.onnx"):
        SentenceEncoder(write("model", {}))


def test_a_failed_download_names_the_remedy(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    options = Representation(encoder="nobody/nothing")
    with pytest.raises(InputError, match=r"could not be downloaded .* give a folder"):
        tracemend.link(model="sentence-encoder", representation=options, **shop())
