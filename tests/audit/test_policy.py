"""The `[check]` section."""

import pytest

import tracemend
from tests.audit.projects import issue, pump, states, tracked
from tests.repos import Repo


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("[check]\ntarget-coverge = 90", "unknown key 'target-coverge'"),
        ("[check]\ntarget-coverage = 0.9", 'such as "90%"'),
        ("[check]\ntarget-coverage = 101", 'such as "90%"'),
        ("[check]\ntarget-coverage = true", 'such as "90%"'),
        ("[check]\ntarget-coverage = nan", 'such as "90%"'),
        ("[check]\nmax-suspect = -1", "a whole number"),
        ("[check]\nversion = 1.10", "a string in quotes"),
        ("check = 1", "is not a table"),
        ("[check.waive]\nreason = 'x'", r"\[\[check.waive\]\]"),
        ("[[check.waive]]\nauthor = 'bot'", "waiver rule 1: it has no reason"),
        ("[[check.waive]]\nreason = 'x'", "would waive everything"),
        ("[[check.waive]]\nreason = 'x'\nauthors = 'bot'", "unknown key 'authors'"),
        ("[[check.waive]]\nreason = 'x'\nid = 'a'\non = 'code'", "on must be one of"),
        ("[check.between.'a,b']\nmax-suspect = 1", "there are no levels"),
        ("[check]\nresults = 'absent.xml'", "absent.xml: no test results there"),
    ],
)
def test_a_mistake_is_named_before_anything_is_read(config, cause):
    tracked(issue("SHOP-1"), config=config)
    with pytest.raises(tracemend.InputError, match=cause):
        tracemend.check()


@pytest.mark.parametrize(
    ("limit", "passes"),
    [
        ("target-coverage = 75", True),
        ("target-coverage = '75.1%'", False),
        ("target-coverage = 0\nsource-coverage = 50", True),
        ("target-coverage = 0\nsource-coverage = 51", False),
        ("source-coverage = 0", False),  # the other defaults still hold
    ],
)
def test_thresholds(limit, passes):
    repo = Repo("repo")
    for message in ("SHOP-1 a", "SHOP-1 b", "SHOP-1 c", "Tidy"):
        repo.commit(message)
    tracked(issue("SHOP-1"), issue("SHOP-2"), config=f"[check]\n{limit}")
    assert tracemend.check().passed is passes


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("max-self-approved = 0", "needs pull requests"),
        ("max-unverified = 0", "need requirements and their tests"),
        ("version = '2.0'", "export the issues with that column"),
    ],
)
def test_a_setting_with_nothing_to_work_on_is_refused(setting, cause):
    Repo("repo").commit("SHOP-1 Cart")
    tracked(issue("SHOP-1"), config=f"[check]\n{setting}")
    with pytest.raises(tracemend.InputError, match=cause):
        tracemend.check()


def test_a_relation_can_have_its_own_thresholds():
    own = "[check.between.'requirements,tests']\nsource-coverage = 70\n"
    pump("[check]\nsource-coverage = 60\n" + own)
    failed = tracemend.check().checks.filter(passed=False)
    assert failed["between", "check"].rows() == [("requirements → tests", "source-coverage")]
    pump(own.replace("tests", "test"))
    with pytest.raises(tracemend.InputError, match="unknown key 'requirements,test'"):
        tracemend.check()


def test_rules_waive_what_fits_all_their_conditions():
    repo = Repo("repo")
    bot = "dependabot[bot] <bot@example.test>"
    expected = {
        repo.commit("Bump x", {"deps.txt": "1"}, author=bot): "Updates",
        repo.commit("Bump x", {"deps.txt": "2"}, author="dependabotb <b@example.test>"): None,
        repo.commit("release 1.2", {"VERSION": "1.2", "docs/a/news.md": "x"}): "Releases",
        repo.commit("Release 1.3", {"VERSION": "1.3", "app.py": "x"}): None,
        repo.commit("Do not release it", {"VERSION": "1.4"}): None,
        # Not all of its files are listed.
        repo.commit("Release 2", {f"docs/{n}.md": "x" for n in range(200)} | {"z.py": "x"}): None,
    }
    rules = """
        [[check.waive]]
        reason = "Updates"
        author = "dependabot[bot]"
        [[check.waive]]
        reason = "Releases"
        title = "Release *"
        paths = ["VERSION", "docs/*"]
        [[check.waive]]
        reason = "Done through stories"
        on = "issues"
        type = "Epic"
    """
    tracked(issue("SHOP-1", reporter="dependabot[bot]"), issue("SHOP-2", type="Epic"), config=rules)
    audit = tracemend.check()
    assert {commit: note for commit, (_, note) in states(audit, "target").items()} == expected
    assert [state for state, _ in states(audit, "source").values()] == ["orphan", "waived"]
