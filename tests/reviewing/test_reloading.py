"""Inputs that change while the page runs."""

from pathlib import Path

import pytest

from tests.audit.projects import issue, tracked
from tests.repos import Repo
from tests.reviewing.served import served, stored
from tests.synthetic import pump, write_files


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def test_edited_new_and_deleted_files_are_read_again_and_others_change_nothing():
    with served(**pump()) as server:
        server.decide("accept", "REQ-1", "pump.py")
        Path("src/pump.bin").write_bytes(b"\0\1\2")
        server.session.reload_if_changed()
        assert server("status")["reloads"] == 0

        edit("requirements.csv", "shall stop", "shall not stop")
        write_files("src", {"parts/lamp.py": "def blink(): ...\n"})
        Path("src/clock.py").unlink()
        server.session.reload_if_changed()
        assert server.pair("REQ-1", "pump.py")["status"] == "suspect"
        assert "linked" not in server("matrix")["coverage"][0]["counts"]
        targets = server.ids(side="target", show="all")
        assert "parts/lamp.py" in targets
        assert "clock.py" not in targets


def test_a_text_that_changed_unseen_is_not_approved():
    with served(**pump()) as server:
        ends = server("comparison", id="REQ-1", partner="pump.py")["ends"]
        edit("src/pump.py", "valve.close", "valve.open")
        server.session.reload_if_changed()
        fields = {"pairs": [["REQ-1", "pump.py"]], "hashes": [end["hash"] for end in ends.values()]}
        assert "text has changed" in server.refusal("decide", 409, **fields)
        assert stored() == []


def test_an_input_that_cannot_be_read_is_named_until_it_is_mended():
    with served(**pump()) as server:
        Path("requirements.csv").rename("away.csv")
        server.session.reload_if_changed()
        assert "requirements.csv" in server("status")["notice"]
        assert len(server.ids(show="all")) == 4
        Path("away.csv").rename("requirements.csv")
        server.session.reload_if_changed()
        assert server("status")["notice"] == ""


def test_new_commits_and_a_new_config_count():
    repo = Repo("repo")
    repo.commit("Start", {"a.py": "a"})
    tracked(*map(issue, ["SHOP-1", "SHOP-2"]))
    with served() as server:
        repo.commit("SHOP-1 Apply codes", {"b.py": "b"})
        server.session.reload_if_changed()
        assert server.ids(show="unlinked") == ["SHOP-2"]
        with Path("tracemend.toml").open("a") as config:
            config.write('[[check.waive]]\nreason = "Routine"\ntitle = "Start"\n')
        server.session.reload_if_changed()
        assert len(server.ids(side="target", show="waived")) == 1


@pytest.mark.parametrize(
    ("unit", "side", "waived", "linked"),
    [
        ("file", "source", "REQ-1", "pump.py::Pump.stop"),
        ("file", "target", "pump.py", "pump.py::Pump.stop"),
        ("function", "target", "pump.py::Pump.stop", "pump.py"),
    ],
)
def test_a_lapsed_waiver_is_suspect_only_until_there_is_a_link(unit, side, waived, linked):
    with served(**pump(), unit=unit) as server:
        server("waive", side=side, id=waived, reason="bought in")
        edit("requirements.csv", "shall stop", "shall not stop")
        edit("src/pump.py", "valve.close", "valve.open")
        server.session.reload_if_changed()
        assert server.ids(side=side, show="suspect") == [waived]
        server.decide("accept", "REQ-1", linked)
        assert server.ids(side=side, show="suspect") == []
