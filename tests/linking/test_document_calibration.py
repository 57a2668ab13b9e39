"""What scores and suggestions mean for documents."""

import random
from types import SimpleNamespace

import numpy as np
import pytest

import tracemend
from tests.synthetic import vocabulary, with_status, write_files
from tracemend.core.pairs import Pairs
from tracemend.linking.calibration import MIN_THRESHOLD, choose_threshold
from tracemend.text.sentence_encoder import DEFAULT_ENCODER


def threshold_for(scores, known=0):
    pairs = Pairs.grid(np.arange(1), np.arange(len(scores) + known))
    project = SimpleNamespace(candidates=pairs, rejected=Pairs.empty())
    return choose_threshold(lambda asked: scores[asked.targets], project, pairs[len(scores) :])


@pytest.mark.parametrize("seed", range(5))
def test_no_other_cut_has_a_better_expected_f1(seed):
    scores = np.random.default_rng(seed).beta(0.3, 1, 200)

    def expected_f1(threshold):
        chosen = scores[scores >= threshold]
        return 2 * chosen.sum() / (len(chosen) + scores.sum())

    assert expected_f1(threshold_for(scores)) == pytest.approx(max(map(expected_f1, scores)))


def test_weak_guesses_are_not_suggested_alone_or_beside_many_known_links():
    assert threshold_for(np.full(50, 0.02)) == MIN_THRESHOLD
    assert threshold_for(np.full(5, 0.3)) < 0.3 < threshold_for(np.full(5, 0.3), known=50)


def test_links_that_turn_suspect_keep_their_scores():
    rng = random.Random(0)
    words = vocabulary(rng, 400)
    topics = [words[8 * n : 8 * n + 8] for n in range(12)]
    sources = {f"r{n}": " ".join(own[:6] + topics[n - 1][:2]) for n, own in enumerate(topics)}
    targets = {f"t{n}": " ".join(own + rng.sample(words[100:], 9)) for n, own in enumerate(topics)}
    inputs = {"sources": write_files("docs", sources), "targets": write_files("src", targets)}
    for source, target, rank in (
        tracemend.link(top=3, **inputs).table["source", "target", "rank"].rows()
    ):
        decide = tracemend.accept if rank == 1 else tracemend.reject
        decide(source, target, by="A", **inputs)
    write_files("src", {name: f"{text} more" for name, text in targets.items()})
    suspects = with_status(tracemend.link(**inputs).table, "suspect")
    assert suspects.height == len(topics)
    assert suspects["score"].min() > 0.5


def test_the_thorough_model_finds_meaning_and_can_be_saved():
    needs = {"a": "A customer pays for an order.", "b": "The doors open at each station."}
    designs = {
        "x": "Unlock the train's gates.",
        "y": "Charge the credit card.",
        "z": "Write a log.",
    }
    inputs = {"sources": write_files("docs", needs), "targets": write_files("design", designs)}
    small = tracemend.Representation(encoder=DEFAULT_ENCODER)
    table = tracemend.link(model="thorough", representation=small, **inputs).table
    assert table.filter(rank=1)["target"].to_list() == ["y", "x"]
    tracemend.train(model="thorough", representation=small, out="own.safetensors", **inputs)
    assert tracemend.link(model="own.safetensors", **inputs).table.equals(table)
