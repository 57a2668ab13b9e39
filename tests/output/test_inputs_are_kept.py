"""`--out` replaces no input, also in the verbs that read in a way of their own."""

from pathlib import Path

import pytest

import tracemend
from tests.models.similarity.projects import REQUIREMENTS, write
from tracemend import InputError

DECISIONS = ".tracemend/decisions.jsonl"
SIDES = {"sources": "docs", "targets": "docs"}


@pytest.fixture(autouse=True)
def project():
    write("docs", REQUIREMENTS)
    tracemend.waive("cart.txt", side="source", reason="Bought in", by="dev-a", **SIDES)
    Path("tracemend.toml").write_text("offline = true\n")


@pytest.mark.parametrize("inputs", [SIDES, {"corpus": "docs"}])
@pytest.mark.parametrize("out", [DECISIONS, "tracemend.toml", "docs/cart.txt"])
def test_a_similarity_is_not_saved_over_an_input(inputs, out):
    before = Path(out).read_bytes()
    with pytest.raises(InputError, match="also an input"):
        tracemend.train(model="tfidf", tokens="bpe-8k", out=out, **inputs)
    assert Path(out).read_bytes() == before


def test_an_explanation_of_tokens_is_not_written_over_the_decisions():
    line = '{{"id": "a", "side": "{}", "tokens": ["cart"]}}\n'
    Path("tokens.jsonl").write_text(line.format("source") + line.format("target"))
    with pytest.raises(InputError, match="also an input"):
        tracemend.explain(tokens="tokens.jsonl", out=DECISIONS)


def test_each_of_several_reports_is_kept_off_the_inputs():
    with pytest.raises(InputError, match="also an input"):
        tracemend.check(out=["report.json", "docs/cart.txt"], **SIDES)
    with pytest.raises(InputError, match="drop --format"):
        tracemend.check(out=["report.json", "report.xml"], format="json", **SIDES)
    assert not Path("report.json").exists()
