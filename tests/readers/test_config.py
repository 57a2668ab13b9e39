import tomllib
from pathlib import Path

import pytest

import tracemend
from tests.synthetic import EXAMPLE
from tracemend import InputError


@pytest.fixture(autouse=True)
def trackers(isolated):
    Path("café.csv").write_text("id,title,created\n1,Task,03/04/2024\n")
    Path("other.csv").write_text("id,title\n2,Task\n")


def ids(config, encoding="utf-8", **options):
    Path("tracemend.toml").write_text(f'date-order = "day-first"\n{config}\n', encoding)
    return tracemend.inspect(**options).artifacts["id"].to_list()


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ('issues = "café.csv"', ["1"]),
        ('issues = ["café.csv", "web=other.csv"]', ["1", "web:2"]),
        ('[issues]\napi = "café.csv"\nweb = "other.csv"', ["api:1", "web:2"]),
    ],
)
def test_the_file_supplies_the_inputs(config, expected):
    assert ids(config) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_as_windows_saves_it(encoding):
    assert ids('issues = "café.csv"', encoding) == ["1"]


def test_a_given_option_replaces_that_of_the_file():
    assert ids('issues = "café.csv"', issues="other.csv") == ["2"]
    assert ids('issues = "café.csv"', date_order=None) == ["1"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('isues = "other.csv"', "unknown key 'isues'; use .*issues"),
        ("issues = 12", "issues cannot be '12'; give a string or a list of strings"),
        ('all-branches = "yes"', "all-branches cannot be 'yes'; give true or false"),
        (r'issues = "C:\work\issues.csv"', r".*line 2, column \d+\); correct it, with / in paths"),
    ],
)
def test_a_mistake_is_named(config, message):
    with pytest.raises(InputError, match=rf"^tracemend\.toml: {message}"):
        ids(config)


def test_a_run_parses_the_file_once(monkeypatch):
    text = f"issues = '{EXAMPLE / 'issues.jsonl'}'\ncommits = '{EXAMPLE / 'commits.jsonl'}'\n"
    Path("tracemend.toml").write_text(text)
    parsed, loads = [], tomllib.loads
    monkeypatch.setattr(tomllib, "loads", lambda text: parsed.append(text) or loads(text))
    tracemend.check(suggest=True, out="report.json")
    assert parsed == [text]
