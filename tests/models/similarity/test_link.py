"""The similarities as models of `link`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import tracemend
from tests.models.similarity.projects import CODE, REQUIREMENTS, shop
from tests.repos import Repo
from tracemend import InputError, Representation
from tracemend.models.similarity.techniques import TECHNIQUES

TRUE_LINKS = list(zip(REQUIREMENTS, CODE, strict=True))
# Three short texts are too few for doc2vec to learn from.
BY_TERMS = [name for name in TECHNIQUES if not name.startswith("doc2vec")]


def run(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize("model", BY_TERMS)
def test_documents_are_linked(model):
    links = tracemend.link(model=model, **shop())
    assert links.claims.select("source", "target").rows() == TRUE_LINKS
    assert links.table["reasons"].str.ends_with("uncalibrated similarity").all()
    assert links.learner is None


@pytest.mark.parametrize("model", TECHNIQUES)
def test_issues_are_ranked_against_commits(model):
    repo = Repo("repo")
    commits = [repo.commit("Some work", {name: code}) for name, code in CODE.items()]
    issues = [{"id": f"SHOP-{n}", "title": text} for n, text in enumerate(REQUIREMENTS.values(), 1)]
    Path("issues.jsonl").write_text("\n".join(map(json.dumps, issues)))
    links = tracemend.link(model=model, issues="issues.jsonl", commits=repo.path)
    assert links.table.height == 9
    assert links.summary().startswith("3 issues, 3 commits: ")
    if model in BY_TERMS:
        assert links.claims["target"].to_list() == commits


def test_bpe_pieces_replace_stems():
    by_pieces = tracemend.link(model="bm25", representation=Representation("bpe-8k"), **shop())
    assert (
        by_pieces.table["score"].sum()
        != tracemend.link(model="bm25", **shop()).table["score"].sum()
    )
    assert by_pieces.table.filter(rank=1)["source"].to_list() == list(REQUIREMENTS)


def test_the_summary_names_the_sides_the_skipped_and_the_scale():
    inputs = shop()
    Path("src/logo.png").write_bytes(b"\x89PNG\0\0\0")
    assert tracemend.link(model="tfidf", **inputs).summary().splitlines() == [
        "3 sources, 3 targets: 0 links declared, 3 suggested, 0 sources with neither.",
        "Skipped binary files (1).",
        "Scores are uncalibrated similarities, not probabilities.",
    ]


@pytest.mark.parametrize("model", ["soft-cosine", "doc2vec-cosine"])
def test_only_the_seed_changes_the_bytes(model):
    inputs = shop()
    command = f"-m tracemend link --sources docs --targets src --model {model} --out other.csv"
    assert run(*command.split(), PYTHONHASHSEED="7", TRACEMEND_CACHE="elsewhere").returncode == 0
    for out, seed in (("cold.csv", 0), ("cached.csv", 0), ("seeded.csv", 1)):
        tracemend.link(model=model, out=out, seed=seed, **inputs)
    assert len({Path(f"{name}.csv").read_bytes() for name in ("other", "cold", "cached")}) == 1
    assert not pl.read_csv("seeded.csv").equals(pl.read_csv("cold.csv"))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("glove", {}, "--model must be evidence, .*tfidf, .* not 'glove'"),
        ("tfidf", {"tokens": "bpe"}, "--tokens must be one of"),
        ("evidence", {"tokens": "bpe-8k"}, "--tokens does not apply to evidence"),
        ("lsi", {"encoder": "some"}, "--encoder does not apply to lsi"),
        ("sentence-encoder", {"vectors": "v.txt"}, "--vectors does not apply"),
        ("wmd", {"vectors": "v.txt", "tokens": "bpe-8k"}, "--tokens does not apply to wmd with"),
        ("wmd", {"vectors": "v.txt"}, "v.txt: cannot be read"),
        ("doc2vec-cosine", {"vectors": "docs/cart.txt"}, "serves wmd, soft-cosine, not doc2vec"),
    ],
)
def test_options_that_do_not_fit_are_refused(model, options, message):
    with pytest.raises(InputError, match=message):
        tracemend.link(model=model, representation=Representation(**options), **shop())


@pytest.mark.parametrize(
    ("model", "module", "extra"),
    [
        ("soft-cosine", "gensim", "vectors"),
        ("wmd", "ot", "vectors"),
        ("sentence-encoder", "onnxruntime", "embeddings"),
    ],
)
def test_a_missing_extra_gives_its_install_command(model, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"(?i)extra '{extra}'; run: .* pip install .*{module}>="):
        tracemend.link(model=model, out="links.csv", **shop())


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("train --help", {"numpy", "polars"}),
        ("link --sources docs --targets src --model bm25", {"gensim", "ot", "onnxruntime"}),
    ],
)
def test_commands_import_only_what_they_need(command, unwanted):
    shop()
    done = run("-X", "importtime", "-m", "tracemend", *command.split())
    assert done.returncode == 0
    assert not unwanted & set(done.stderr.split())


def test_help_names_every_model():
    shown = "".join(run("-m", "tracemend", "link", "--help").stdout.split())
    assert all(name in shown for name in [*TECHNIQUES, "sentence-encoder"])
