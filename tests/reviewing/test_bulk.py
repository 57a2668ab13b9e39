"""`accept --min-score`, which records what the review page's bulk accept would."""

import json
import os
import subprocess
import sys

import pytest

import tracemend
from tests.repos import Repo
from tests.reviewing.served import DECISIONS, ISSUES, REQUIREMENTS, served, stored, write_levels
from tests.synthetic import EXAMPLE
from tracemend import InputError


def read_without_times():
    lines = [json.loads(line) | {"at": None} for line in DECISIONS.read_text().splitlines()]
    DECISIONS.unlink()
    return lines


@pytest.mark.parametrize("inputs", [ISSUES, REQUIREMENTS])
def test_it_records_the_very_lines_that_the_page_does(inputs):
    with served(**inputs) as server:
        server("bulk", pairs=server("above", least=0.7)["pairs"], least=0.7)
    from_page = read_without_times()
    assert tracemend.accept(min_score=0.7, yes=True, by="dev-a", **inputs).table.height > 1
    assert read_without_times() == from_page
    assert from_page[0]["reason"] == "in bulk, at a score from 0.7"


def test_a_preview_records_nothing_and_its_confirmation_respects_later_decisions():
    offer = tracemend.accept(min_score=0.7, by="dev-a", reason="for 1.2", **ISSUES)
    assert offer.table.is_empty()
    assert not DECISIONS.exists()
    first, *others = offer.preview["source", "target"].rows()
    assert all(source in str(offer) for source, _ in [first, *others])
    tracemend.reject(*first, by="dev-b", **ISSUES)
    recorded = offer.confirm().table
    assert recorded["source", "target"].rows() == others
    assert set(recorded["reason"]) == {"in bulk, at a score from 0.7; for 1.2"}
    assert offer.confirm().table.is_empty()


def test_a_range_limits_the_pairs():
    repo = Repo("repo")
    repo.commit("Send an idempotency key after a gateway timeout", {"payment.py": "retry"})
    repo.git("tag", "v1")
    last = repo.commit("Export orders as CSV for accounting", {"export.py": "csv"})
    inputs = {"issues": EXAMPLE / "issues.jsonl", "commits": "repo", "model": "tfidf"}
    assert tracemend.accept(min_score=0.05, **inputs).preview["target"].n_unique() == 2
    offer = tracemend.accept(min_score=0.05, range="v1..HEAD", **inputs)
    assert set(offer.preview["target"]) == {last}
    assert "not probabilities" in str(offer)


def test_all_relations_are_covered():
    write_levels()
    tracemend.accept(min_score=0.3, yes=True, by="dev-a")
    assert {target.partition(":")[0] for _, _, target in stored()} == {"code", "tests"}


@pytest.mark.parametrize(
    "options", [{"min_score": 0}, {"min_score": 90}, {"min_score": 1, "source": "A"}, {"seed": 1}]
)
def test_options_that_do_not_fit_are_refused(options):
    with pytest.raises(InputError, match="--min-score"):
        tracemend.accept(**options, **ISSUES)


def test_the_command_asks_only_at_a_terminal():
    command = [sys.executable, "-m", "tracemend", "accept", "--min-score=0.7", "--by=dev-a"]
    command += [f"--{name}={path}" for name, path in ISSUES.items()]
    printed = subprocess.check_output(command, input="y\n", text=True, timeout=100)
    assert "would be accepted" in printed
    assert printed.endswith("add --yes.\n")
    assert stored() == []
    keyboard, terminal = os.openpty()
    for answer, is_recorded in ((b"\n", False), (b"y\n", True)):
        os.write(keyboard, answer)
        subprocess.run(command, stdin=terminal, stdout=terminal, check=True, timeout=100)
        assert b"Accept them? [y/N]" in os.read(keyboard, 10_000)
        assert bool(stored()) == is_recorded
    os.close(keyboard)
    os.close(terminal)
