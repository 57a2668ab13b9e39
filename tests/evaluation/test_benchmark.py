import json
from pathlib import Path

import typer
from typer.testing import CliRunner

from benchmarks.dsslink.__main__ import main
from tests.evaluation.layouts import tbert_set


def benchmark(*options):
    app = typer.Typer()
    app.command()(main)
    usual = "--clones . --work work --set set --learner none --learner self-training --rounds 1"
    result = CliRunner().invoke(app, [*usual.split(), *options], catch_exceptions=False)
    return result.stdout, Path("work/record.jsonl").read_text().splitlines()


def test_a_second_run_adds_only_what_the_first_lacked():
    tbert_set()
    report, first = benchmark("--folds", "1", "--labels", "30%")
    assert "30% labels" in report
    report, second = benchmark("--folds", "1", "--full")
    assert second[: len(first)] == first
    assert len(first) < len(second)
    assert benchmark("--folds", "1", "--full") == (report, second)
    for question in ("1, 2. F1 by labels", "3. F1 by unl", "4. F1 by pairing", "5. Processor"):
        assert question in report


def test_an_extra_pool_gives_more_pseudo_links():
    tbert_set()
    tbert_set("more", seed=1)
    benchmark("--folds", "1", "--model", "evidence")
    _, lines = benchmark("--folds", "1", "--model", "evidence", "--extra", "more")
    plain, extra = (row for row in map(json.loads, lines) if row["learner"] == "self-training")
    assert extra["pseudo_links"][0] > plain["pseudo_links"][0] + 20
