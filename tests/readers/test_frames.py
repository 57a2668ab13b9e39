"""Data frames as input give what the same tables give as files."""

import json
import re
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tracemend
from tests.synthetic import EXAMPLE
from tracemend import InputError

JIRA, COMMITS = EXAMPLE / "jira.csv", EXAMPLE / "commits.jsonl"
HISTORY = {"issues": JIRA, "commits": COMMITS}
CODE = {"sources": EXAMPLE / "requirements.md", "targets": EXAMPLE / "src"}
READERS = {
    "polars": (pl.read_csv, pl.read_ndjson),
    "lazy": (pl.scan_csv, pl.scan_ndjson),
    "pandas": (pd.read_csv, lambda path: pd.read_json(path, lines=True)),
}


def artifacts(**inputs):
    return tracemend.inspect(**inputs).artifacts


@pytest.mark.parametrize("library", READERS)
def test_issues_and_commits_are_read_as_their_files(library):
    read_csv, read_json = READERS[library]
    frames = tracemend.inspect(issues=read_csv(JIRA), commits=read_json(COMMITS))
    files = tracemend.inspect(**HISTORY)
    assert_frame_equal(frames.artifacts, files.artifacts)
    assert_frame_equal(frames.declared, files.declared)
    assert "--issues <issues frame> (Jira data frame)" in str(frames)


def test_documents_and_links_give_the_scores_of_their_files():
    requirements = artifacts(sources=CODE["sources"])["id", "title", "body"]
    code = artifacts(targets=CODE["targets"])["id", "body"]
    answers = pl.read_csv(EXAMPLE / "answers.csv").head(2)
    frames = {"sources": requirements, "targets": code.to_pandas(), "links": answers}
    files = {"sources": "a.csv", "targets": "b.csv", "links": "c.csv"}
    for frame, name in zip((requirements, code, answers), files.values(), strict=True):
        frame.write_csv(name)
    found, expected = tracemend.link(**frames).table, tracemend.link(**files).table
    assert_frame_equal(found.drop("origin", "reasons"), expected.drop("origin", "reasons"))
    assert "<links frame>" in found["origin"]


def test_what_pandas_does_to_a_table_is_undone():
    frame = pd.DataFrame(
        {
            "Number": [12.0, np.nan, 7.0],
            "Title": ["Pump stops", None, "Bell rings"],
            "Type": pd.Categorical(["Bug", None, None]),
            "Assignee": pd.array(["dev-a", pd.NA, pd.NA], dtype="string"),
            "Created": pd.to_datetime(["2024-03-01 10:00", None, "2024-03-02 01:00"]),
            "Closed": pd.to_datetime(["2024-03-05", None, None]),
            "Labels": [np.array(["pump", "urgent"]), np.nan, ("bell", pd.NA)],
        }
    ).set_index("Number")
    frame["Created"] = frame["Created"].dt.tz_localize("Europe/Berlin")
    found = artifacts(issues=frame)
    assert found["id", "type", "assignee", "created", "closed"].rows() == [
        ("12", "Bug", "dev-a", at(2024, 3, 1, 9), at(2024, 3, 5, 23, 59, 59)),
        ("7", None, None, at(2024, 3, 2, 0), None),
    ]
    assert [pairs[0]["value"] for pairs in found["attributes"]] == ["pump, urgent", "bell"]


def test_numbers_with_gaps_still_cite_their_parents():
    frame = pd.DataFrame({"id": [1, 2], "text": ["Pump", "Valve"], "parent": [None, 1]})
    assert artifacts(sources=frame)["cites"].to_list() == [None, [{"id": "1", "relation": None}]]


def test_exports_never_take_a_frame_for_a_file():
    frames = {side: artifacts(**{side: path}) for side, path in CODE.items()}
    with pytest.raises(InputError, match="not a frame"):
        tracemend.export(out="tags.patch", **frames)

    def find_hashes(sources):
        tracemend.export(out="matrix.html", **frames | {"sources": sources})
        return set(re.findall(r"\b[0-9a-f]{64}\b", Path("matrix.html").read_text()))

    hashes = find_hashes(frames["sources"])
    assert len(hashes) == 2
    assert len(hashes & find_hashes(frames["sources"].head(5))) == 1


def test_the_types_of_polars():
    frame = pl.DataFrame(
        {
            "id": [1, 2],
            "title": pl.Series(["Pump", "Bell"], dtype=pl.Categorical),
            "body": [b"caf\xc3\xa9", None],
            "created": [date(2024, 3, 1), None],
            "resolution": [float("nan"), None],
            "user": [{"login": "dev-a"}, None],
        }
    )
    assert artifacts(issues=frame)["id", "body", "date_only", "resolution", "author"].rows() == [
        ("1", "café", True, None, "dev-a"),
        ("2", "", False, None, None),
    ]


@pytest.mark.parametrize("read", [pl.read_csv, pd.read_csv])
def test_a_repeated_header_is_gathered(read):
    Path("jira.csv").write_text("Issue key,Summary,Comment,Comment,Comment\nA-1,Pump,a,b,c\n")
    assert artifacts(issues=read("jira.csv"))["comments"].to_list() == [["a", "b", "c"]]


@pytest.mark.parametrize("read", [pl.read_json, pd.read_json])
def test_the_nested_fields_of_a_tracker(read):
    issue = {"number": 1, "title": "Pump", "user": {"login": "a"}, "labels": [{"name": "bug"}]}
    pull = issue | {"number": 2, "pull_request": {"merged_at": "2024-03-01T10:00:00Z"}}
    Path("github.json").write_text(json.dumps([issue, pull]))
    assert_frame_equal(artifacts(issues=read("github.json")), artifacts(issues="github.json"))


def test_lists_and_names_mix_frames_with_files():
    extra = pd.DataFrame({"id": ["X-1"], "title": ["Pump"]})
    assert artifacts(issues=[JIRA, extra])["id"][-1] == "X-1"
    named = tracemend.inspect(issues={"a": extra, "b": extra})
    assert named.artifacts["id"].to_list() == ["a:X-1", "b:X-1"]
    with pytest.raises(InputError, match="frame 2>: the id 'X-1' is also in <issues frame 1>"):
        artifacts(issues=[extra, extra])


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.DataFrame.to_pandas])
def test_the_artifacts_of_inspect_are_read_back(convert):
    history = artifacts(**HISTORY)
    assert_frame_equal(artifacts(issues=convert(history), commits=convert(history)), history)
    for side, path in CODE.items():
        documents = artifacts(**{side: path})
        assert_frame_equal(artifacts(**{side: convert(documents)}), documents)


def test_decisions_hold_between_files_and_frames():
    frames = {side: artifacts(**{side: path}) for side, path in CODE.items()}
    first, second, *_ = pl.read_csv(EXAMPLE / "answers.csv").rows()
    tracemend.accept(*first, by="dev-a", **CODE)
    tracemend.accept(*second, by="dev-a", **frames)
    assert "frame" not in Path(".tracemend/decisions.jsonl").read_text()
    for inputs in (CODE, frames):
        claims = tracemend.link(model="bm25", **inputs).claims
        assert {first, second} <= set(claims.filter(status="accepted")["source", "target"].rows())
    frames["sources"] = frames["sources"].with_columns(pl.col("body") + " Always.")
    assert tracemend.check(**frames).findings.filter(finding="suspect").height == 2


def test_claims_are_links_and_decisions(caplog):
    claims = tracemend.link(**HISTORY).claims
    suggested, declared = claims.filter(status="suggested"), claims.filter(status="declared")

    def count(links):
        return tracemend.inspect(links=links, **HISTORY).declared.height

    assert count(claims) == count(claims.clear()) == declared.height
    assert count(suggested.drop("status")) == claims.height
    assert not caplog.text
    assert count(suggested) == declared.height
    assert "drop the column 'status'" in caplog.text
    sheet = suggested.with_columns(decision=pl.lit("accept")).to_pandas()
    assert tracemend.accept(sheet=sheet, by="dev-a", **HISTORY).table.height == suggested.height


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"issues": pd.DataFrame({"title": ["a"]})}, "<issues frame>, header: no id column"),
        ({"issues": pl.DataFrame({"id": [1, None], "title": "a"})}, "frame>, row 1: the cell"),
        ({"issues": pl.read_csv(JIRA).clear()}, "<issues frame>: no issues in it"),
        ({"sources": pl.DataFrame({"id": [1], "text": None})}, "no row is a document"),
        ({"commits": pl.LazyFrame().select("sha")}, "<commits frame>: its query failed"),
        ({"issues": [{"id": 1}]}, "issues takes paths and .* not a value of the type 'dict'"),
    ],
)
def test_a_frame_that_cannot_be_used_gets_one_line(inputs, message):
    with pytest.raises(InputError, match=message):
        tracemend.inspect(**inputs)


def test_a_frame_of_documents_has_no_revisions():
    with pytest.raises(InputError, match="<sources frame>: a frame has no revisions"):
        tracemend.check(**CODE | {"sources": artifacts(sources=CODE["sources"])}, range="HEAD")
    for option in ("range", "since"):
        with pytest.raises(InputError, match=f"<links frame>: .* no revisions.* --{option}"):
            tracemend.check(links=pl.read_csv(EXAMPLE / "answers.csv"), **CODE, **{option: "HEAD"})


def test_pandas_is_never_imported_and_needs_no_pyarrow():
    program = f"""
import sys, polars, tracemend
tracemend.inspect(issues=polars.read_csv({str(JIRA)!r}))._repr_html_()
assert not {{"pandas", "pyarrow"}} & sys.modules.keys()
sys.modules["pyarrow"] = None
import pandas
print(repr(tracemend.inspect(issues=pandas.read_csv({str(JIRA)!r}))))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=100)
    assert printed == "<Inspection: 9 issues, 0 declared links>\n"


def at(*fields):
    return datetime(*fields, tzinfo=UTC)
