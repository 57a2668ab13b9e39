import base64
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.models.similarity.projects import CODE, REQUIREMENTS, project_of, random_texts
from tracemend.core.pairs import Pairs
from tracemend.explanation.diagnosis import Diagnosis
from tracemend.explanation.wording import find_near_duplicates
from tracemend.text.term_matrix import compute_idf

SOURCES, TARGETS = list(REQUIREMENTS.values()), list(CODE.values())
BASE64 = base64.encodebytes(np.random.default_rng(0).bytes(300)).decode()
LICENCE = "Licensed under the terms agreed.\nDistributed without warranty or conditions.\n"


def faults_of(text, sources=SOURCES, targets=TARGETS):
    found = Diagnosis(project_of([*sources, text], targets)).faults("source")
    return {row["fault"]: row for row in found.filter(index=len(sources)).to_dicts()}


def test_a_well_worded_project_has_no_fault():
    diagnosis = Diagnosis(project_of(SOURCES, TARGETS))
    assert diagnosis.faults("source").is_empty()
    assert diagnosis.faults("target").is_empty()
    outlook, wording, bits = diagnosis.describe("source", 0)
    assert "probably has a target" in outlook
    assert wording == "Its wording has no clear fault."
    assert "of the 1.6 bits" in bits


@pytest.mark.parametrize(("text", "words"), [("The cart.", ["cart"]), ("", []), ("It is so.", [])])
def test_too_short(text, words):
    assert faults_of(text)["too short"]["words"] == words


def test_boilerplate_is_a_text_of_little_but_copied_lines():
    licensed = [LICENCE + text for text in SOURCES]
    assert (
        "'Distributed without warranty" in faults_of(LICENCE, licensed)["boilerplate"]["evidence"]
    )
    assert "boilerplate" not in faults_of(LICENCE + "A user locks the account and cart.", licensed)


def test_boilerplate_is_also_stock_wording_within_lines():
    formula = "The platform must provide suitable generic capability"
    found = faults_of(formula + " too.", [f"{formula}: {text}" for text in SOURCES])
    assert "platform" in found["boilerplate"]["words"]


def test_a_near_duplicate_names_the_other_text_and_how_they_differ():
    text = " ".join(SOURCES * 2)
    found = faults_of(text + " Quickly.", [*random_texts(5, 0), text])["near-duplicate"]
    assert found["words"] == ["quickly"]
    assert "like 005" in found["evidence"]


def test_near_duplicates_are_found_among_many():
    texts = [
        f"{a} {b} {c}"
        for a, b, c in zip(*(random_texts(300, n, 500) for n in range(3)), strict=True)
    ]
    long = [n for n, text in enumerate(texts) if len(text.split()) > 50][:40]
    copies = [texts[n].partition(" ")[2] for n in long]
    counts = Diagnosis(project_of(texts + copies, TARGETS)).texts.features.bags.sources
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
    assert f"in {language} and the targets in English" in found["other language"]["evidence"]


def test_a_language_that_the_other_side_comments_in_is_no_fault():
    comment = "# Der Kunde kann sich mit dem Passwort anmelden, und das wird auch geprüft.\n"
    text = "Die Rechnung wird von der Kasse an den Empfänger geschickt."
    assert "other language" not in faults_of(text, targets=[comment + code for code in TARGETS])


def test_unmatched_vocabulary_offers_the_other_sides_word():
    found = faults_of("Buyers see the cost of merchandise in carts.")["unmatched vocabulary"]
    assert "cost" in found["words"]
    assert "carts" not in found["words"]
    assert "'price' for 'cost'" in found["remedy"]
    assert found["terms"][0] == "price"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ('[1] Parnas, D., "On carts", 1972.\n[2] M. Jackson, "Mail frames", 2001.', "bibliography"),
        ("Glossary\nCart: what a shopper fills.\nInvoice: a bill.", "glossary"),
        (
            "\n".join(f"{w} - the thing so named." for w in ("Cart", "Bill", "Key", "Tax")),
            "glossary",
        ),
        ("A cart, as it is sent:\n" + BASE64, "data"),
        ("\n".join(f"{n}, {n * 977}, {n * 31}" for n in range(20)), "data"),
        ("3.2 Cart Functions", "bare heading"),
        ("Revision history\nThe cart was added, and the mail was changed.", "front matter"),
    ],
)
def test_a_text_that_is_no_requirement_gets_no_other_advice(text, kind):
    found = faults_of(text)
    assert list(found) == ["no requirement"]
    assert kind in found["no requirement"]["evidence"]


@pytest.mark.parametrize(
    "text",
    [
        "References\nA cart shall keep the references to its products until 2030.",
        "Definitions\nThe cart shall load its definitions of prices from a file.",
        "The cart shall accept the key " + BASE64[:76] + " from the user with a password.",
        "The invoice is stored under src/main/java/org/example/shop/v2/InvoiceMailRecipientStore.",
    ],
)
def test_a_requirement_that_only_looks_like_something_else_stays_one(text):
    assert "no requirement" not in faults_of(text)


def test_pieces_of_encoded_data_are_neither_shown_nor_offered():
    text = f"Zebras shall graze quietly on wide savannas near rivers and lakes.\n{BASE64[:76]}"
    found = faults_of(text, targets=[*TARGETS, f"key = '{BASE64[77:]}'"])["unmatched vocabulary"]
    assert found["words"]
    assert all(word in text.lower().split("\n")[0] for word in found["words"])
    assert not found["terms"]


def test_a_field_is_empty_only_where_the_others_fill_it_in():
    cases = [f"Name: Case {n}\nDescription: {t}\nNotes:" for n, t in enumerate(SOURCES * 2)]
    found = Diagnosis(project_of([*cases, "Name: Pay\nDescription: TBD\nNotes:"], TARGETS))
    ((index, evidence),) = (
        found.faults("source").filter(fault="empty field")["index", "evidence"].rows()
    )
    assert (index, "field 'Description' is empty, though 6" in evidence) == (6, True)


def test_a_bundle_names_where_to_split_and_the_target_of_each_part():
    stated = [text.replace("adds", "shall add").replace("sends", "shall send") for text in SOURCES]
    found = faults_of(f"{stated[0]} {stated[2]}", stated * 2)["several requirements"]
    assert "the first is most like 000, and the second like 002" in found["evidence"]
    assert found["remedy"].startswith("Split it before 'The system shall send")
    explained = f"{stated[0]} Market research has found that people dislike doing long sums."
    assert "several requirements" not in faults_of(explained, stated)


def test_a_source_about_the_whole_system_quotes_its_phrase():
    found = faults_of("All modules shall check the user and send errors by email.")
    assert "'All modules shall'" in found["cross-cutting"]["evidence"]


def test_rivals_come_with_the_words_that_tell_them_apart():
    sending = "def send_invoice(invoice, recipient):\n    email(recipient, invoice)\n" * 9
    rivals = [f"{sending}def by_{word}():\n    pass\n" for word in ("courier", "pigeon")]
    found = faults_of(SOURCES[2], SOURCES[:2], [*TARGETS[:2], *rivals, *random_texts(12, 0)])
    assert "'courier' for 002" in found["rival targets"]["remedy"]
    assert "'pigeon' for 003" in found["rival targets"]["remedy"]


def test_a_term_is_learnt_from_known_links():
    topics = random_texts(14, 0)
    sources = [f"{text} {'trolley' * (n < 5)}" for n, text in enumerate(topics)]
    sources[4] = "Patrons push a trolley."
    names = [f"{'basket' if n < 5 else 'other'}{n}" for n in range(14)]
    project = project_of(sources, [f"push {text}" for text in topics])
    project = replace(project, targets=project.targets.with_columns(title=pl.Series(names)))
    linked = np.delete(np.arange(14), 4)
    known = project.with_labels(Pairs(linked, linked))
    (remedy,) = (
        Diagnosis(known).faults("source").filter(index=4, fault="unmatched vocabulary")["remedy"]
    )
    assert "'basket' for 'trolley' (as in the known links)" in remedy


def test_code_that_no_source_describes_is_named_with_its_own_words():
    names = ["rotate", "archive", "compress", "gzip", "backup", "restore", "snapshot", "volume"]
    names += ["disk", "quota"]
    code = "".join(f"def {name}():\n    pass\n" for name in names)
    faults = Diagnosis(project_of(SOURCES, [*TARGETS, code])).faults("target")
    ((index, words),) = faults.filter(fault="undescribed")["index", "words"].rows()
    assert index == 3
    assert set(words) < set(names)
