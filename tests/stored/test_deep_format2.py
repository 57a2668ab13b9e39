"""A deep model in format 2 gives the scores that it gave.

It has a tiny stand-in for the default encoder, and was trained on the project in `format1`. Never
write it again.
"""

import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tracemend

STORED = Path(__file__).parent


def test_a_saved_model_gives_the_scores_that_it_gave(monkeypatch):
    pytest.importorskip("torch", reason="needs the extra deep")
    # Its scores were recorded in float32.
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: False)
    model, project = STORED / "format2" / "tbert.safetensors", STORED / "format1" / "project"
    shutil.copytree(project, ".", dirs_exist_ok=True)
    rows = tracemend.link(model=model, top="all", sources="requirements.md", targets="src").table
    scores = rows.select("source", "target", "score").sort("source", "target")
    assert_frame_equal(scores, pl.read_csv(model.with_suffix(".csv")), abs_tol=1e-3)
