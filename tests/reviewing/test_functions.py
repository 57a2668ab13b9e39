"""What the page is told of files, classes and functions that are not in the ranked unit."""

import pytest

from tests.reviewing.served import served
from tests.synthetic import pump, write_files

STOP, START = "pump.py::Pump.stop", "pump.py::Pump.start"


def states(server):
    return {row["id"]: row["state"] for row in server("queue", side="target", show="all")["rows"]}


@pytest.mark.parametrize(
    ("unit", "decided", "ranked"), [("file", STOP, "pump.py"), ("function", "pump.py", STOP)]
)
def test_a_link_in_the_other_unit_settles_the_ranked_pair_until_it_is_undone(unit, decided, ranked):
    with served(**pump(), unit=unit) as server:
        assert decided not in states(server)
        records = server.decide("accept", "REQ-1", decided)
        found = server.statuses("REQ-1", count=10)
        assert (found[decided], found[ranked]) == ("accepted", "candidate")
        assert ["REQ-1", ranked] not in server("above", least=0, show="all")["pairs"]
        assert states(server)[decided] == "accepted"
        assert server("matrix", show="all")["coverage"][1]["counts"]["linked"] == (
            1 if unit == "file" else 2
        )
        assert "reservoir" in server("comparison", id="REQ-1", partner=decided)["words"]
        server.session.reviews[0].update_diagnosis()
        assert server("card", side="target", id=decided)["diagnosis"] is None
        server("undo", records=records)
        assert server.statuses("REQ-1")[ranked] == "suggested"


def test_a_rejected_or_waived_file_takes_its_functions_with_it():
    with served(**pump(), unit="function") as server:
        server("decide", verdict="reject", pairs=[["REQ-1", "pump.py"]])
        found = server.statuses("REQ-1", count=10)
        assert found["pump.py"] == "rejected"
        assert not {START, STOP} & found.keys()
        server("waive", verdict="waive", side="target", id="pump.py", reason="a vendor's")
        assert states(server)[START] == "waived"


def test_a_file_names_its_best_function():
    with served(**pump()) as server:
        reasons = server("comparison", id="REQ-1", partner="pump.py")["reasons"]
        assert reasons[-1] == {
            "text": "its best function is Pump.stop (lines 7-9)",
            "lines": [7, 9],
        }


def test_a_search_puts_names_before_folders():
    inputs = pump()
    write_files("src", {"stop/valve.py": "def close_valve(reservoir):\n    pass\n"})
    with served(**inputs) as server:
        assert server("partners", id="REQ-1", search="stop")[0]["id"] == STOP
