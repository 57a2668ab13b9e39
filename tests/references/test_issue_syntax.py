"""What one message declares, in a repository whose remote is acme/web."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tracemend
from tests.repos import Repo
from tracemend.references.issue_syntax import ReferenceParser

NUMBERS = ["1", "2", "3", "5", "7", "9", "12", "26", "40", "42", "85", "123", "2024", "123456"]
KEYS = ["SHOP-3", "SHOP-31", "SHOP-32", "OPS-4", "OPS-40", "A2_B-7"]
KEYS += ["app-12", "app-k3x9", "app-k3x9.2", "app-kzxq", "app-ui-7"]

FIXES, MENTIONS, REVERTS = "fixes", "mentions", "reverts"
BUMP = "Bump parser from 1.2 to 1.3\n\n"

CASES = {
    # GitHub
    "Speed up the cart #26": {"26": MENTIONS},
    "Speed up the cart, GH-26": {"26": MENTIONS},
    "fix acme/web#26": {"26": FIXES},
    "fix Acme/Web#26": {"26": FIXES},
    "Tidy\n\nFixes: https://github.com/acme/web/issues/9": {"9": FIXES},
    "Tidy\n\nSee https://github.com/acme/web/issues/9#issuecomment-12": {"9": MENTIONS},
    "[fixes #7](https://github.com/acme/web/issues/7)": {"7": FIXES},
    "CLOSED #1, resolve #2; fixed #3": {"1": FIXES, "2": FIXES, "3": FIXES},
    "resolves#12": {"12": FIXES},
    "Fix for issue #12.": {"12": FIXES},
    "Fix the button color (#123)": {"123": MENTIONS},
    "Tidy\n\nThe rounding was wrong, and so this fixes\n#12": {"12": FIXES},
    "Typo fix\n\n#12 is next": {"12": MENTIONS},
    "Tidy\n\nFixes #1\n#2 is still open": {"1": FIXES, "2": MENTIONS},
    "Tidy\n\nThis does not fix #1, and doesn't close #2": {"1": MENTIONS, "2": MENTIONS},
    "Add a prefix #12": {"12": MENTIONS},
    "fix #404": {},
    # GitLab
    "Implements #1": {"1": FIXES},
    "Closing: #1, #2, and #3": {"1": FIXES, "2": FIXES, "3": FIXES},
    "Fixing issues #1 #2, see #3": {"1": FIXES, "2": FIXES, "3": MENTIONS},
    "Tidy\n\nResolving #1,\n#2\nand #3": {"1": FIXES, "2": FIXES, "3": FIXES},
    "Closes https://gitlab.example.test/acme/web/-/issues/9": {"9": FIXES},
    "Tidy\n\nSee merge request acme/web!12, closes !12": {},
    "Closes https://gitlab.example.test/acme/web/-/merge_requests/12": {},
    "Closes GL-9, [issue:12] and web#26": {"9": FIXES, "12": FIXES, "26": FIXES},
    "Closes [work_item:acme/web/9], see [issue:web/12]": {"9": FIXES, "12": MENTIONS},
    "Closes api#12, [issue:acme/api/9] and web!26; needs OpenGL-3": {},
    "Tidy\n\nCloses-Bug#3": {"3": FIXES},
    # Keys with letters
    "Fixes app-kzxq": {"app-kzxq": FIXES},
    "Stop the kettle (APP-K3X9.2)": {"app-k3x9.2": FIXES},
    "Merge branch 'app-k3x9-kettle'": {"app-k3x9": FIXES},
    "app-12: restart the app-server, see app-ui-7.": {"app-12": FIXES, "app-ui-7": MENTIONS},
    "Fixes app-k3x9.3 and app-k3x99": {},
    # What caused a bug
    'Guard the cart\n\nFixes: 0a1b2c3d ("SHOP-3 Add the cart, closes #5")': {
        "SHOP-3": MENTIONS, "5": MENTIONS,
    },
    "Fix a regression of SHOP-3\n\nCaused-by: SHOP-31": {"SHOP-3": MENTIONS, "SHOP-31": MENTIONS},
    "SHOP-3 Add a cache, which causes SHOP-31": {"SHOP-3": FIXES, "SHOP-31": MENTIONS},
    # Jira
    "[SHOP-31] Add the cart": {"SHOP-31": FIXES},
    "Add the cart for shop-31": {"SHOP-31": FIXES},
    "a2_b-7: tidy": {"A2_B-7": FIXES},
    "Merge branch 'feat/shop-31-cart'": {"SHOP-31": FIXES},
    "Merge branch 'SHOP-31_cart' into main": {"SHOP-31": FIXES},
    "Merge branch 'main' into feat/shop-31-cart": {"SHOP-31": MENTIONS},
    "SHOP-31 Add the cart, see SHOP-32": {"SHOP-31": FIXES, "SHOP-32": MENTIONS},
    "Tidy\n\nhttps://jira.example.test/browse/SHOP-31": {"SHOP-31": FIXES},
    "Tidy\n\nSlow since https://jira.example.test/browse/SHOP-31": {"SHOP-31": MENTIONS},
    "OPS-4 patch CVE-2025-1234": {"OPS-4": FIXES},
    "Update MY_SHOP-31, WORKSHOP-31 and shop-3.1": {},
    # Bugzilla, Azure Boards and trailers
    "Bug 123 - Stop the crash": {"123": FIXES},
    "Tidy\n\nIt is slow, like bug 123": {"123": MENTIONS},
    "Fixes https://bugs.example.test/show_bug.cgi?id=123": {"123": FIXES},
    "Stop the crash AB#123": {"123": FIXES},
    "Tidy\n\nBug: 123\nJira: SHOP-31\nRefs: #2\nSee-also: SHOP-32\nCloses-Bug: #3": {
        "123": FIXES, "SHOP-31": FIXES, "2": MENTIONS, "SHOP-32": MENTIONS, "3": FIXES,
    },
    # Other people's numbers, and numbers that are no issues
    "fix acme/api#12": {},
    "[fixes #7](https://github.com/x/y/issues/7)": {},
    'Tidy\n\n<a href="https://github.com/x/y/issues/7">fixes #7</a>': {},
    BUMP + "Release notes:\n- closes #85": {},
    BUMP + "From the changelog: closes #85": {},
    BUMP + "Changes in 1.3:\n* closes #85": {},
    BUMP + "Bumps [parser](https://x.test) from 1.2 to 1.3.\n- closes #85": {},
    BUMP + "Fixes #12\n\nUpstream notes:\n- closes #85": {"12": FIXES},
    BUMP + "Changes nothing for users.\n\nFixes #12": {"12": FIXES},
    "Tidy\n\n> closes #85\n<!-- closes #1 -->\n```\ncloses #2\n```": {},
    "Tidy\n\n<details>closes #1</details>\nFixes #2\n<details>closes #3</details>": {"2": FIXES},
    "see https://x.test/spec#42-dates": {},
    "Tidy\n\n    #1 0x55d4 in stop\n#2  run () at pump.c:12\n#3 is next": {"3": MENTIONS},
    "Squashed 'lib/' changes from 0a1b2c3..4d5e6f7\n\n4d5e6f7 Fix #12": {},
    "colour #123456": {},
    "support `#12` syntax": {},
    "escape &#123; in README.md#12": {},
    "hash UTF-8 text with SHA-256": {},
    "report for 2024-05": {},
    # Reverts
    'Revert "fix #5"': {"5": REVERTS},
    'Revert "SHOP-31 Add the cart"\n\nThis reverts commit 0a1b2c3.': {"SHOP-31": REVERTS},
    "revert: fix #5": {"5": REVERTS},
    "Undo the cache\n\nThis reverts the fix for #5": {"5": REVERTS},
    'Revert "fix #5"\n\nFixes #7, see #9': {"5": REVERTS, "7": FIXES, "9": MENTIONS},
    'Revert "fix #5", closes #7': {"5": REVERTS, "7": FIXES},
    'Revert "Revert "fix #5""': {"5": FIXES},
    'Merge branch \'undo\'\n\nRevert "fix #5"': {"5": REVERTS},
    "Merge pull request #99 from acme/revert-98-SHOP-31": {"SHOP-31": REVERTS},
    'SHOP-31 Add the cart\n\n* Revert "SHOP-31 First try"': {"SHOP-31": FIXES},
}  # fmt: skip


@pytest.fixture(scope="module")
def declared_by(tmp_path_factory):
    """The links of every message, from one repository that has them all."""
    folder = tmp_path_factory.mktemp("syntax")
    repo = Repo(folder / "clone", remote="git@github.com:acme/web.git")
    commits = {message: repo.commit(message) for message in CASES}
    issues = Path(folder, "issues.jsonl")
    issues.write_text("\n".join(json.dumps({"id": i, "title": "Task"}) for i in NUMBERS + KEYS))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("TRACEMEND_CACHE", str(folder / "cache"))
        links = tracemend.inspect(issues=issues, commits=repo).declared
    return lambda message: dict(
        links.filter(target=commits[message]).select("source", "relation").iter_rows()
    )


@pytest.mark.parametrize("message", CASES)
def test_a_message_declares_its_links(declared_by, message):
    assert declared_by(message) == CASES[message]


def cited(subject, body=""):
    return [(r.issue, r.relation) for r in ReferenceParser(NUMBERS + KEYS).parse(subject, body)]


@pytest.mark.parametrize(
    "filler",
    ["-", "\n", " ", "a/", "<!--", "<details>", "<blockquote>", "[", "[a](http://a", '<a href="a" ',
     "http://a/)", "http://a/", "fix ", "a-1", "notes ", "from "],
)  # fmt: skip
def test_a_reference_is_found_beside_a_very_long_line(filler):
    """A search that is quadratic in the length would take minutes here."""
    line = filler * (200_000 // len(filler))
    assert cited(line.replace("\n", " "), "Fixes #12") == [("12", FIXES)]
    assert cited("Bump parser to 2, fixes #12", f"[{line}](https://x.test)") == [("12", FIXES)]


@settings(derandomize=True, database=None, deadline=None)
@given(
    verb=st.sampled_from(["Closes", "fix", "RESOLVED:", "implementing"]),
    separator=st.sampled_from([", ", " ", " and ", ", and ", " & ", ",\n"]),
    numbers=st.lists(st.integers(1, 10**9).map(str), min_size=1, max_size=60),
)
def test_every_issue_in_a_list_is_fixed(verb, separator, numbers):
    body = f"{verb} " + separator.join(f"#{number}" for number in numbers)
    assert cited("Tidy", body) == [(number, FIXES) for number in numbers]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(["fix", "see", "#5", "SHOP-31", "Bug 7", "GH-9", "cart", ","])))
def test_a_reverted_subject_is_never_a_fix(words):
    subject = " ".join(words)
    assert cited(f'Revert "{subject}"') == [(issue, REVERTS) for issue, _ in cited(subject)]
