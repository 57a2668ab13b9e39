"""The config, a level and a batch take and refuse the same spellings, in one line each."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.synthetic import EXAMPLE
from tracemend import InputError
from tracemend.api.inputs import InputLoader
from tracemend.audit.policy import Policy
from tracemend.batching.manifest import read_manifest
from tracemend.readers.levels import Levels


def in_config(text):
    Path("tracemend.toml").write_text(text)
    return InputLoader({}).options


def in_level(text, relation='source = "a"\ntarget = "b"'):
    Path("tracemend.toml").write_text(
        f'[[relations]]\n{relation}\n[levels]\nb = "b"\n[levels.a]\ndocuments = "a"\n{text}'
    )
    return Levels.from_config(InputLoader({}).config).options["a"]


def in_batch(text):
    Path("projects.toml").write_text(f'[projects.a]\nissues = "i.csv"\ncommits = "a"\n{text}')
    return read_manifest(Path("projects.toml"))[0].options


PLACES = {
    in_config: "tracemend.toml",
    in_level: "tracemend.toml, level a",
    in_batch: "projects.toml, project 'a'",
}


@pytest.mark.parametrize("read", PLACES)
@pytest.mark.parametrize("key", ["date-order", "date_order"])
def test_a_key_may_have_dashes_or_underscores(read, key):
    assert read(f'{key} = "day-first"')["date_order"] == "day-first"


@pytest.mark.parametrize("read", PLACES)
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('exclude = ""', "exclude .* a string or a list of strings, in quotes and not empty"),
        ('exclude = ["a", " "]', "exclude .* not empty"),
        (r'exclude = "a\u0000"', "exclude .* a string or a list of strings"),
        ('exclude = { a = "*.py" }', "exclude .* a string or a list of strings"),
        ("column = { id = 1 }", "column .* a string or a list of strings"),
        ("all-branches = 1", "all-branches .* true or false, without quotes"),
        ('date-order = "dmy"', "date-order must be one of day-first, month-first"),
        ('split = ["file"]', "split must be one of auto, file, heading, row"),
        ("all-branches = true\nall_branches = false", "all-branches stands twice.*; keep one"),
        ('split = 1\nexlude = "a"', "unknown key 'exlude'; .*exclude"),
    ],
)
def test_a_mistake_gets_its_place_and_its_remedy(read, text, message):
    with pytest.raises(InputError, match=f"^{PLACES[read]}: {message}") as refusal:
        read(text)
    assert "\n" not in str(refusal.value)


def test_a_missing_key_is_named_with_its_choices():
    with pytest.raises(InputError, match=r"relation 1: target must be one of b, a$"):
        in_level("", relation='source = "a"')


@pytest.mark.parametrize("key", ["split", "learner", "top", "seed", "alpha", "offline"])
def test_a_batch_does_not_repeat_a_value_that_it_refuses(key):
    with pytest.raises(InputError, match=f"{key} must be") as refusal:
        in_batch(f'{key} = "https://me:secret@code.example.test/path"')
    assert "secret" not in str(refusal.value)


def test_a_batch_keeps_its_values_as_written():
    """They are hashed to tell whether a project is done, and shown in its status."""
    assert repr(in_batch("seed = 2\nlambda = 1")) == "{'seed': 2, 'unlabelled_weight': 1}"


def test_an_empty_pattern_may_waive_an_empty_title():
    policy = Policy.from_config({"check": {"waive": [{"reason": "No subject", "title": ""}]}})
    assert policy.rules[0].conditions == {"title": [""]}


def test_pydantic_is_not_imported_without_a_file():
    program = (
        "import sys, tracemend; tracemend.check(issues=sys.argv[1], commits=sys.argv[2]); "
        "assert 'pydantic_core' not in sys.modules"
    )
    inputs = [EXAMPLE / "issues.jsonl", EXAMPLE / "commits.jsonl"]
    subprocess.run([sys.executable, "-c", program, *inputs], check=True)
