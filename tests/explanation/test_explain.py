"""The verb and the command."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import tracemend
from tests import synthetic
from tests.models.similarity.projects import shop, write
from tests.repos import Repo
from tracemend import InputError


def test_the_command_explains_a_pair_without_any_extra():
    shop()
    blocked = "sys.modules.update(dict.fromkeys(['gensim', 'torch', 'sklearn', 'sentencepiece']))"
    code = f"import sys; {blocked}; from tracemend.cli import main; main()"
    options = "--sources docs --targets src --source CART.txt --target cart.py --out r.html"
    command = [sys.executable, "-c", code, "explain", *options.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Lost (2 words" in done.stderr
    assert done.stderr.endswith("Wrote r.html.\n")
    assert "shopper" in Path("r.html").read_text()


def test_only_a_page_loads_jinja2_and_the_charts():
    shop()
    blocked = "sys.modules.update(dict.fromkeys(['jinja2', 'tracemend.output.charts']))"
    code = f"import sys; {blocked}; from tracemend.cli import main; main()"
    options = "--sources docs --targets src --out r.json"
    subprocess.run([sys.executable, "-c", code, "explain", *options.split()], check=True)
    assert json.loads(Path("r.json").read_text())["pairs"] == 9


def test_a_commit_can_be_named_as_git_names_it():
    repo = Repo("repo")
    first = repo.commit("Round the total", {"cart.py": "round(total)\n"})
    repo.commit("Hash the password", {"login.py": "hash(password)\n"})
    Path("issues.csv").write_text("id,title\n1,The total is not rounded\n")
    found = tracemend.explain(issues="issues.csv", commits=repo, target="HEAD~")
    assert found.table["target"].to_list() == [first]


def test_without_links_the_parts_that_need_them_say_so():
    found = tracemend.explain(**shop(), out="r.json")
    assert "No links are known" in str(found)
    assert found.table["linked"].null_count() == 9
    document = json.loads(Path("r.json").read_text())
    assert document["tracemend"] == {"format": 1, "kind": "explanation"}
    assert (document["curves"], list(document["cases"])) == ({}, ["imbalance", "loss", "noise"])
    assert [row["id"] for row in document["sources"]] == ["cart.txt", "login.txt", "mail.txt"]


@pytest.mark.parametrize("kind", ["documents", "history"])
def test_a_pairs_parts_add_up_to_links_score_and_its_words_to_its_bits(kind):
    inputs = shop() if kind == "documents" else synthetic.history(30, cited=12).inputs()
    rows = tracemend.link(**inputs).table.filter(pl.col("status") == "suggested")
    source, target, score = rows.select("source", "target", "score").row(0)
    focus = tracemend.explain(**inputs, source=source, target=target).focus
    parts, (pair,) = focus.verdict.parts, focus.matches.to_dicts()
    assert focus.verdict.score == pytest.approx(score, abs=1e-5)
    assert expit(parts["log_odds"].sum()) == pytest.approx(score, abs=1e-5)
    assert parts["log_odds"][1] > 0
    assert parts["log_odds"][1:-1].sum() > 1  # the evidence, without baseline and calibration
    bits = dict(focus.words.group_by("kind").agg(pl.sum("bits")).rows())
    assert (bits["lost"], bits["extra"]) == pytest.approx((pair["lost_bits"], pair["extra_bits"]))
    assert bits["lost"] + bits["shared"] == pytest.approx(pair["h_source"])


@pytest.mark.parametrize(
    ("side", "own", "other"), [("source", "mail.txt", "mail.py"), ("target", "mail.py", "mail.txt")]
)
def test_one_artifact_gets_its_best_matches_and_its_own_rows(side, own, other):
    found = tracemend.explain(**shop(), **{side: own}, out="rows.csv")
    assert f"{other}: invoice, recipient" in str(found)
    assert pl.read_csv("rows.csv")[side].to_list() == [own] * 3


def test_the_things_most_worth_doing_come_first_and_group_their_sources():
    cited = '[1] Parnas, D., "On {0}", 1972.\n[2] M. Jackson, "More on {0}", 2001.'
    write("docs", {f"{word}.txt": cited.format(word) for word in ("books", "papers")})
    found = tracemend.explain(**shop(), out="r.json")
    first = found.actions[0]
    assert (first.fault, first.ids, first.gain) == (
        "no requirement",
        ["books.txt", "papers.txt"],
        2,
    )
    assert "\n1. Keep bibliographies out of the sources" in str(found)
    assert found.faults["gain"].is_sorted(descending=True)
    document = json.loads(Path("r.json").read_text())
    assert document["actions"][0]["ids"] == first.ids
    assert document["forecast"]["low"] < found.forecast.share < document["forecast"]["high"]


def test_a_new_wording_is_ranked_as_link_would_rank_it_and_changes_no_file():
    vague, better = "People get a document.", "The recipient gets the invoice by email."
    inputs = shop()
    write("docs", {"mail.txt": vague})
    found = tracemend.explain(**inputs, source="mail.txt", text=better, out="r.html")
    found.write("r.json")
    assert Path("docs/mail.txt").read_text() == vague
    rewording = found.rewording
    for before, after in (rewording.bits_given, rewording.chance, rewording.has_target):
        assert before < after
    assert "→ 1" in str(found)
    assert better in Path("r.html").read_text()
    write("docs", {"mail.txt": better})
    linked = tracemend.link(**inputs, top="all").table.filter(source="mail.txt")
    assert rewording.ranking["target"].to_list() == linked["target"].to_list()
    assert rewording.ranking["score_after"].to_list() == pytest.approx(linked["score"], abs=1e-5)


def test_a_new_wording_may_be_empty_or_hold_bytes_that_are_no_text():
    for text in ("", "caf\udce9"):
        found = tracemend.explain(**shop(), source="mail.txt", text=text, out="r.json")
        assert found.rewording.has_target[1] < 0.5


def test_a_range_is_the_whole_table_filtered(tmp_path):
    repo = Repo(tmp_path / "repo")
    first, *later = (
        repo.commit(f"Fix the {w} page", {f"{w}.py": w}) for w in ("cart", "mail", "tax")
    )
    inputs = {"sources": shop()["sources"], "commits": repo.path}
    whole, part = tracemend.explain(**inputs), tracemend.explain(**inputs, range=f"{first}..HEAD")
    assert part.table.equals(whole.table.filter(pl.col("target") != first))
    assert (sorted(part.targets["id"]), part.sample.size) == (sorted(later), 6)
    with pytest.raises(InputError, match="outside --range"):
        tracemend.explain(**inputs, range=f"{first}..HEAD", target=first[:8])


def test_given_tokens_are_used_as_they_are():
    sides = write("a", {"r.txt": "The the t.py\n1 1"}), write("b", {"t.py": "the 1 ="})
    (in_text,) = tracemend.explain(
        sources=sides[0], targets=sides[1], tokens="given"
    ).table.to_dicts()
    assert in_text["shared_terms"] == 2
    assert in_text["h_source"] == pytest.approx(np.log2(5) - 2 / 5)
    lists = {"source": ["a b", "a", "", "b"], "target": ["a b"]}
    synthetic.write_jsonl("t.jsonl", [{"id": 1, "side": s, "tokens": t} for s, t in lists.items()])
    assert tracemend.explain(tokens="t.jsonl").table.select("h_source", "shared_terms").row(0) == (
        2,
        1,
    )


def test_bpe_changes_the_measures_and_not_the_diagnosis():
    words, pieces = (tracemend.explain(**shop(), tokens=t) for t in ("conventional", "bpe-8k"))
    assert (pieces.table["h_source"] > words.table["h_source"]).all()
    assert pieces.sources.equals(words.sources)


@pytest.mark.parametrize(
    ("sources", "targets"),
    [(["of the"], ["it is"]), (["cart"], ["cart"] * 2), (["cart", "to"], ["zebra", "1"])],
)
def test_next_to_no_text_still_gives_every_output(sources, targets):
    inputs = {
        side: write(side, {f"{side}{n}.txt": text for n, text in enumerate(texts)})
        for side, texts in (("sources", sources), ("targets", targets))
    }
    links = synthetic.write_links("links.csv", [("sources0.txt", "targets0.txt")])
    for more in ({"source": "sources0.txt"}, {"links": links, "target": "targets0.txt"}):
        found = tracemend.explain(**inputs, **more, out="r.html")
        found.write("r.json")
        assert "Too short" in str(found)
        assert "nan" not in Path("r.html").read_text().split("<body>")[1].lower()


def test_outputs_among_the_targets_are_not_read_back():
    inputs = shop()
    before = tracemend.explain(**inputs)
    for suffix in ("html", "json", "csv", "jsonl"):
        before.write(f"src/out.{suffix}")
    assert tracemend.explain(**inputs, out="again.html").table.equals(before.table)
    assert Path("again.html").read_bytes() == Path("src/out.html").read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "r.pdf"}, r"end the name in \.html"),
        ({"out": "nowhere/r.html"}, "a folder that exists"),
        ({"source": "cars.txt"}, "the source 'cars.txt' is not among"),
        ({"tokens": "bpe"}, "--tokens must be conventional"),
        ({"tokens": "docs/cart.txt"}, "leave out --sources"),
        ({"technique": "magic"}, "--technique must be"),
        ({"text": "A cart."}, "add --source ID"),
        ({"model": "tfidf"}, "add --source and --target"),
    ],
)
def test_bad_options_get_one_line(options, message):
    with pytest.raises(InputError, match=message):
        tracemend.explain(**shop(), **options)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "b", "side": "target", "tokens": "x y"}', "line 2: write it like"),
        ('{"id": "b", "side": "left", "tokens": []}', "line 2: write it like"),
        ('{"id": "b", "side": "target", "tokens": [1]}', "line 2: write it like"),
        ("[", "line 2: write it like"),
        ('{"id": "a", "side": "source", "tokens": []}', "line 2: 'a' is repeated"),
        ("", 'no line has "side": "target"'),
    ],
)
def test_a_bad_file_of_tokens_is_refused_with_its_line(line, message):
    Path("t.jsonl").write_text(f'{{"id": "a", "side": "source", "tokens": ["x"]}}\n{line}\n')
    with pytest.raises(InputError, match=message):
        tracemend.explain(tokens="t.jsonl")


def test_a_short_list_item_is_a_requirement_and_no_bare_heading():
    sections = "".join(f"## FR-{n} Part {n}\n\nThe cart shall keep item {n}.\n\n" for n in range(6))
    listed = "## Security\n\n- **NFR-1**: Password hashing\n- **NFR-2**: Session-based login\n"
    Path("spec.md").write_text(f"{sections}## FR-9 Invoices\n\n{listed}")
    faults = tracemend.explain(sources="spec.md", targets=shop()["targets"]).faults
    assert faults.filter(fault="no requirement")["id"].to_list() == ["FR-9"]
