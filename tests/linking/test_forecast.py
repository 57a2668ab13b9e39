import numpy as np
import pytest

import tracemend
from tests import synthetic
from tests.models.similarity.projects import CODE, REQUIREMENTS, project_of, random_texts
from tracemend.core.options import LinkSettings, Representation
from tracemend.core.pairs import Pairs
from tracemend.linking.fit import fit
from tracemend.linking.forecast import Forecast, forecast_project
from tracemend.models.registry import load_model

SOURCES, TARGETS = list(REQUIREMENTS.values()), [*CODE.values(), *random_texts(17, 0)]


def test_the_chance_falls_with_the_information():
    vague, alien = "The user sees a total on the screen at night.", "Zebras graze quietly."
    project = project_of([*SOURCES, vague, alien], TARGETS)
    chances = Forecast.from_model(project, Pairs.empty()).chance
    assert chances[:3].min() > chances[3] > chances[4] == 1 / 20


def test_has_target_falls_when_the_target_is_taken_away_and_is_one_with_a_link():
    without_cart = project_of(SOURCES, TARGETS[1:])
    whole, part = (
        Forecast.from_model(project, Pairs.empty()).has_target
        for project in (project_of(SOURCES, TARGETS), without_cart)
    )
    assert part[0] < 0.5 < 0.75 < min(*whole, *part[1:])
    linked = Forecast.from_model(without_cart, Pairs(np.array([0]), np.array([5])))
    assert linked.has_target[0] == 1
    assert linked.has_target_by_text[0] == pytest.approx(part[0], abs=0.05)


def test_the_default_model_stands_in_for_a_similarity():
    project, none = project_of(SOURCES, TARGETS), Pairs.empty()
    similarity = fit(project, load_model("tfidf", Representation(), 0), none, LinkSettings())
    given, default = (Forecast.from_model(project, none, f).has_target for f in (similarity, None))
    assert given.tolist() == default.tolist()


def test_a_projects_forecast_ignores_sources_without_a_target_and_narrows_with_more():
    chance, has_target = np.array([0.8, 0.1]), np.array([1.0, 0.0])
    few, many = (forecast_project(chance.repeat(n), has_target.repeat(n), 0.05) for n in (10, 1000))
    assert (few.share, many.share) == pytest.approx((0.8, 0.8))
    assert few.low < many.low < many.high < few.high


def test_an_issue_without_its_words_and_times_has_a_lower_chance():
    history = synthetic.history(40)
    for issue in history.issues[:5]:
        issue.update(title="Broken", body="", created=None, closed=None, assignee=None)
    for issue in history.issues[5:10]:
        issue.update(title="Broken", body="", closed=None, assignee=None)
    found = tracemend.explain(**history.inputs())
    chances = dict(found.sources.select("id", "chance").rows())
    blind, dated, whole = np.split([chances[issue["id"]] for issue in history.issues], [5, 10])
    assert blind.max() == 1 / 80 < dated.min()
    assert dated.mean() < 0.6 < 0.9 < whole.mean()
    assert "Export the issues with their closing times" in [a.headline for a in found.actions]
