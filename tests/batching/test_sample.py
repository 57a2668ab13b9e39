from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

from tests.batching.projects import batch
from tests.synthetic import history, pump
from tracemend.batching.sampling import merge_samples, sample_project
from tracemend.core.artifacts import Artifacts


def test_weights_give_the_precision_of_all_links():
    """Links are right as often as their scores say, in projects of very different sizes."""
    rng, projects = np.random.default_rng(0), {}
    for name, size, lowest in (("large", 6000, 0.8), ("small", 900, 0.3), ("tiny", 3, 0.5)):
        ids, scores = [f"{name}-{n:04}" for n in range(size)], rng.uniform(lowest, 1, size)
        rows = {"source": ids, "target": ids, "score": scores, "right": rng.random(size) < scores}
        projects[name] = pl.DataFrame(rows).with_columns(status=pl.lit("suggested"))
    everything = pl.concat(projects.values())
    side = Artifacts.from_columns(everything.select(id="source", kind=pl.lit("issue")))
    estimates = []
    for seed in range(20):
        project_samples = [
            sample_project(name, rows, side, side, seed) for name, rows in projects.items()
        ]
        sample = merge_samples(project_samples, 100).join(
            everything.select("source", "right"), "source"
        )
        assert sample["weight"].sum() == pytest.approx(everything.height)
        assert sample["stratum"].value_counts()["count"].to_list() == [100] * 3
        estimates.append(np.average(sample["right"], weights=sample["weight"]))
    assert np.mean(estimates) == pytest.approx(everything["right"].mean(), abs=0.015)
    assert set(merge_samples(project_samples, 10)["source"]) < set(sample["source"])


def test_the_sheet_is_blind_and_its_answers_outlast_a_rerun(caplog):
    made = history(cited=20)
    made.inputs()
    toml = 'issues = "issues.jsonl"\nprojects = ["commits.jsonl"]'
    first, sheet = batch(toml, sample=5), Path("projects-results/sample.xlsx")
    sizes = dict(first.sample.select("stratum", "stratum_size").rows())
    assert sizes["declared"] == 20
    assert (
        sum(n for name, n in sizes.items() if "suggested" in name) == first.status["suggested"][0]
    )

    book = openpyxl.load_workbook(sheet)
    header, *rows = book.active.rows
    assert not {"score", "status", "stratum"} & {cell.value for cell in header}
    titles = {issue["id"]: issue["title"] for issue in made.issues}
    for _, source, target, correct, source_text, target_text, *_ in rows:
        assert source_text.value.startswith(titles[source.value])
        assert target_text.value.endswith(".py")
        correct.value = "yes" if (source.value, target.value) in made.links else "no"
    book.save(sheet)
    saved = sheet.read_bytes()

    assert batch(toml, sample=6).sample.equals(first.sample)
    assert sheet.read_bytes() == saved
    assert "was edited" in caplog.text
    answers, weights = pl.read_excel(sheet, sheet_id=0).values()
    judged = answers.join(weights, ["project", "source", "target"])
    assert judged["weight"].sum() == pytest.approx(sum(sizes.values()))
    assert judged.height == first.sample.height
    assert set(judged.filter(status="declared")["correct"]) == {"yes"}


def test_a_sampled_function_comes_with_its_own_text():
    pump()
    done = batch('[[projects]]\nsources = "requirements.csv"\ntargets = "src"\nunit = "function"')
    text = done.sample.filter(target="pump.py::Pump.stop")["target_text"].item()
    assert "valve.close()" in text
    assert "spin_up" not in text
