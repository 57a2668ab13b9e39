from datetime import timedelta

import numpy as np
import pytest

import tracemend
from tests.synthetic import history, pairs
from tracemend import candidates
from tracemend.linking.pipeline import prepare
from tracemend.models import base as projects
from tracemend.models.evidence import base as columns
from tracemend.readers.project import read_inputs


@pytest.fixture(autouse=True)
def _everything_is_large(monkeypatch):
    monkeypatch.setattr(candidates, "_PERIOD_SIZE", 16)
    monkeypatch.setattr(candidates, "_MAX_POSTINGS", 24)
    monkeypatch.setattr(candidates, "_BLOCK_CELLS", 200)
    monkeypatch.setattr(projects, "MAX_EXHAUSTIVE_PAIRS", 0)


def without_times(synthetic, lacking):
    for record in synthetic.issues + synthetic.commits:
        for field in lacking:
            record.pop(field, None)
    return synthetic


def make_search(synthetic, per_source, per_target):
    project = prepare(read_inputs(synthetic.inputs())).project
    return candidates._CandidateSearch(project.fields, project.timeline, per_source, per_target)


def test_an_exhaustive_search_finds_the_best_pairs():
    project = prepare(read_inputs(without_times(history(), ["date"]).inputs())).project
    found = candidates._CandidateSearch(project.fields, project.timeline, 3, 2).search_all()
    cosines = (project.fields.vectors["source"] @ project.fields.vectors["target"].T).toarray()
    kept = np.zeros_like(cosines)
    kept[found.sources, found.targets] = cosines[found.sources, found.targets]
    assert np.sort(kept, axis=1)[:, -3:] == pytest.approx(np.sort(cosines, axis=1)[:, -3:])
    assert np.sort(kept, axis=0)[-2:] == pytest.approx(np.sort(cosines, axis=0)[-2:])


@pytest.mark.parametrize("lacking", [[], ["closed"], ["created", "closed"], ["date"]])
@pytest.mark.parametrize(("per_source", "per_target"), [(5, 1), (40, 1), (1, 30), (500, 1)])
def test_a_search_by_period_fills_every_group(lacking, per_source, per_target):
    found = make_search(
        without_times(history(), lacking), per_source, per_target
    ).search_by_period()
    assert len(found.unique()) == len(found)
    assert np.bincount(found.sources, minlength=60).min() >= min(per_source, 120)
    assert np.bincount(found.targets, minlength=120).min() >= per_target


@pytest.mark.parametrize("lacking", [["created", "closed"], ["date"]])
def test_what_has_no_time_is_searched_in_full(lacking):
    project = prepare(read_inputs(without_times(history(), lacking).inputs())).project
    found = candidates._CandidateSearch(project.fields, project.timeline, 5, 1).search_by_period()
    cosines = (project.fields.vectors["source"] @ project.fields.vectors["target"].T).toarray()
    kept = found.to_matrix(cosines[found.sources, found.targets], cosines.shape).toarray()
    assert np.sort(kept, axis=1)[:, -5:] == pytest.approx(np.sort(cosines, axis=1)[:, -5:])


def test_rare_words_find_a_commit_far_from_its_issues_time():
    synthetic = history()
    for commit in synthetic.commits[:10]:
        commit["date"] += timedelta(days=300)
    late = {
        link for link in synthetic.links if link[1] in {c["sha"] for c in synthetic.commits[:10]}
    }
    assert late <= pairs(tracemend.link(top=20, **synthetic.inputs()).table)


def test_a_large_history_is_linked_as_well_as_a_small_one(monkeypatch):
    monkeypatch.setattr(columns, "PAIRS_AT_ONCE", 500)
    monkeypatch.setattr(columns, "_MAX_FLOAT32_PAIRS", 0)
    synthetic = history(cited=15)
    assert (
        len(pairs(tracemend.link(**synthetic.inputs()).table.filter(rank=1)) & synthetic.links)
        >= 57
    )
