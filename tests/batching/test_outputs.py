from pathlib import Path

import openpyxl
import pytest

import tracemend
from tests.batching.projects import batch
from tests.readers.tools.projects import tree
from tests.synthetic import history

FOLDER = Path("projects-results")
TOML = 'issues = "issues.jsonl"\nprojects = {"=1+1" = "commits.jsonl", "../../x" = "commits.jsonl"}'


@pytest.fixture(autouse=True)
def inputs():
    history(cited=20).inputs()


def outputs(folder=FOLDER):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}


def test_the_same_bytes_on_one_worker_or_two_and_names_are_only_text():
    one, two = batch(TOML, out="a/one"), batch(TOML, out="a/two", workers=2)
    for name in ("links.parquet", "sample.parquet", "sample.xlsx"):
        assert outputs("a/one")[name] == outputs("a/two")[name], name
    assert one.status.drop("finished", "seconds").equals(two.status.drop("finished", "seconds"))
    assert {name.partition("/")[0] for name in tree("a")} == {"one", "two"}
    assert len(list(Path("a/one/projects").iterdir())) == 2
    cells = openpyxl.load_workbook("a/one/sample.xlsx").active["A"][1:]
    assert {(cell.value, cell.data_type) for cell in cells} == {("=1+1", "s"), ("../../x", "s")}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_one_output_leaves_them_all_as_they_were():
    batch(TOML)
    for name in ("links.parquet", "status.parquet"):
        (FOLDER / name).unlink()
        (FOLDER / name).symlink_to("/dev/full")
        before = outputs()
        with pytest.raises(tracemend.InputError, match=rf"{name}: cannot be written \(No space"):
            batch(TOML.replace('"=1+1" = "commits.jsonl", ', ""))
        assert outputs() == before
        (FOLDER / name).unlink()


def test_a_sheet_is_replaced_only_until_somebody_edits_it():
    batch(TOML, sample=2)
    second, sheet = batch(TOML, sample=3), FOLDER / "sample.xlsx"
    book = openpyxl.load_workbook(sheet)
    assert book.active.max_row == second.sample.height + 1
    book.active["J1"], book.active["J2"] = "second rater", "yes"
    book.save(sheet)
    saved = sheet.read_bytes()
    assert batch(TOML, sample=4).sample.equals(second.sample)
    (FOLDER / "sample.parquet").write_bytes(b"damaged")
    assert batch(TOML, sample=4).sample.height > second.sample.height
    assert sheet.read_bytes() == saved
