"""The decisions file under kills, rivals and damage."""

import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracemend import InputError
from tracemend.decisions.store import Decision, DecisionStore, Fingerprint

PATH = Path("decisions.jsonl")
NOW = datetime(2025, 3, 1, 12, tzinfo=UTC)

# Writers are forked from a process without threads. Each prints an id once it is stored.
WRITERS = """
import itertools, os, random, signal, sys, time
from datetime import UTC, datetime
from pathlib import Path
import filelock
from tracemend.decisions.store import DecisionStore
from tracemend.decisions.store import Decision, Fingerprint

store = DecisionStore(Path("decisions.jsonl"))

def start(name, numbers):
    if child := os.fork():
        return child
    for number in numbers:
        source = Fingerprint(f"{name}-{number}", "0")
        store.add([Decision("accept", "R", datetime.now(UTC), source, Fingerprint("t", "0"))])
        os.write(1, f"{source.id}\\n".encode())
    os._exit(0)
"""
KILLS = """
rng = random.Random(0)
for name in range(200):
    store.read()
    child = start(name, itertools.count())
    time.sleep(rng.uniform(0, 0.03))
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
os.waitpid(start("last", range(1)), 0)
"""
RIVALS = """
for child in [start(name, range(25)) for name in range(8)]:
    assert os.waitpid(child, 0)[1] == 0
"""


def acknowledged(script):
    done = subprocess.run([sys.executable, "-c", WRITERS + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def stored():
    return [decision.source.id for decision in DecisionStore(PATH).read()]


def decision(source="s", verdict="accept", at=NOW):
    return Decision(verdict, "R", at, Fingerprint(source, "0"), Fingerprint("t", "1"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_no_acknowledged_decision_is_lost_in_200_kills():
    told = acknowledged(KILLS)
    assert "last-0" in told
    assert set(told) <= set(stored())
    assert len(stored()) == len(set(stored()))
    assert not list(Path().glob(".*.tmp"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_eight_writers_at_once_lose_nothing():
    told = acknowledged(RIVALS)
    assert len(told) == 200
    assert sorted(stored()) == sorted(told)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (b"<<<<<<< HEAD", "a merge conflict"),
        (decision().to_json_line()[:40], "not a whole JSON object"),
        (b"\xff\xfe", "not a whole JSON object"),
        (b"[]", "not a decision"),
        (
            decision().to_json_line().replace(b'"format": 1', b'"format": 3'),
            "newer format 3; upgrade",
        ),
        (decision().to_json_line().replace(b"accept", b"acept"), "unknown verdict 'acept'"),
        (decision().to_json_line().replace(b'"by"', b'"bye"'), "unknown field 'bye'"),
        (decision().to_json_line().replace(b"2025-03", b"2025-13"), "month"),
        (decision().to_json_line().replace(b"2025-03", b"9999-03"), "cannot be in the year 9999"),
        (decision().to_json_line().replace(b'"id": "s"', b'"id": 7'), "the field id cannot be '7'"),
    ],
)
def test_a_damaged_file_is_refused_with_its_line_and_left_untouched(line, problem):
    PATH.write_bytes(
        content := decision().to_json_line() + b"\n" + line + b"\n" + decision().to_json_line()
    )
    for action in (DecisionStore(PATH).read, lambda: DecisionStore(PATH).add([decision()])):
        with pytest.raises(InputError, match=f"^decisions.jsonl, line 3: .*{problem}"):
            action()
    assert PATH.read_bytes() == content
    assert list(Path().iterdir()) == [PATH]


def test_the_file_as_an_editor_on_windows_saves_it():
    lines = decision("a").to_json_line() + decision("b").to_json_line()
    PATH.write_bytes(b"\xef\xbb\xbf" + lines.replace(b"\n", b"\r\n").rstrip())
    DecisionStore(PATH).add([decision("c")])
    assert stored() == ["a", "b", "c"]


def test_a_new_decision_supersedes_one_from_a_clock_that_runs_fast():
    store = DecisionStore(PATH)
    (first,) = store.add([decision(at=NOW.replace(year=2099))])
    (second,) = store.add([decision(verdict="reject")])
    assert second.at > first.at


def test_format_1_opens():
    line = (
        b'{"format": 1, "verdict": "waive", "by": "R", "at": "2025-03-01T12:00:00.000Z", '
        b'"target": {"id": "t", "hash": "1", "authored": "2", "has_twin": true}, '
        b'"reason": "a bot", "towards": "tickets"}'
    )
    end = Fingerprint("t", "1", "2", has_twin=True)
    assert Decision.from_json_line(line) == Decision(
        "waive", "R", NOW, None, end, "a bot", None, "tickets"
    )


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(min_size=1), st.text(min_size=1), st.text(min_size=1))
def test_any_text_makes_one_line_and_comes_back(by, identifier, reason):
    made = Decision("reject", by, NOW, Fingerprint(identifier, "0"), Fingerprint("t", "1"), reason)
    assert made.to_json_line().count(b"\n") == 1
    assert Decision.from_json_line(made.to_json_line()) == made


def test_git_s_files_are_not_written_through_a_link():
    Path(".tracemend").mkdir()
    Path(".tracemend/.gitignore").symlink_to("../elsewhere")
    waiver = Decision("waive", "dev-a", NOW, Fingerprint("REQ-1", "0"), None, "Bought in")
    DecisionStore(Path(".tracemend/decisions.jsonl")).add([waiver])
    assert Path(".tracemend/.gitattributes").exists()
    assert not Path("elsewhere").exists()


def test_a_broken_link_in_the_place_of_gits_attributes_stops_no_decision():
    Path(".tracemend").mkdir()
    Path(".tracemend/.gitattributes").symlink_to("../elsewhere")
    store = DecisionStore(Path(".tracemend/decisions.jsonl"))
    store.add([Decision("waive", "dev-a", NOW, Fingerprint("REQ-1", "0"), None, "Bought in")])
    assert len(store.read()) == 1


def test_an_undone_decision_counts_as_never_made():
    store, ends = DecisionStore(PATH), (Fingerprint("s", "0"), Fingerprint("t", "0"))
    with store.lock():
        accept, reject = store.add([Decision(v, "dev-a", NOW, *ends) for v in ("accept", "reject")])
    store.add([reject.build_undo("dev-b")])
    assert DecisionStore(PATH).read() == [accept]
    (again,) = store.add([Decision("reject", "dev-a", NOW, *ends)])
    assert again.replaced_ids == [accept.line_id]
    assert DecisionStore(PATH).read() == [accept, again]
    assert len(PATH.read_text().splitlines()) == 4
