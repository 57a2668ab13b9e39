import random

import polars as pl
import pytest

import tracemend
from tests.synthetic import (
    EXAMPLE,
    pairs,
    vocabulary,
    with_status,
    write_files,
    write_jsonl,
    write_links,
)
from tracemend.models import base

SHOP = {"sources": EXAMPLE / "requirements.md", "targets": EXAMPLE / "src"}


def firsts(table):
    return dict(table.filter(rank=1).select("source", "target").rows())


def test_each_requirement_of_the_example_finds_its_file():
    table = tracemend.link(**SHOP).table
    files = ["cart", "accounts", "search", "invoice", "payment", "stock"]
    assert firsts(table) == {f"REQ-{n}": f"{name}.py" for n, name in enumerate(files, 1)}
    declared = with_status(table, "declared").select("source", "relation", "origin")
    assert declared.rows() == [("REQ-4", "implements", "line 2")]


def test_any_kind_of_source_pairs_with_any_kind_of_target():
    to_files = firsts(
        tracemend.link(issues=EXAMPLE / "issues.jsonl", targets=SHOP["targets"]).table
    )
    assert (to_files["SHOP-2"], to_files["SHOP-7"]) == ("accounts.py", "stock.py")
    table = tracemend.link(sources=SHOP["sources"], commits=EXAMPLE / "commits.jsonl").table
    assert "reset tokens" in table.filter(source="REQ-2", rank=1)["target_title"].item()


def test_reasons_name_the_lines_that_match():
    filler = "".join(f"counter_{n} = increment(counter_{n})\n" for n in range(100))
    files = {"long.py": filler + "def refund_voucher(voucher):\n    pass\n" + filler}
    targets = write_files("src", files | {f"other{n}.py": "def paint(): pass" for n in range(5)})
    sources = write_files("docs", {"a.txt": "Refund a voucher.", "b.txt": "Paint the wall."})
    table = tracemend.link(sources=sources, targets=targets).table
    reasons = table.filter(source="a.txt", target="long.py")["reasons"]
    first, last = reasons.str.extract_groups(r"lines (\d+)-(\d+)").item().values()
    assert int(first) <= 101 <= int(last) < int(first) + 30


@pytest.mark.parametrize(
    ("requirements", "code"),
    [
        (
            ["Il cliente può annullare le prenotazioni della sua camera", "Si stampano le fatture"],
            ["class AnnullaPrenotazione {}", "class StampaFattura {}"],
        ),
        (
            ["Die Bestellungen werden von dem Kunden storniert", "Es gibt auch die Rechnungen"],
            ["def bestellung(): pass", "def rechnung(): pass"],
        ),
        (["用户可以重置密码", "系统应导出订单报表"], ["// 重置用户的密码", "// 导出订单"]),
    ],
)
def test_other_languages_are_matched(requirements, code):
    sources = write_files("docs", dict(zip(["a", "b"], requirements, strict=True)))
    targets = write_files("src", dict(zip(["y", "x", "w"], [*code, "int main;"], strict=True)))
    table = tracemend.link(sources=sources, targets=targets).table
    assert firsts(table) == {"a": "y", "b": "x"}
    assert table.filter(rank=1)["reasons"].str.contains("shares '").all()


def test_a_set_traced_to_itself_has_no_self_links():
    for top in (10, "all"):
        table = tracemend.link(sources=SHOP["sources"], targets=SHOP["sources"], top=top).table
        assert table.height == 6 * 5
        assert table.filter(pl.col("source") == pl.col("target")).is_empty()


def test_requirements_and_earlier_results_among_the_targets_are_left_out():
    write_files("project", {"docs/spec.md": "# REQ-1 Cart\nSum it.\n# REQ-2 Search\nFind it."})
    write_files("project", {"cart.py": "def cart(): pass", "search.py": "def search(): pass"})
    inputs = {"sources": "project/docs", "targets": "project", "out": "project/links.csv"}
    first, second = tracemend.link(**inputs).table, tracemend.link(**inputs).table
    assert set(first["target"]) == {"cart.py", "search.py"}
    assert second.equals(first)


def test_known_links_of_like_sources_reveal_what_words_cannot():
    """Every source on a subject links to one file that shares no word with it."""
    rng = random.Random(0)
    words = vocabulary(rng, 900)
    subjects = [words[n * 10 : n * 10 + 10] for n in range(5)]
    names = rng.sample(words[100:], 40)
    sources = {name: " ".join(rng.sample(subjects[n % 5], 6)) for n, name in enumerate(names)}
    targets = {f"file{n}": " ".join(rng.sample(words[100:], 30)) for n in range(30)}
    links = [(name, f"file{n % 5 * 6}") for n, name in enumerate(names)]
    inputs = {"sources": write_files("docs", sources), "targets": write_files("src", targets)}

    def found(**known):
        return len(set(links[15:]) & pairs(tracemend.link(**inputs, **known).table.filter(rank=1)))

    assert found() <= 8
    assert found(links=write_links("known.csv", links[:15])) >= 17


def test_pairs_beyond_the_candidates_are_scored_and_not_claimed(monkeypatch):
    monkeypatch.setitem(base.CANDIDATES_PER_SOURCE, "documents", 2)
    table = tracemend.link(top="all", **SHOP).table
    assert table.height == 6 * 8
    assert table["score"].is_between(0, 1).all()
    assert firsts(table)["REQ-6"] == "stock.py"


@pytest.mark.parametrize("text", ["the", "?!", "one word"])
def test_the_smallest_project_gives_one_row(text):
    sources, targets = write_files("docs", {"a": text}), write_files("src", {"b": text})
    (score,) = tracemend.link(sources=sources, targets=targets).table["score"]
    assert 0 <= score < 1


def test_a_licence_header_changes_no_suggestion():
    licence = "".join(
        f"# Clause {word} of the terms of this licence.\n"
        for word in vocabulary(random.Random(0), 30)
    )
    files = {path.name: path.read_text() for path in SHOP["targets"].glob("*.py")}
    files |= {f"package{n}/__init__.py": "" for n in range(6)}

    def claims(header):
        targets = write_files("src", {name: header + text for name, text in files.items()})
        return pairs(tracemend.link(sources=SHOP["sources"], targets=targets).claims)

    assert claims(licence) == claims("")
    assert len(claims(licence)) <= 8


@pytest.mark.parametrize(
    "others", [{}, {"a/x": "yellow banana", "b/x": "yellow banana", "empty.py": ""}]
)
def test_among_few_targets_only_a_real_match_is_suggested(others):
    sources = write_files("docs", {"match": "Encrypt passwords", "stray": "Giraffes eat leaves"})
    targets = write_files("src", {"crypt.py": "def encrypt(password): pass"} | others)
    assert pairs(tracemend.link(sources=sources, targets=targets).claims) == {("match", "crypt.py")}


@pytest.mark.parametrize("size", [30, 700])
def test_texts_from_one_template_give_the_same_scores_each_time(size):
    words = vocabulary(random.Random(0), 2 * size)
    rows = "".join(f"R-{n},The system shall offer {words[n]}\n" for n in range(size))
    write_files(".", {"spec.csv": "id,text\n" + rows})
    first, second = (tracemend.link(sources="spec.csv", targets="spec.csv").table for _ in range(2))
    assert first.equals(second)


def test_a_similarity_looks_past_each_document_s_own_copy():
    folder = SHOP["targets"]
    table = tracemend.link(sources=folder, targets=folder, model="tfidf", top=3).table
    assert table.height == 8 * 3
    assert not with_status(table, "suggested").is_empty()


@pytest.mark.parametrize(
    ("identifier", "message", "relation"),
    [
        ("SRS_4.2", "Implement SRS_4.2", "implements"),
        ("REQ-12", "Add login\n\nFor REQ-12.", "implements"),
        ("REQ-12", 'Revert "REQ-12 add login"', "reverts"),
        ("REQ-12", "Implement SYS-REQ-12", None),
        ("12", "Fixes #12", None),
    ],
)
def test_a_commit_names_a_requirement_as_code_does(identifier, message, relation):
    write_files(".", {"spec.csv": f"id,text\n{identifier},Users log in\n"})
    commits = write_jsonl("commits.jsonl", [{"sha": "a1", "message": message}])
    (row,) = tracemend.link(sources="spec.csv", commits=commits).table.to_dicts()
    assert (row["relation"], row["status"] == "declared") == (relation, relation is not None)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({**SHOP, "pairing": "window"}, "the window needs"),
        (dict.fromkeys(SHOP, SHOP["targets"] / "log.py"), "the source itself"),
    ],
)
def test_a_run_that_can_have_no_pairs_is_refused(options, cause):
    with pytest.raises(tracemend.InputError, match=cause):
        tracemend.link(out="links.csv", **options)
