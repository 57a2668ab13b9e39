"""What cannot work gets one line, with the remedy."""

import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

import tracemend
from tests.synthetic import history
from tracemend import InputError, Representation
from tracemend.linking import fit
from tracemend.models.deep.encoder import TransformerEncoder


def refusal(options, model="tbert", made=None):
    with pytest.raises(InputError) as raised:
        tracemend.link(model=model, representation=options, **(made or history(8, 4)).inputs())
    assert "\n" not in str(raised.value)
    return str(raised.value)


def test_without_links_there_is_no_result(tiny):
    assert "add --links, or --warm-start" in refusal(tiny(), made=history(8))


def test_a_warm_start_needs_diffs(tiny):
    made = history(8)
    for commit in made.commits:
        del commit["diff"]
    assert "a message and a diff" in refusal(tiny(warm_start=2), made=made)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("tbert", {"frozen_layers": 3}, "--frozen-layers must be 0 to 2"),
        ("tbert", {"code_encoder": "other"}, "--code-encoder does not apply to tbert"),
        ("btlink", {"architecture": "twin"}, "--architecture does not apply to btlink"),
        ("evidence", {"encoder": None}, "--updates does not apply to evidence"),
    ],
)
def test_options_that_do_not_fit(tiny, model, options, message):
    assert message in refusal(tiny(**options), model)


@pytest.mark.parametrize(
    "option", [{"updates": 0}, {"max_tokens": 2}, {"learning_rate": float("nan")}, {"device": "x"}]
)
def test_values_out_of_range(option):
    with pytest.raises(InputError, match=f"--{next(iter(option)).replace('_', '-')} must be"):
        Representation(**option)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_missing_gpu(tiny):
    assert "use --device cpu" in refusal(tiny(device="cuda"))


def test_a_missing_extra(tiny, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert "'transformers>=" in refusal(tiny())


@pytest.mark.parametrize(("model", "name"), [("tbert", "granite"), ("btlink", "roberta-large")])
def test_the_default_encoder_cannot_be_downloaded(model, name, monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    message = refusal(None, model)
    assert name in message
    assert "could not be downloaded" in message


@pytest.mark.parametrize("fault", ["pickle", "weights", "tokenizer", "code"])
def test_a_folder_that_is_incomplete_or_would_run_code(tiny, encoder, fault):
    folder = Path(shutil.copytree(encoder, "copy"))
    weights = load_file(encoder / "model.safetensors")
    if fault == "pickle":
        torch.save(weights, folder / "pytorch_model.bin")
        (folder / "model.safetensors").unlink()
    elif fault == "weights":
        save_file(dict(list(weights.items())[:5]), folder / "model.safetensors")
    elif fault == "tokenizer":
        for path in folder.glob("tokenizer*"):
            path.unlink()
    else:
        own = {"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}
        (folder / "config.json").write_text(json.dumps(own))
        (folder / "own.py").write_text("open('ran', 'w').close()")
    assert "'copy' is not a folder with" in refusal(tiny(encoder=folder))
    assert not Path("ran").exists()


def test_too_little_memory_is_foreseen(tiny, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**6))
    assert "free on the CPU; choose a smaller --encoder" in refusal(tiny(device="cpu"))


def test_memory_that_runs_out(tiny, monkeypatch):
    monkeypatch.setattr(
        TransformerEncoder, "forward", lambda *_: torch.empty(2**60, dtype=torch.uint8)
    )
    assert "ran out of memory; choose a smaller --encoder" in refusal(tiny())


def test_a_long_run_is_announced_before_it_starts(tiny, capsys, monkeypatch):
    tracemend.link(model="tbert", representation=tiny(), **history(8, 4).inputs())
    assert "will take" not in capsys.readouterr().err
    monkeypatch.setattr(fit, "iter_rounds", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        tracemend.link(model="tbert", representation=tiny(updates=10**8), **history(8, 4).inputs())
    assert " h " in capsys.readouterr().err.partition("tbert will take about")[2]
