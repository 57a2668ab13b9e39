"""`check --since` fails only on what is new, and takes nothing for old without proof."""

import json
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tracemend
from tests.audit.impact.plant import LEVELS, REQUIREMENTS, STOP, Plant, failures
from tests.audit.projects import configure, issue, junit, run, tracked
from tests.audit.test_pull_request_formats import SPEC, read_page, read_results
from tests.decisions.known import edit
from tests.repos import Repo
from tests.synthetic import write_files
from tracemend import InputError

GAP = "REQ-3,The lamp shall glow while the motor runs,RISK-1,approved,A\n"
IDLE = "def idle(motor):\n    motor.slow_down()\n    motor.wait(seconds=30)\n    return motor\n"
LOOSE = "The pump shall never run while the lid is open.\n"
BINARY = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0old Word"


def old(audit):
    return audit.findings.filter("old")["finding", "source", "target"].rows()


def start(files, config=""):
    """Commit a project of `specs` and `src` as `v1`, in which both requirements are met."""
    configure(f'[check]\nsince = "v1"\n{config}', sources="specs", targets="src")
    repo = Repo(".")
    base = {"specs/pump.md": SPEC, "src/pump.py": "# REQ-1 REQ-2\n", ".gitignore": ".cache\n.data"}
    repo.commit("First", base | files)
    repo.git("tag", "v1")
    return repo


def test_only_a_later_commit_fails_and_every_format_shows_the_old_one():
    tracked(issue("SHOP-1"))
    repo = Repo("repo")
    first = repo.commit("Start")
    repo.commit("SHOP-1 Fix the total")
    assert tracemend.check(since=first).passed
    later = repo.commit("Tidy up")
    audit = tracemend.check(since=first)
    assert (failures(audit), old(audit)) == ([("orphan", None, later)], [("orphan", None, first)])

    assert "1 of 3 (33.3%), leaving 1 new and 1 old; required: nothing new" in str(audit)
    assert f"{first[:10]}  Start  (old)" in str(audit)
    report = json.loads(audit.render("json"))
    assert (report["since"], [row["old"] for row in report["findings"]]) == (first, [False, True])
    cases = ElementTree.fromstring(audit.render("junit").encode())
    assert len(cases.findall(".//skipped[@message='old']")) == 1
    assert first[:10] in read_page(audit).find("details[summary='Old findings']").text_content()
    states = [(each["level"], each["baselineState"]) for each in read_results(audit)]
    assert states == [("error", "new"), ("note", "unchanged")]


def test_a_branch_that_started_earlier_and_was_merged_later_is_new():
    tracked(issue("SHOP-1"))
    repo = Repo("repo")
    repo.commit("SHOP-1 Start")
    repo.switch("side", create=True)
    side = repo.commit("Aside")
    repo.switch("main")
    since = repo.commit("Ahead")
    repo.merge("side", "Merge")
    assert failures(tracemend.check(since=since)) == [("orphan", None, side)]


def test_an_issue_is_new_if_it_was_closed_later_or_its_fix_was_reverted():
    closed_later = issue("SHOP-3", closed="2024-06-01T08:00:00Z")
    tracked(issue("SHOP-1"), issue("SHOP-2"), closed_later, config="[check]\nsource-coverage = 100")
    repo = Repo("repo")
    fix = repo.commit("SHOP-2 Fix the total", at=datetime(2024, 3, 1, tzinfo=UTC))
    assert old(tracemend.check(since=fix)) == [("orphan", "SHOP-1", None)]
    repo.commit(f'Revert "SHOP-2 Fix the total"\n\nThis reverts commit {fix}.')
    assert [source for _, source, _ in failures(tracemend.check(since=fix))] == ["SHOP-2", "SHOP-3"]


@pytest.mark.parametrize("file", ["decisions.jsonl", "links.csv"])
def test_an_old_commit_that_lost_its_link_is_new(file):
    tracked(issue("SHOP-1"))
    repo = Repo("repo")
    first, second = repo.commit("Start"), repo.commit("Go on")
    options = {"decisions": "repo/decisions.jsonl", "links": "repo/links.csv"}
    Path("repo/links.csv").write_text(f"source,target\nSHOP-1,{second}\nSHOP-1,{first}\n")
    if file == "decisions.jsonl":
        del options["links"]
        tracemend.accept("SHOP-1", second, by="dev-a", **options)
        tracemend.accept("SHOP-1", first, by="dev-a", **options)
    else:
        del options["decisions"]
    repo.git("add", "--all")
    since = repo.commit("SHOP-1 Link them")
    path = Path("repo", file)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    assert failures(tracemend.check(since=since, **options)) == [("orphan", None, first)]


def test_a_limit_still_allows_new_findings_until_old_and_new_exceed_it():
    start({"src/old.py": "# REQ-7\n"}, "max-dangling = 2")
    write_files(".", {"src/new.py": "x = 1  # REQ-8\n"})
    assert tracemend.check().passed
    write_files(".", {"src/old.py": "# REQ-7\n# REQ-9\n"})
    assert failures(tracemend.check()) == [
        ("dangling", None, "new.py"),
        ("dangling", None, "old.py"),
    ]


@pytest.mark.parametrize("unit", ["file", "function"])
def test_a_finding_stays_old_when_its_file_moves_and_its_lines_shift(unit):
    config = 'target-coverage = "100%"\nmax-dangling = 0'
    spec = SPEC + "\nREQ-3: The lamp shall glow.\n"
    repo = start({"specs/pump.md": spec, "src/idle.py": f"{IDLE}    # REQ-9\n"}, config)
    repo.commit(
        "Move",
        {
            "specs/pump.md": None,
            "specs/new/all.md": spec.replace("# Pump", "# Pump\n\nAn overview."),
            "src/idle.py": None,
            "src/motor/rest.py": f"import time\n\n\n{IDLE}    # REQ-9\n",
        },
    )
    audit = tracemend.check(unit=unit)
    assert (audit.passed, len(old(audit))) == (True, 3)
    assert not tracemend.check(unit=unit, since="").passed
    write_files(".", {"src/motor/copy.py": IDLE})
    assert len(failures(tracemend.check(unit=unit))) == 1


def test_an_empty_file_moves_with_its_package():
    repo = start({"src/a/__init__.py": "", "src/a/idle.py": IDLE}, 'target-coverage = "100%"')
    repo.git("mv", "src/a", "src/b")
    assert len(old(tracemend.check())) == 2
    write_files(".", {"src/c/__init__.py": ""})
    assert failures(tracemend.check()) == [("orphan", None, "c/__init__.py")]


def test_levels_with_a_lost_test_and_results_that_cannot_be_old():
    plant = Plant({"reqs.csv": REQUIREMENTS + GAP})
    stop = '<testcase classname="tests.test_pump" name="test_stop">{}</testcase>'
    ring = '<testcase classname="tests.test_pump" name="test_ring"/>'
    audit = tracemend.check(since="v1", results=junit(stop.format(""), ring))
    assert audit.passed
    assert [kind for kind, _, _ in old(audit)] == ["orphan", "orphan", "unverified"]

    for cases in ([stop.format("<failure/>")], [stop.format("<skipped/>")], []):
        audit = tracemend.check(since="v1", results=junit(*cases, ring))
        assert failures(audit) == [("unverified", "reqs:REQ-1", None)]

    edit("tests/test_pump.py", "# Verifies REQ-1\n", "")
    plant.save()
    assert failures(tracemend.check(since="v1", results=junit(stop.format(""), ring))) == [
        ("orphan", "reqs:REQ-1", None),
        ("unverified", "reqs:REQ-1", None),
    ]


def test_a_requirement_that_comes_into_scope_is_new():
    config = LEVELS + '[check]\nwhere = { Status.not = "draft" }'
    Plant({"reqs.csv": REQUIREMENTS + GAP.replace("approved", "draft"), "tracemend.toml": config})
    edit("reqs.csv", "draft", "approved")
    edit("tracemend.toml", '.not = "draft"', ' = "approved"')
    assert failures(tracemend.check(since="v1")) == [("orphan", "reqs:REQ-3", None)] * 2


def test_with_a_range_an_old_gap_that_it_touches_passes_and_an_outdated_link_fails():
    plant = Plant({"reqs.csv": REQUIREMENTS + GAP})
    edit("reqs.csv", "shall glow", "shall glow green")
    assert (plant.check().passed, plant.check(since="v1").passed) == (False, True)
    plant.reverse()
    assert {kind for kind, _, _ in failures(plant.check(since="v1"))} == {"outdated"}


def test_a_link_that_became_suspect_since_is_new():
    plant = Plant({"src/pump.py": STOP.partition("\n")[2]})
    tracemend.accept("REQ-1", "pump.py::stop", by="dev-a", between="reqs,code")
    accepted = plant.save()
    plant.reverse()
    assert ("suspect", "reqs:REQ-1", "code:pump.py::stop") in failures(
        tracemend.check(since=accepted)
    )
    assert tracemend.check(since=plant.save()).passed


def test_what_a_branch_did_not_get_from_main_is_not_held_against_it():
    repo = start({"src/pump.py": "# REQ-1\n"})
    repo.commit("Mend", {"src/pump.py": "# REQ-1 REQ-2\n"})
    repo.git("switch", "--create", "side", "v1")
    repo.commit("Aside")
    assert tracemend.check(since="main").passed


def test_an_unread_passage_is_old_only_with_the_same_text():
    spec = f"{SPEC}\n## Safety\n\n{LOOSE}"
    repo = start({"specs/pump.md": spec})
    moved = spec.replace("# Pump", "# Pump\n\nAn overview.")
    repo.commit("Move", {"specs/pump.md": None, "specs/all.md": moved})
    audit = tracemend.check()
    assert (audit.passed, [kind for kind, _, _ in old(audit)]) == (True, ["unread"])
    for text in (f"{moved}\n{LOOSE}", f"{moved}It shall also hum.\n", moved.replace("never ", "")):
        Path("specs/all.md").write_text(text)
        assert [kind for kind, _, _ in failures(tracemend.check())] == ["unread"]


@pytest.mark.parametrize("name", ["old.doc", "vendor/motor.md"])
def test_an_unread_file_or_folder_is_old_only_with_the_same_content(name):
    start({f"specs/{name}": BINARY})
    audit = tracemend.check()
    assert (audit.passed, len(old(audit))) == (True, 1)
    Path("specs", name).write_bytes(BINARY + b" and more")
    assert [kind for kind, _, _ in failures(tracemend.check())] == ["unread"]


def test_each_repository_may_have_a_revision_of_its_own():
    tracked(issue("SHOP-1"))
    repos = {name: Repo(name) for name in ("api", "web")}
    since = [f"{name}={repo.commit(f'Start the {name}')}" for name, repo in repos.items()]
    later = repos["web"].commit("Tidy up")
    assert failures(tracemend.check(commits=repos, since=since)) == [
        ("orphan", None, f"web:{later}")
    ]
    with pytest.raises(InputError, match="web: --since has no revision for it"):
        tracemend.check(commits=repos, since=since[:1])


def test_what_cannot_be_compared_is_refused(monkeypatch):
    repo = start({})
    repo.commit("Next")
    repo.git("tag", "v2")
    done = run("check", "--since", "v9")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "--since 'v9' is no revision here" in done.stderr
    for since in ("v1..HEAD", "--all", "^v1"):
        with pytest.raises(InputError, match="is no revision here"):
            tracemend.check(since=since)

    Path("new.md").write_text(SPEC)
    with pytest.raises(InputError, match=r"new\.md: not in git, so --since cannot compare it"):
        tracemend.check(sources="new.md")
    shallow = repo.clone("shallow", "--depth=1").resolve()
    repo.git("switch", "--detach", "v1")
    with pytest.raises(InputError, match="'v2' is later than HEAD"):
        tracemend.check(since="v2")
    monkeypatch.chdir(shallow)
    with pytest.raises(InputError, match="a shallow clone, which lacks 'v1'"):
        tracemend.check()
