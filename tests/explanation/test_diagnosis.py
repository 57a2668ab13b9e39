import numpy as np
import pytest

import tracemend
from tests import synthetic
from tests.models.similarity.projects import CODE, REQUIREMENTS, project_of, random_texts
from tracemend.explanation.diagnosis import Diagnosis
from tracemend.explanation.faults import find_near_duplicates
from tracemend.text.term_matrix import compute_idf

SOURCES, TARGETS = list(REQUIREMENTS.values()), list(CODE.values())
LICENCE = "Licensed under the terms agreed.\nDistributed without warranty or conditions.\n"


def faults_of(text, sources=SOURCES, targets=TARGETS):
    found = Diagnosis(project_of([*sources, text], targets)).faults("source")
    return {row["fault"]: row for row in found.filter(index=len(sources)).to_dicts()}


def test_a_well_worded_project_has_no_fault():
    diagnosis = Diagnosis(project_of(SOURCES, TARGETS))
    assert diagnosis.faults("source").is_empty()
    assert diagnosis.faults("target").is_empty()
    wording, bits = diagnosis.describe("source", 0)
    assert "no target has 'shopper', 'shows'" in wording
    assert "of the 1.6 bits" in bits


@pytest.mark.parametrize(("text", "words"), [("The cart.", ["cart"]), ("", []), ("It is so.", [])])
def test_too_short(text, words):
    assert faults_of(text)["too short"]["words"] == words


def test_boilerplate_is_a_text_of_little_but_copied_lines():
    licensed = [LICENCE + text for text in SOURCES]
    assert "'Distributed without warranty" in faults_of(LICENCE, licensed)["boilerplate"]["advice"]
    assert "boilerplate" not in faults_of(LICENCE + "A user locks the account and cart.", licensed)


def test_boilerplate_is_also_stock_wording_within_lines():
    formula = "The platform must provide suitable generic capability"
    found = faults_of(formula + " too.", [f"{formula}: {text}" for text in SOURCES])
    assert "platform" in found["boilerplate"]["words"]


def test_a_near_duplicate_names_the_other_text_and_how_they_differ():
    text = " ".join(SOURCES * 2)
    found = faults_of(text + " Quickly.", [*random_texts(5, 0), text])["near-duplicate"]
    assert found["words"] == ["quickly"]
    assert "like 005" in found["advice"]


def test_near_duplicates_are_found_among_many():
    texts = [
        f"{a} {b} {c}"
        for a, b, c in zip(*(random_texts(300, n, 500) for n in range(3)), strict=True)
    ]
    long = [n for n, text in enumerate(texts) if len(text.split()) > 50][:40]
    copies = [texts[n].partition(" ")[2] for n in long]
    counts = Diagnosis(project_of(texts + copies, TARGETS)).features.bags.sources
    duplicates, _ = find_near_duplicates(
        counts, compute_idf(counts), np.ones(counts.shape[0], bool)
    )
    assert duplicates[300:].tolist() == long
    assert (duplicates >= 0).sum() == 2 * len(long)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Der Kunde legt die Ware in den Korb und sieht dann auch den Preis.", "German"),
        ("El cliente añade los productos a la cesta y ve el precio de todos.", "Spanish"),
        ("用户把商品加入购物车并查看总价", "Chinese or Japanese"),
    ],
)
def test_other_language(text, language):
    found = faults_of(text)
    assert list(found) == ["other language"]
    assert f"in {language} and the targets in English" in found["other language"]["advice"]


def test_a_language_that_the_other_side_comments_in_is_no_fault():
    comment = "# Der Kunde kann sich mit dem Passwort anmelden, und das wird auch geprüft.\n"
    text = "Die Rechnung wird von der Kasse an den Empfänger geschickt."
    assert "other language" not in faults_of(text, targets=[comment + code for code in TARGETS])


def test_unmatched_vocabulary_offers_the_other_sides_word():
    found = faults_of("Buyers see the cost of merchandise and pricing.")["unmatched vocabulary"]
    assert "cost" in found["words"]
    assert "pricing" not in found["words"]
    assert "'price' for 'cost'" in found["advice"]


def test_the_chance_falls_with_the_information():
    vague, alien = "The user sees a total on the screen at night.", "Zebras graze quietly."
    chances = Diagnosis(
        project_of([*SOURCES, vague, alien], TARGETS + random_texts(17, 0))
    ).success_probabilities
    assert chances[:3].min() > chances[3] > chances[4] == 1 / 20


def test_an_issue_without_its_words_and_times_has_a_lower_chance():
    history = synthetic.history(40)
    for issue in history.issues[:5]:
        issue.update(title="Broken", body="", created=None, closed=None, assignee=None)
    for issue in history.issues[5:10]:
        issue.update(title="Broken", body="", closed=None, assignee=None)
    chances = dict(tracemend.explain(**history.inputs()).sources.select("id", "chance").rows())
    blind, dated, whole = np.split([chances[issue["id"]] for issue in history.issues], [5, 10])
    assert blind.max() == 1 / 80 < dated.min()
    assert dated.mean() < 0.6 < 0.9 < whole.mean()
