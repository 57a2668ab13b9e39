"""An option gets a warning exactly if it changes nothing."""

import pytest

import tracemend
from tests.synthetic import history
from tracemend import Learning, Representation
from tracemend.core.options import LinkSettings
from tracemend.linking.unused_options import warn_of_unused_options
from tracemend.models.storage import save_model

CHANGED = {
    "threshold": 0.999,
    "unlabelled_weight": 0,
    "neighbours": 3,
    "alpha": 0.2,
    "rounds": 1,
    "batch_ratio": 1,
    "pool": "random",
    "pool_size": 20,
    "inherit": 0.2,
}


def warned(caplog):
    return [message.split()[0] for message in caplog.messages if "has no effect" in message]


def test_every_learning_option_is_tried():
    assert CHANGED.keys() == vars(Learning()).keys()


@pytest.mark.parametrize(
    ("learner", "used"),
    [
        ("auto", ""),
        ("none", "rounds"),
        ("tracefun", "rounds inherit"),
        ("self-training", "rounds threshold unlabelled_weight batch_ratio pool pool_size"),
    ],
)
def test_the_options_that_are_warned_of_change_nothing(learner, used, caplog):
    inputs = {"learner": learner, **history(cited=10).inputs()}
    effective = {name: CHANGED[name] for name in used.split()}
    usual = tracemend.link(learning=Learning(**effective), **inputs)
    assert not warned(caplog)
    assert tracemend.link(learning=Learning(**CHANGED), **inputs).table.equals(usual.table)
    assert len(warned(caplog)) == len(CHANGED) - len(effective)


def test_the_warning_says_what_to_do(caplog):
    inputs = {"learning": Learning(unlabelled_weight=2), **history().inputs()}
    tracemend.link(**inputs)
    tracemend.link(model="tfidf", **inputs)
    assert caplog.messages == [
        "--lambda has no effect with --learner auto; "
        "leave it out, or give --learner self-training or label-propagation",
        "--lambda has no effect with --model tfidf; leave it out",
    ]


def test_evaluate_warns_once_of_what_no_method_uses(caplog):
    learning, inputs = Learning(rounds=1, alpha=0.5), history(cited=10).inputs()
    tracemend.evaluate(learner=["auto", "none"], learning=learning, folds=2, **inputs)
    assert warned(caplog) == ["--alpha"]


def test_pairing_needs_a_pool_only_in_train(caplog):
    inputs = {"pairing": "all", **history(cited=10).inputs()}
    tracemend.link(**inputs)
    assert not warned(caplog)
    tracemend.train(model="evidence", out="model", **inputs)
    assert warned(caplog) == ["--pairing"]


@pytest.mark.parametrize(
    ("model", "learner", "expected"),
    [("tbert", "auto", []), ("saved", "none", []), ("saved", "auto", ["--rounds", "--updates"])],
)
def test_a_saved_deep_model_trains_only_under_a_named_learner(
    model, learner, expected, tmp_path, caplog
):
    save_model(tmp_path / "saved", {"model": "tbert"}, {})
    model, settings = tmp_path / model if model == "saved" else model, Learning(rounds=1)
    warn_of_unused_options(
        [model], [learner], LinkSettings(learning=settings), Representation(updates=2)
    )
    assert warned(caplog) == expected
