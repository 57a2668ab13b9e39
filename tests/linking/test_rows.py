"""What `--top`, `--per`, `--pairing` and `--seed` promise of the rows."""

import random
import shutil
from pathlib import Path

import polars as pl
import pytest

import tracemend
from tests.synthetic import history, pairs, with_status
from tracemend import candidates
from tracemend.linking import pair_selection


@pytest.fixture
def inputs():
    return history(40, cited=12).inputs()


def claims(links):
    return links.claims.select("source", "target", "status").sort(pl.all())


@pytest.mark.parametrize("per", ["source", "target"])
@pytest.mark.parametrize("top", [1, 10, 35])
def test_top_fills_each_group_and_ranks_count_from_one(inputs, per, top):
    table = tracemend.link(top=top, per=per, **inputs).table
    other = "target" if per == "source" else "source"
    assert table.equals(table.sort(per, -pl.col("score"), other))
    assert table.select(pl.col("rank") == pl.int_range(1, pl.len() + 1).over(per)).to_series().all()
    assert table.group_by(per).len()["len"].to_list() == [top] * (40 if per == "source" else 80)


def test_top_and_per_change_no_claim(inputs):
    expected = claims(tracemend.link(**inputs))
    for options in ({"top": 0}, {"top": "all"}, {"per": "target"}, {"per": "target", "top": "all"}):
        assert claims(tracemend.link(**options, **inputs)).equals(expected)
    assert with_status(tracemend.link(top=0, **inputs).table, "candidate").is_empty()


@pytest.mark.parametrize("per", ["source", "target"])
def test_all_pairs_come_in_blocks_with_the_same_scores(inputs, per, monkeypatch):
    few = tracemend.link(**inputs).table
    monkeypatch.setattr(candidates, "PAIRS_AT_ONCE", 500)
    tracemend.link(top="all", per=per, out="all.csv", **inputs)
    everything = pl.read_csv("all.csv")
    assert len(pairs(everything)) == everything.height == 40 * 80
    assert everything[per].is_sorted()
    both = few.join(everything, ["source", "target"])
    assert both["score"].to_list() == pytest.approx(both["score_right"].to_list(), abs=1e-5)


@pytest.mark.parametrize("per", ["source", "target"])
def test_many_candidates_are_ranked_in_blocks_with_the_same_rows(inputs, per, monkeypatch):
    whole = tracemend.link(per=per, learner="none", **inputs).table
    monkeypatch.setattr(pair_selection, "RANKED_AT_ONCE", 200)
    in_blocks = tracemend.link(per=per, learner="none", **inputs).table
    assert whole.select(per, "rank").equals(in_blocks.select(per, "rank"))
    both = whole.join(in_blocks, ["source", "target", "status"])
    assert both.height == whole.height
    assert both["score"].to_list() == pytest.approx(both["score_right"].to_list(), abs=1e-5)


@pytest.mark.parametrize("pairing", ["window", "random", "all"])
def test_declared_links_are_kept_under_every_pairing(inputs, pairing):
    table = tracemend.link(pairing=pairing, **inputs).table
    assert with_status(table, "declared").height == 12


def test_the_same_input_gives_the_same_bytes_cold_warm_or_reordered():
    project = history(cited=20)

    def written():
        tracemend.link(out="out.csv", learner="label-propagation", **project.inputs())
        return Path("out.csv").read_bytes()

    cold, warm = written(), written()
    random.Random(0).shuffle(project.issues)
    project.commits.reverse()
    shutil.rmtree(".cache")
    assert cold == warm == written()


def test_a_cache_from_an_earlier_state_has_no_effect():
    tracemend.link(**history(30).inputs())
    inputs = history(45).inputs()
    warm = tracemend.link(**inputs).table
    shutil.rmtree(".cache")
    assert warm.equals(tracemend.link(**inputs).table)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_a_result_given_back_as_links_declares_no_guess(inputs, suffix):
    first = tracemend.link(out="links" + suffix, **inputs)
    again = tracemend.link(links="links" + suffix, **inputs)
    assert claims(again).equals(claims(first))
