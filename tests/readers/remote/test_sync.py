"""What holds for every service: paging, increments, kills, two processes, and the kept files."""

import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from tests.readers.remote.servers import Reply, sha
from tests.readers.remote.snapshots import fill, sync, titles
from tracemend.core.errors import InputError
from tracemend.readers.remote.sync import sync_snapshot


def launch(server):
    program = "import sys; from tracemend.readers.remote.sync import sync_snapshot as s; "
    program += "s(sys.argv[1], offline=False)"
    return subprocess.Popen([sys.executable, "-c", program, server.address], stderr=subprocess.PIPE)


def test_all_pages_are_read_and_then_only_what_is_new(tracker, capsys):
    tracker.page_size = 10
    names = fill(tracker, 95)
    assert titles(tracker) == names
    first = len(tracker.requests)
    tracker.edit(3, title="Edited")
    tracker.issue("New")
    assert titles(tracker) == [*names[:2], "Edited", *names[3:], "New"]
    assert len(tracker.requests) - first <= 4 < first
    assert {request.method for request in tracker.requests} == {"GET"}
    said = capsys.readouterr()
    assert said.out == ""
    assert "Downloading all issues" in said.err
    assert "what is new among the issues" in said.err
    assert "from 127.0.0.1, without a token" in said.err


def test_it_says_what_it_downloads_before_it_asks(github, capsys):
    github.issue()
    said = []
    github.before = lambda request: said.append(capsys.readouterr().err)
    sync(github)
    assert f"{github.url}/acme/shop" in said[0]


def test_edits_during_a_sync_push_no_issue_out_of_sight(tracker):
    tracker.page_size = 10
    names = fill(tracker, 60)

    def edit_an_early_one(request):
        if (number := len(tracker.requests)) <= 5:
            tracker.edit(number, title=names[number - 1])

    tracker.before = edit_an_early_one
    assert titles(tracker) == names


def test_more_issues_of_one_timestamp_than_a_page_holds(tracker):
    tracker.page_size, timestamp = 4, tracker.tick()
    tracker.tick = lambda: timestamp
    names = fill(tracker, 19)
    assert titles(tracker) == names


def test_an_edit_among_issues_of_one_timestamp_hides_none(tracker):
    tracker.page_size, timestamp = 4, tracker.tick()
    tracker.tick = lambda: timestamp
    names = fill(tracker, 19)
    del tracker.tick

    def edit_one_already_read(request):
        if len(tracker.requests) == 4:
            tracker.edit(1, title=names[0])

    tracker.before = edit_one_already_read
    assert titles(tracker) == names


def test_a_row_that_bears_a_later_time_than_its_place_skips_nothing(github):
    github.page_size = 5
    names = fill(github, 20)
    page = [github.issues[number] for number in range(1, 6)]
    page[-1] = page[-1] | {"updated_at": github.tick()}
    github.fail(Reply(page, headers={"Link": f'<{github.url}/unused?page=2>; rel="next"'}))
    assert titles(github) == names


def test_a_change_that_shows_up_late_is_caught(github):
    github.issue("Seen", updated_at="2024-05-01T10:00:30Z")
    sync(github)
    github.issue("Late", updated_at="2024-05-01T10:00:00Z")
    assert titles(github) == ["Seen", "Late"]


def test_a_killed_sync_completes_with_nothing_lost_or_doubled(github, monkeypatch):
    github.page_size = 4
    for number in range(1, 13):
        github.comment(github.issue(), f"Comment {number}")
        github.pull(merge=sha(number), reviews=[("reviewer", "APPROVED")], commits=[sha(number)])
        github.event(2 * number - 1, "closed", sha(number))
    whole = sync_snapshot(github.address, offline=False).read_bytes()
    usual = len(github.requests)
    monkeypatch.setenv("TRACEMEND_DATA", "killed")
    github.requests.clear()
    stages = ["/issues", "/pulls", "/comments", "/events", "/reviews"]
    for stage in stages:
        asked = []

        def kill_at_the_third(request, stage=stage, asked=asked):
            asked += [request] * request.path.endswith(stage)
            if len(asked) == 3:
                process.kill()
                return "drop"
            return None

        github.before = kill_at_the_third
        with launch(github) as process:
            assert process.wait() != 0
        assert len(asked) == 3
    github.before = None
    with pytest.raises(InputError, match="no whole download"):
        sync_snapshot(github.address, offline=True)
    assert sync_snapshot(github.address, offline=False).read_bytes() == whole
    assert len(github.requests) <= usual + 3 * len(stages)


def test_what_changes_between_a_stop_and_its_resumption_is_caught(github):
    github.page_size = 3
    for number in range(9):
        github.event(github.issue(), "closed", sha(number))
    github.before = lambda r: "events" in r.path and "page" in r.query and Reply({}, 500)
    assert sync(github)[0]["lacking"] == ["events"]
    github.before = None
    github.event(github.issue(), "closed", sha(9))
    assert [r["events"][0]["commit_id"] for r in sync(github)[1]] == [sha(n) for n in range(10)]


def test_a_second_process_waits_for_the_first(github):
    github.page_size = 5
    names = fill(github, 30)
    asked, go_on = threading.Event(), threading.Event()
    github.before = lambda request: asked.set() or (go_on.wait(60) and None)
    with launch(github) as first:
        assert asked.wait(60)
        with launch(github) as second:
            said = second.stderr.readline()
            asked_meanwhile = len(github.requests)
            go_on.set()
            assert (first.wait(), second.wait()) == (0, 0)
    assert b"waiting for it" in said
    assert asked_meanwhile == 1
    assert titles(github, offline=True) == names


def test_offline_asks_nothing(tracker):
    names = fill(tracker, 2)
    with pytest.raises(InputError, match="run once without --offline"):
        sync(tracker, offline=True)
    assert not tracker.requests
    sync(tracker)
    tracker.issue()
    tracker.requests.clear()
    assert titles(tracker, offline=True) == names
    assert not tracker.requests


def test_a_failed_sync_leaves_the_last_snapshot(github):
    names = fill(github, 2)
    sync(github)
    github.issue("New")
    github.fail(*[Reply({}, 503)] * 5, at="/issues")
    with pytest.raises(InputError, match=r"503.*--offline uses the last download"):
        sync(github)
    assert titles(github, offline=True) == names
    assert titles(github) == [*names, "New"]


@pytest.mark.skipif(os.name == "nt", reason="modes are POSIX's")
def test_only_the_user_can_read_what_is_kept(github):
    github.issue()
    folder = sync_snapshot(github.address, offline=False).parent
    assert folder.is_relative_to(os.environ["TRACEMEND_DATA"])
    assert not any(path.stat().st_mode & 0o077 for path in [folder, *folder.iterdir()])


def test_a_lost_or_damaged_snapshot_is_written_again(github):
    github.issue("Half an emoji \ud83d")
    path = sync_snapshot(github.address, offline=False)
    path.write_bytes(b"\0\xff")
    temp_file = path.with_name(".snapshot.jsonl.0a0a0a0a.tmp")
    temp_file.touch()
    assert titles(github) == ["Half an emoji ?"]
    assert not temp_file.exists()


def test_files_of_a_later_release_or_damaged_ones_are_named(github):
    github.issue()
    path = sync_snapshot(github.address, offline=False)
    store = path.with_name("downloads.sqlite")
    path.write_text('{"tracemend_snapshot": 2}\n')
    with pytest.raises(InputError, match=r"snapshot\.jsonl: a later release"):
        sync(github)
    with closing(sqlite3.connect(store)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match=r"downloads\.sqlite: a later release"):
        sync(github)
    store.write_bytes(b"damaged" * 100)
    with pytest.raises(InputError, match="delete this folder"):
        sync(github)


def test_a_data_folder_that_cannot_be_made(github, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("TRACEMEND_DATA", "file")
    with pytest.raises(InputError, match="set TRACEMEND_DATA"):
        sync(github)
    with pytest.raises(InputError):
        sync(github, offline=True)
