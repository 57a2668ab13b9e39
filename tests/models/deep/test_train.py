"""Saving a deep model, and resuming its training."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import tracemend
from tests.synthetic import history
from tracemend import InputError, Learning, Representation
from tracemend.linking.fit import Checkpoint

CHECKPOINT = Path("model.checkpoint")


@pytest.mark.parametrize("model", ["tbert", "btlink"])
def test_a_saved_model_scores_as_it_did_and_needs_no_encoder(tiny, encoder, model):
    inputs, options = history(12, 6).inputs(), tiny(encoder=shutil.copytree(encoder, "copy"))
    direct = tracemend.link(model=model, representation=options, **inputs).table
    training = tracemend.train(model=model, representation=options, out="model", **inputs)
    shutil.rmtree("copy")
    assert f"Saved {model}, from 6 known links" in str(training)
    assert not CHECKPOINT.exists()
    saved = tracemend.link(model="model", **inputs)
    assert saved.table.equals(direct)
    assert "as it is" in saved.summary()
    further = tracemend.link(model="model", learner="none", **inputs)
    assert not further.table["score"].equals(direct["score"])
    assert tracemend.link(model="model", **history(5).inputs()).table.height
    with pytest.raises(InputError, match="--encoder does not apply to a saved model"):
        tracemend.link(model="model", representation=Representation(encoder="other"), **inputs)
    Path("model").write_bytes(Path("model").read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        tracemend.link(model="model", **inputs)


def test_the_default_encoder_is_saved_with_its_pooling_and_its_titles(tiny, default_encoder):
    options = {"model": "tbert", "representation": tiny(encoder=default_encoder, updates=1)}
    inputs = history(6, 3).inputs()
    tracemend.train(out="model", **options, **inputs)
    direct = tracemend.link(**options, **inputs).table
    assert direct["score"].n_unique() > 10
    assert tracemend.link(model="model", **inputs).table.equals(direct)


def test_a_killed_run_goes_on_to_the_same_bytes(tiny, encoder, capsys):
    inputs = history(12, 6).inputs()
    command = (
        f"train --model tbert --out model --issues {inputs['issues']} --commits {inputs['commits']}"
        " --updates 3 --batch-size 16 --learning-rate 1e-4 --learner self-training --rounds 12"
    )
    arguments = [sys.executable, "-m", "tracemend", *command.split(), "--encoder", encoder]
    with subprocess.Popen(arguments, env=os.environ | {"OMP_NUM_THREADS": "1"}) as child:
        while not CHECKPOINT.exists() and child.poll() is None:
            time.sleep(0.002)
        child.kill()
    assert not Path("model").exists()
    options = {"model": "tbert", "representation": tiny(), "learner": "self-training", **inputs}
    resumed = tracemend.train(out="model", learning=Learning(rounds=12), **options)
    assert "Resuming from model.checkpoint" in capsys.readouterr().err
    whole = tracemend.train(out="whole", learning=Learning(rounds=12), **options)
    assert Path("model").read_bytes() == Path("whole").read_bytes()
    assert resumed.summary == whole.summary
    assert not list(Path().glob("*checkpoint*"))


@pytest.fixture
def interrupted(monkeypatch):
    """Trains until so many checkpoints have been kept."""

    def train(checkpoints, **options):
        keep, left = Checkpoint.save, iter(range(checkpoints - 1, -1, -1))
        with monkeypatch.context() as patch:
            patch.setattr(Checkpoint, "save", lambda *a: keep(*a) or next(left) or sys.exit())
            with pytest.raises(SystemExit):
                tracemend.train(out="model", **options)

    return train


@pytest.mark.parametrize("learner", ["label-propagation", "tracefun"])
def test_a_run_goes_on_from_any_stage(tiny, interrupted, learner):
    options = {"model": "btlink", "representation": tiny(warm_start=1, updates=1)}
    options |= {"learner": learner, "learning": Learning(rounds=1), **history(6, 3).inputs()}
    whole = tracemend.train(out="whole", **options)
    for checkpoints in (1, 2, 3):
        interrupted(checkpoints, **options)
        assert tracemend.train(out="model", **options).summary == whole.summary
        assert Path("model").read_bytes() == Path("whole").read_bytes()


def test_only_the_same_run_is_resumed(tiny, interrupted, capsys):
    usual = {"model": "tbert", "representation": tiny(updates=1), "learning": Learning(rounds=0)}
    for changed, cited in [({"seed": 1}, 3), ({"representation": tiny()}, 3), ({}, 4)]:
        interrupted(1, **usual, **history(6, 3).inputs())
        tracemend.train(out="model", **usual | changed, **history(6, cited).inputs())
        assert "Starting afresh" in capsys.readouterr().err


def test_another_file_of_the_checkpoint_s_name_is_left_alone(tiny):
    CHECKPOINT.write_text("notes")
    with pytest.raises(InputError, match="not a checkpoint"):
        tracemend.train(model="tbert", representation=tiny(), out="model", **history(6, 3).inputs())
    assert CHECKPOINT.read_text() == "notes"
