"""The sentence encoder's evidence."""

import sys

import numpy as np
import pytest

from tests.models.similarity.projects import project_of, write
from tracemend import InputError
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.encoder_features import EncoderSimilarity, select_texts
from tracemend.readers.project import read_inputs
from tracemend.text.sentence_encoder import DEFAULT_ENCODER

SOURCES = ["A customer pays for an order.", "The doors open at each station."]
TARGETS = ["def charge_credit_card(invoice)", "def unlock_train_gates(platform)", " ", "def log()"]
ALL = Pairs.grid(np.arange(2), np.arange(4))
ITALIAN = "Il sistema deve permettere al cliente di pagare un ordine con la sua carta di credito."


def test_meaning_is_found_without_shared_words_and_only_for_the_shortlist():
    shortlist = Pairs(np.array([0, 1, 1]), np.array([1, 0, 2]))
    found = EncoderSimilarity(project_of(SOURCES, TARGETS), DEFAULT_ENCODER, shortlist)(ALL)
    cosines, scores = (found[name].reshape(2, 4) for name in ("cosine", "score"))
    assert cosines[:, :2].argmax(axis=1).tolist() == [0, 1]
    assert np.isnan(cosines[:, 2:]).all()  # one is blank, and one is not on the shortlist
    assert np.isnan(scores[:, 2:]).all()
    assert scores[:, :2].mean(axis=1) == pytest.approx([0, 0], abs=1e-4)
    assert scores[:, :2].std() == pytest.approx(1, abs=1e-4)


def test_a_single_target_scores_zero():
    found = EncoderSimilarity(project_of(SOURCES, TARGETS), DEFAULT_ENCODER, ALL[:1])(ALL[:1])
    assert found["score"].tolist() == [0]


@pytest.mark.parametrize("source", [ITALIAN, "系统应允许客户使用信用卡支付订单。"])
def test_the_english_encoder_is_not_used_on_another_language(source, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    found = EncoderSimilarity(project_of([source] * 2, TARGETS), None, ALL)(ALL)
    assert all(np.isnan(values).all() for values in found.values())


def test_a_chosen_encoder_is_used_on_any_language():
    found = EncoderSimilarity(project_of([ITALIAN] * 2, TARGETS), DEFAULT_ENCODER, ALL)(ALL[:2])
    assert np.isfinite(found["cosine"]).all()


def test_offline_forbids_a_download():
    with pytest.raises(InputError, match="run once without --offline"):
        EncoderSimilarity(project_of(SOURCES, TARGETS), "nobody/nothing", ALL, offline=True)


def test_code_is_read_with_its_name_and_without_licence_or_imports():
    files = {
        "Pump.java": "/* Copyright 2020 */\npackage a.b;\nimport c.D;\n"
        "class Pump {\n  /** Checks the licence. */\n  void stop() {}\n}\n",
        "u12.c": "/* Opens a valve. */\n#include <stdio.h>\nint valve;\n",
    }
    loaded = read_inputs(
        {"sources": write("docs", {"r.txt": SOURCES[0]}), "targets": write("src", files)}
    )
    assert select_texts(loaded.targets.table).to_list() == [
        "Pump class Pump { /** Checks the licence. */ void stop() {} }",
        "/* Opens a valve. */ int valve;",
    ]
    function = select_texts(loaded.functions.units().table)[0]
    assert function == "Pump Pump.stop /** Checks the licence. */ void stop() {}"
