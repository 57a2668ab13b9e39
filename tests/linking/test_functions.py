"""Links that end at functions, under either unit."""

from pathlib import Path

import polars as pl
import pytest

import tracemend
from tests.synthetic import pairs, pump, with_status, write_links
from tracemend.linking import pair_selection
from tracemend.readers.code import index

STOP, START = "pump.py::Pump.stop", "pump.py::Pump.start"


@pytest.fixture
def inputs():
    return pump()


def rows_of(source, **options):
    table = tracemend.link(**options).table.filter(source=source)
    return {row["target"]: row for row in table.iter_rows(named=True)}


def statuses(source, **options):
    return {target: row["status"] for target, row in rows_of(source, **options).items()}


def edit(path, old, new):
    assert old in Path(path).read_text()
    Path(path).write_text(Path(path).read_text().replace(old, new))


def test_functions_are_ranked_with_their_lines(inputs):
    table = tracemend.link(**inputs, unit="function", top="all").table
    assert table.columns[-2:] == ["target_lines", "change"]
    assert table.filter(rank=1)["target", "target_lines", "status"].rows() == [
        (STOP, "7-9", "suggested"),
        (START, "4-5", "suggested"),
        ("alarm.py::sound_buzzer", "1-2", "suggested"),
        ("limits.txt", None, "suggested"),
    ]
    assert not {"pump.py", "pump.py::Pump"} & set(table["target"])


@pytest.mark.parametrize(
    "config",
    [
        'sources = "requirements.csv"\ntargets = "src"\nunit = "function"',
        '[levels]\nreq = "requirements.csv"\ncode = { documents = "src", unit = "function" }\n'
        '[[relations]]\nsource = "req"\ntarget = "code"',
    ],
)
def test_the_unit_can_come_from_the_config(inputs, config):
    Path("tracemend.toml").write_text(config)
    assert tracemend.link().table["target"][0].endswith(STOP)


@pytest.mark.parametrize("model", ["evidence", "bm25"])
def test_a_suggested_file_names_its_best_function(inputs, model):
    table = tracemend.link(**inputs, model=model).table
    reasons = dict(table.filter(rank=1)["source", "reasons"].rows())
    assert "its best function is Pump.stop (lines 7-9)" in reasons["REQ-1"]
    assert "its best function is Pump.start (lines 4-5)" in reasons["REQ-2"]
    assert "function" not in reasons["REQ-4"]
    assert table["target_lines"].is_null().all()


def test_only_suggested_files_are_parsed(inputs, monkeypatch):
    parsed, parse = [], index.parse_files

    def parse_and_note(files, scope):
        parsed.extend(files["file"])
        return parse(files, scope)

    monkeypatch.setattr(index, "parse_files", parse_and_note)
    claimed = tracemend.link(**inputs).claims["target"]
    assert "clock.py" not in claimed
    assert sorted(parsed) == ["alarm.py", "pump.py"]


def test_tags_in_functions_roll_up_to_one_row_for_their_file(inputs):
    edit("src/pump.py", "self.motor.spin_up()", "self.motor.spin_up()  # REQ-3")
    edit("src/pump.py", "self.valve.close()", "self.valve.close()  # REQ-3")
    declared = with_status(tracemend.link(**inputs).table, "declared")
    assert declared["target", "origin", "target_lines"].rows() == [("pump.py", "line 5", None)]
    declared = with_status(tracemend.link(**inputs, unit="function").table, "declared")
    assert declared["target", "target_lines"].rows() == [(START, "4-5"), (STOP, "7-9")]
    assert tracemend.train(model="evidence", out="m.safetensors", **inputs).links == 1
    trained = tracemend.train(model="evidence", out="m.safetensors", unit="function", **inputs)
    assert trained.links == 2


@pytest.mark.parametrize("how", ["accepted", "declared"])
def test_a_persons_link_to_a_function_stands_in_place_of_its_file(inputs, how):
    if how == "accepted":
        tracemend.accept("REQ-1", STOP, by="dev-a", **inputs)
    else:
        inputs["links"] = write_links("known.csv", [("REQ-1", STOP)])
    rows = rows_of("REQ-1", **inputs)
    assert "pump.py" not in rows
    assert [rows[STOP][name] for name in ("rank", "status", "target_lines")] == [1, how, "7-9"]
    assert statuses("REQ-2", **inputs)["pump.py"] == "suggested"


@pytest.mark.parametrize("end", ["pump.py", "pump.py::Pump"])
def test_a_link_to_a_file_or_class_keeps_its_functions_from_being_suggested(inputs, end):
    tracemend.accept("REQ-1", end, by="dev-a", **inputs)
    found = statuses("REQ-1", **inputs, unit="function")
    assert (found[end], found[STOP]) == ("accepted", "candidate")


@pytest.mark.parametrize(("end", "unit"), [(STOP, "file"), ("pump.py", "function")])
def test_a_suspect_link_in_the_other_unit_has_a_score(inputs, end, unit):
    tracemend.accept("REQ-1", end, by="dev-a", **inputs)
    edit("src/pump.py", "valve.close()", "valve.close(slowly=True)")
    row = rows_of("REQ-1", **inputs, unit=unit)[end]
    assert (row["status"], row["rank"]) == ("suspect", 1)
    assert 0.2 < row["score"] < 1


def test_a_rejected_file_covers_its_functions_but_for_one_accepted_later(inputs):
    tracemend.reject("REQ-1", "pump.py", by="dev-a", **inputs)
    assert not {START, STOP} & statuses("REQ-1", **inputs, unit="function").keys()
    tracemend.accept("REQ-1", STOP, by="dev-a", **inputs)
    for unit in ("file", "function"):
        found = statuses("REQ-1", **inputs, unit=unit)
        assert found[STOP] == "accepted"
        assert not {START, "pump.py"} & found.keys()


def test_a_rejected_function_leaves_its_file_open_and_is_not_named(inputs):
    tracemend.reject("REQ-1", STOP, by="dev-a", **inputs)
    row = rows_of("REQ-1", **inputs)["pump.py"]
    assert row["status"] == "suggested"
    assert "Pump.stop" not in row["reasons"]
    assert STOP not in rows_of("REQ-1", **inputs, unit="function")


def test_a_waived_file_covers_its_functions(inputs):
    tracemend.waive(["pump.py"], reason="a vendor's", by="dev-a", **inputs)
    assert statuses("REQ-1", **inputs, unit="function")[STOP] == "candidate"


@pytest.mark.parametrize("per", ["source", "target"])
@pytest.mark.parametrize("unit", ["file", "function"])
def test_rows_stay_grouped_however_small_the_blocks(inputs, monkeypatch, per, unit):
    links = [("REQ-1", STOP), ("REQ-2", "pump.py::Pump"), ("REQ-4", STOP), ("REQ-4", "alarm.py")]
    options = inputs | {"per": per, "unit": unit, "links": write_links("known.csv", links)}
    whole = tracemend.link(**options).table
    assert pairs(with_status(whole, "declared")) == set(links)
    assert whole.equals(whole.sort(per, "rank"))
    assert not whole.select(pl.struct(per, "rank").is_duplicated().any()).item()
    monkeypatch.setattr(pair_selection, "RANKED_AT_ONCE", 1)
    assert tracemend.link(**options).table.equals(whole)


def test_a_file_is_never_paired_with_its_own_functions(inputs):
    table = tracemend.link(sources="src", targets="src", unit="function", top="all").table
    assert not table.select(pl.col("target").str.starts_with(pl.col("source")).any()).item()


@pytest.mark.parametrize("unit", ["file", "function"])
@pytest.mark.parametrize("target", [STOP, "pump.py::Pump", "pump.py"])
def test_explain_takes_any_end_in_either_unit(inputs, unit, target):
    focus = tracemend.explain(source="REQ-1", target=target, unit=unit, **inputs).focus
    assert focus.artifacts[1].id == target
    assert "reservoir" in focus.matches["shared_words"][0]
    assert focus.verdict.score > 0.2


def test_explain_offers_the_nearest_functions(inputs):
    with pytest.raises(tracemend.InputError, match=r"Pump\.stop"):
        tracemend.explain(target="pump.py::Pump.stopp", **inputs)


def test_evaluate_hides_links_in_the_ranked_unit(inputs):
    links = [("REQ-1", STOP), ("REQ-3", "alarm.py::sound_buzzer"), ("REQ-4", "limits.txt")]
    options = inputs | {"folds": 3, "links": write_links("known.csv", links)}
    for unit in ("file", "function"):
        table = tracemend.evaluate(unit=unit, **options).table
        assert table.filter(measure="MAP")["value"].to_list() == [1, 1]
    write_links("known.csv", [("REQ-1", "pump.py")])
    with pytest.raises(tracemend.InputError, match="use --unit file"):
        tracemend.evaluate(unit="function", **options)
