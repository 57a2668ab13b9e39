"""The deep models, with a tiny encoder."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch

import tracemend
from tests.synthetic import EXAMPLE, history, pairs, write_links
from tracemend import Learning
from tracemend.core.options import LinkSettings
from tracemend.core.pairs import Pairs
from tracemend.linking.fit import fit
from tracemend.linking.pipeline import prepare
from tracemend.models.base import Examples
from tracemend.models.deep.encoder import Hardware, TransformerEncoder, load_encoder
from tracemend.models.deep.model import DeepModel
from tracemend.models.deep.network import ClassifierHead
from tracemend.models.deep.training import fit_whitening, loss
from tracemend.models.registry import load_model
from tracemend.readers.project import read_inputs

ONE_ROUND = Learning(rounds=1)
SHAPES = [
    ("tbert", {}),
    ("tbert", {"architecture": "twin"}),
    ("tbert", {"architecture": "single"}),
    ("btlink", {}),
]


def project_of(made):
    return prepare(read_inputs(made.inputs())).project


def trained(project, model, options, learner="none", **given):
    settings = LinkSettings(learner=learner, learning=ONE_ROUND)
    return fit(project, load_model(model, options, 0), project.known, settings, **given).model


def weights(model):
    return {name: value.clone() for name, value in model._network.state_dict().items()}


def found_first(links, made):
    hidden = links.table.filter(rank=1).filter(links.table.filter(rank=1)["status"] != "declared")
    return len(pairs(hidden) & made.links) / hidden.height


@pytest.mark.parametrize(
    ("model", "options", "learner"),
    [
        *((*shape, "self-training") for shape in SHAPES),
        *(
            (model, {}, learner)
            for model in ("tbert", "btlink")
            for learner in ("label-propagation", "tracefun")
        ),
    ],
)
def test_each_model_finds_hidden_links_under_each_learner(tiny, model, options, learner):
    made = history(20, cited=10)
    links = tracemend.link(
        model=model,
        learner=learner,
        learning=Learning(rounds=1, neighbours=5, threshold=0.5),
        representation=tiny(**options),
        **made.inputs(),
    )
    assert found_first(links, made) >= 0.6
    assert f"Learnt by {learner}" in links.summary()
    assert "uncalibrated" in links.summary()
    assert links.table.filter(status="suggested")["source"].is_unique().all()


def test_fine_tuning_learns_words_that_the_two_sides_do_not_share(tiny):
    made, rng = history(48, cited=32), random.Random(0)
    words = sorted({word for issue in made.issues for word in issue["body"].split()})
    for number, (issue, fix) in enumerate(zip(made.issues, made.commits[::2], strict=True)):
        issue |= {"title": words[number % 4], "body": rng.choice(words[8:])}
        key = f"{issue['id']} " * (number < 32)
        fix |= {"message": key + words[4 + number % 4], "diff": "", "files": []}
    made.commits = made.commits[::2]
    project = project_of(made)
    sources = project.sources.indices(
        project.sources["id"].filter(
            project.sources["id"].is_in([i["id"] for i in made.issues[32:]])
        )
    )
    asked = Pairs.grid(sources, np.arange(48))
    topics = [
        np.array([words.index(title.strip()) % 4 for title in side["title"]])
        for side in (project.sources, project.targets)
    ]
    is_match = topics[0][asked.sources] == topics[1][asked.targets]

    def lead(**options):
        scores = trained(project, "tbert", tiny(**options)).score(asked)
        return (scores[is_match][:, None] > scores[~is_match]).mean()

    assert lead(learning_rate=1e-9) < 0.75
    assert lead(updates=30, learning_rate=3e-3) > 0.95


@pytest.mark.parametrize(("model", "options"), SHAPES)
def test_every_encoder_is_trained_and_the_first_model_stays(tiny, model, options):
    project = project_of(history(10, cited=5))
    make_model = load_model(model, tiny(frozen_layers=1, **options), 0)
    before = weights(make_model(project))
    after = weights(fit(project, make_model, project.known, LinkSettings(learning=ONE_ROUND)).model)
    assert all(
        torch.equal(value, before[name]) for name, value in weights(make_model(project)).items()
    )
    dense = [name for name in after if name.startswith("stack") and name.endswith("dense.weight")]
    changed = {name for name in after if not torch.equal(after[name], before[name])}
    assert {name for name in dense if "layer.1." in name} <= changed
    assert not [name for name in changed if "embeddings" in name or "layer.0." in name]
    copies = {name.split(".")[1] for name in dense}
    assert len(copies) == (2 if model == "btlink" or options.get("architecture") == "twin" else 1)


@pytest.mark.parametrize("model", ["tbert", "btlink"])
def test_nothing_is_encoded_twice_and_company_changes_no_score(tiny, model, monkeypatch):
    project = project_of(history(10, cited=5))
    first, second = (trained(project, model, tiny()) for _ in range(2))
    asked, read, forward = Pairs.grid(np.arange(10), np.arange(20)), [], TransformerEncoder.forward
    alone = [first.score(asked[n : n + 1])[0] for n in range(0, 200, 23)]
    monkeypatch.setattr(
        TransformerEncoder, "forward", lambda s, texts: read.extend(texts) or forward(s, texts)
    )
    second.embed(asked)
    assert second.score(asked)[::23] == pytest.approx(alone, abs=2e-3)
    assert len(read) == (10 + 20 if model == "tbert" else 2 * 200)


@pytest.mark.parametrize("model", ["tbert", "btlink"])
def test_recomputing_activations_gives_the_same_gradients(tiny, model, monkeypatch):
    project = project_of(history(10, cited=5))
    tuned = trained(project, model, tiny())
    batch = Examples.from_pairs(project.known, project.candidates[:9])

    def gradients():
        return torch.autograd.grad(
            loss(tuned._network, tuned._texts, batch), list(tuned._network.parameters())
        )

    kept = gradients()
    monkeypatch.setattr("tracemend.models.deep.encoder._CELLS_KEPT", 0)
    torch.testing.assert_close(gradients(), kept, atol=1e-3, rtol=0.02)


def test_the_default_encoder_stays_as_it_is_and_reads_each_text_and_title_once(
    tiny, default_encoder, monkeypatch
):
    project, read, forward = project_of(history(10, cited=5)), [], TransformerEncoder.forward
    make_model = load_model("tbert", tiny(encoder=default_encoder), 0)
    before = weights(make_model(project))
    monkeypatch.setattr(
        TransformerEncoder, "forward", lambda s, texts: read.extend(texts) or forward(s, texts)
    )
    monkeypatch.setattr(DeepModel, "estimate_seconds", lambda *_: 0)  # it times some texts
    settings = LinkSettings(learner="self-training", learning=ONE_ROUND)
    model = fit(project, make_model, project.known, settings).model
    model.score(Pairs.grid(np.arange(10), np.arange(20)))
    assert len(read) == len(set(read)) == 2 * (10 + 20)
    changed = [name for name, value in weights(model).items() if not value.equal(before[name])]
    assert {name.split(".")[0] for name in changed} == {"head"}


def test_a_text_is_pooled_as_its_encoder_was_trained(encoder, default_encoder):
    for folder, tokens in [(encoder, slice(None)), (default_encoder, slice(1))]:
        loaded = load_encoder(str(folder), 32)
        ids = torch.tensor([loaded.tokenizer.encode("vatopo zazomu").ids])
        expected = loaded.transformer(ids).last_hidden_state[:, tokens].mean(dim=1)
        torch.testing.assert_close(loaded.encode(["vatopo zazomu"]), expected, atol=1e-4, rtol=0)


def test_a_direction_in_which_all_texts_vary_does_not_hide_the_others():
    torch.manual_seed(0)
    # The two sides of a link agree, but for one direction that is spread over every axis.
    links = torch.randn(200, 1, 32) + 3 * torch.randn(200, 2, 1)
    others = torch.stack([links[:, 0], links[:, 1].roll(1, dims=0)], dim=1)
    head = ClassifierHead(32, [32]).eval()
    gaps = head.standardise(others, others.mean(dim=0), fit_whitening(others))
    head.initialise(float(gaps.std()))
    assert (head(links)[:, None] > head(others)).float().mean() > 0.95


def test_bf16_and_float32_agree(tiny):
    project = project_of(history(10, cited=5))
    tuned, scores = trained(project, "tbert", tiny(device="cpu")), []
    for has_bf16 in (True, False):
        tuned._network.hardware = Hardware("cpu", has_bf16)
        fresh = DeepModel(tuned._network, project, tuned._texts, is_trained=True)
        scores.append(fresh.score(project.candidates))
    assert 0 < np.abs(scores[0] - scores[1]).max() < 0.05


@pytest.mark.parametrize("model", ["tbert", "btlink"])
def test_a_warm_start_needs_no_links(tiny, model):
    made = history(20)
    links = tracemend.link(model=model, representation=tiny(warm_start=4), **made.inputs())
    assert found_first(links, made) >= 0.6
    assert "messages and diffs alone" in links.summary()


def test_a_single_issue_is_enough(tiny):
    ranks = []
    for kept in range(5):
        made = history(20)
        made.issues = made.issues[kept : kept + 1]
        options = {"representation": tiny(warm_start=1), "top": "all", **made.inputs()}
        table = tracemend.link(model="tbert", **options).table
        ranks.append(table.filter(target=made.commits[2 * kept]["sha"])["rank"].item())
    assert np.median(ranks) <= 4  # of 40


def test_a_rejected_pair_is_learnt_as_a_non_link(tiny):
    made = history(20, cited=10)
    project = project_of(made)
    unlabelled = project.candidates[~project.candidates.has_source_in(project.known.sources)]
    options = tiny(updates=10, learning_rate=1e-3)
    scores = trained(project, "tbert", options).score(unlabelled)
    best = unlabelled[np.argsort(-scores)[:2]]
    taught = trained(replace(project, rejected=best), "tbert", options, "self-training")
    assert taught.score(best).max() < 0.5 < np.sort(scores)[-2]


def test_training_sees_no_artifact_outside_a_given_pool(tiny, monkeypatch):
    project, read, forward = project_of(history(20, cited=5)), set(), TransformerEncoder.forward
    pool = Pairs.grid(np.arange(8), np.arange(12))
    monkeypatch.setattr(
        TransformerEncoder, "forward", lambda s, texts: read.update(texts) or forward(s, texts)
    )
    monkeypatch.setattr(DeepModel, "estimate_seconds", lambda *_: 0)  # it reads, but does not learn
    for learner in ("self-training", "tracefun"):
        texts = trained(project, "tbert", tiny(), learner, pool=pool)._texts
    inside = pool | project.known
    assert read & set(texts.sources) <= set(texts.sources[inside.sources])
    assert set() < read & set(texts.targets) <= set(texts.targets[inside.targets])


def test_documents_are_linked_too(tiny):
    sides = {"sources": EXAMPLE / "requirements.md", "targets": EXAMPLE / "src"}
    known = write_links("links.csv", pairs(tracemend.link(**sides).table.filter(rank=1)[:3]))
    for model in ("tbert", "btlink"):
        links = tracemend.link(model=model, representation=tiny(), links=known, **sides)
        assert links.table["score"].is_between(0, 1).all()
        assert links.table["score"].n_unique() > 3
