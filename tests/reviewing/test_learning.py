"""What decisions do to the scores of the pairs that are still open."""

import random
from pathlib import Path

import polars as pl
import pytest

import tracemend
from tests.synthetic import vocabulary, write_jsonl

INPUTS = {"sources": "needs.jsonl", "targets": "code"}
TOPICS = range(8)


@pytest.fixture(autouse=True)
def project():
    """Each requirement shares words with six files, which are of two kinds."""
    rng = random.Random(0)
    words = iter(rng.sample(vocabulary(rng, 900), 600))
    Path("code").mkdir()
    needs = []
    for topic in TOPICS:
        own = [next(words) for _ in range(6)]
        needs.append({"id": f"REQ-{topic}", "title": " ".join(own)})
        for kind, matched in (("main", own[:5]), ("demo", own[1:])):
            shared = matched + [next(words) for _ in range(12)]
            for number in range(3):
                text = " ".join([*shared, next(words), next(words)])
                Path(f"code/{kind}{topic}{number}.txt").write_text(text)
    write_jsonl("needs.jsonl", needs)


def scores():
    rows = tracemend.link(top="all", **INPUTS).table.filter(pl.col("status") != "accepted")
    return {
        (source, target): score
        for source, target, score in rows["source", "target", "score"].rows()
    }


def test_accepting_one_link_says_nothing_against_the_next():
    before = scores()
    for topic in TOPICS:
        tracemend.accept(f"REQ-{topic}", f"main{topic}0.txt", by="dev-a", **INPUTS)
    after = scores()
    for topic in TOPICS:
        pair = f"REQ-{topic}", f"main{topic}1.txt"
        assert after[pair] > before[pair]


def test_a_rejection_counts_most_against_the_files_like_it():
    before = scores()
    tracemend.reject("REQ-0", "demo00.txt", by="dev-a", **INPUTS)
    after = scores()
    like, unlike, elsewhere = (
        after[pair] / (1 - after[pair]) / before[pair] * (1 - before[pair])  # the odds ratio
        for pair in (("REQ-0", "demo01.txt"), ("REQ-0", "main01.txt"), ("REQ-1", "demo11.txt"))
    )
    assert like < unlike < 1
    assert elsewhere == pytest.approx(1)
