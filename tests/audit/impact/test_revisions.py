"""Which two versions of the documents a range compares, and how they are read from git."""

import hashlib
from pathlib import Path

import pytest

import tracemend
from tests.audit.impact.plant import FILES, LEVELS, STOP_LINK, Plant, changes, failures
from tests.decisions.known import edit
from tests.repos import Repo
from tests.synthetic import write_files
from tracemend import InputError

REVERSED = [("changed", "reqs:REQ-1", None)]


def files_on_disk():
    files = (file for file in Path().rglob("*") if file.is_file() and ".cache" not in file.parts)
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


def test_both_ends_come_from_git_and_nothing_is_touched(caplog):
    plant = Plant()
    plant.reverse()
    plant.git("tag", "v2", plant.save())
    edit("src/pump.py", "level <", "level >")
    before = files_on_disk()
    assert ("outdated", *STOP_LINK) in failures(tracemend.check(range="v1..HEAD"))
    assert "pump.py has changes that are not committed" in caplog.text
    assert files_on_disk() == before
    assert ("outdated", *STOP_LINK) not in failures(tracemend.check(range="v1"))

    plant.save()
    Path("reqs.csv").write_bytes(b"\0damaged")
    assert changes(tracemend.check(range="v1..v2")) == REVERSED


def test_what_was_accepted_after_the_range_on_other_text_does_not_count():
    plant = Plant()
    edit("src/pump.py", "level <", "level >")
    plant.git("tag", "v2", plant.save())
    plant.reverse()
    tracemend.accept(*STOP_LINK)
    plant.save()
    assert tracemend.check(range="v1..v2").passed


def test_three_dots_compare_from_where_a_branch_left(caplog):
    plant = Plant()
    plant.git("branch", "work")
    plant.reverse()
    plant.save()
    plant.switch("work")
    edit("src/pump.py", "door.is_open", "True")
    plant.save()
    assert changes(tracemend.check(range="main...")) == [("changed", "code:pump.py::ring", None)]
    assert REVERSED[0] in changes(tracemend.check(range="main..work"))
    assert "three dots" in caplog.text


def test_inputs_and_a_config_may_be_new_or_have_moved():
    plant = Plant({"tracemend.toml": None, "tests/test_pump.py": None, "risks.csv": "id,text\n"})
    plant.git("mv", "src", "lib")
    plant.git("mv", "reqs.csv", "needs.csv")
    edit("needs.csv", "shall stop", "shall not stop")
    config = LEVELS.replace('"src"', '"lib"').replace("reqs.csv", "needs.csv")
    new = {name: FILES[name] for name in ("risks.csv", "tests/test_pump.py")}
    write_files(".", new | {"tracemend.toml": config})
    audit = plant.check()
    assert failures(audit) == [("outdated", "reqs:REQ-1", "code:pump.py::stop")]
    assert audit.changes.filter(status="added")["level"].unique().sort().to_list() == [
        "risks",
        "tests",
    ]


def test_a_file_of_links_and_an_include_hold_for_each_revision(monkeypatch):
    config = 'sources = "reqs.csv"\ntargets = "."\nlinks = "links.csv"\ninclude = "src/"\n'
    links = "source,target\nREQ-1,src/pump.py::ring\n"
    plant = Plant({"tracemend.toml": config, "links.csv": links})
    edit("links.csv", "REQ-1,src/pump.py::ring", "REQ-2,src/pump.py::stop")
    edit("tests/test_pump.py", "DRY", "WET")
    plant.save()
    monkeypatch.chdir("src")
    audit = tracemend.check(range="v1..")
    assert audit.links["source", "status"].rows() == [("REQ-2", "gained"), ("REQ-1", "lost")]
    assert changes(audit) == []


def test_a_submodule_is_read_at_the_commit_that_each_revision_names():
    spec = Repo("spec")
    spec.commit("First", {"reqs.csv": FILES["reqs.csv"]})
    plant = Plant({"reqs.csv": None, "tracemend.toml": LEVELS.replace("reqs.csv", "spec/reqs.csv")})
    spec.commit("Reverse", {"reqs.csv": FILES["reqs.csv"].replace("shall stop", "shall not stop")})
    assert changes(plant.check()) == REVERSED


def test_git_lfs_files_are_read_from_its_store():
    def store(text):
        id = hashlib.sha256(text.encode()).hexdigest()
        write_files(".", {f".git/lfs/objects/{id[:2]}/{id[2:4]}/{id}": text})
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{id}\nsize {len(text)}\n"

    plant = Plant({"reqs.csv": store(FILES["reqs.csv"])})
    Path("reqs.csv").write_text(store(FILES["reqs.csv"].replace("shall stop", "shall not stop")))
    assert changes(plant.check()) == REVERSED


def test_nothing_is_written_through_a_link_that_became_a_folder(tmp_path):
    (outside := tmp_path / ".data").mkdir()
    plant = Plant({"src/lib/fan.py": "SPEED = 1\n"})
    plant.git("rm", "-r", "src/lib")
    Path("src/lib").symlink_to(outside)
    assert changes(plant.check()) == [("removed", "code:lib/fan.py", None)]
    assert not any(outside.iterdir())


def test_each_mistake_gets_one_line(monkeypatch, tmp_path_factory):
    plant = Plant({"reqs.csv": 'id,text\n"REQ-1,open\n'})
    plant.commit("Mend", {"reqs.csv": FILES["reqs.csv"]})
    plant.commit("Third", {"src/pump.py": FILES["src/pump.py"] + "LIMIT = 1\n"})
    Path("new.csv").write_text(FILES["reqs.csv"])
    outside = tmp_path_factory.mktemp("outside") / "reqs.csv"
    outside.write_text(FILES["reqs.csv"])

    def refuse(match, range="HEAD~1..HEAD", verb=tracemend.check, **inputs):
        with pytest.raises(InputError, match=match) as raised:
            verb(range=range, **inputs)
        assert "\n" not in str(raised.value)
        assert "/tracemend-" not in str(raised.value)

    refuse("git does not know", "v9..HEAD")
    refuse("has no start", "..HEAD")
    refuse("runs backwards", "HEAD..v1")
    refuse("does not name two commits", "HEAD^!")
    refuse("^at v1: reqs.csv", "v1..HEAD")
    refuse("no input or level is named 'app'", "app=v1..HEAD")
    refuse("give one for each clone", ["v1..HEAD", "HEAD~1..HEAD"])
    refuse("new.csv: not in git", sources="new.csv", targets="src")
    refuse("not in a git repository", sources=outside, targets="src")
    refuse("only check, export, review and accept", verb=tracemend.link)

    shallow = plant.clone("shallow", "--depth=1").resolve()
    partial = plant.clone("partial", "--filter=blob:none").resolve()
    monkeypatch.chdir(shallow)
    refuse("git fetch --unshallow")
    monkeypatch.chdir(partial)
    refuse("a partial clone")
