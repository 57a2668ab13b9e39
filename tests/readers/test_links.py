from pathlib import Path

import pytest

import tracemend
from tracemend import InputError

FIRST, SECOND = "abcdef01" + "1" * 32, "abcdef02" + "2" * 32


def declared(links, *, name=""):
    Path("issues.csv").write_text("id,title\n12,Crash\nSHOP-31,Cart\n")
    Path("commits.csv").write_text(f"sha,message\n{FIRST},Tidy\n{SECOND},See #12\n")
    Path("links.csv").write_text(links)
    found = tracemend.inspect(
        issues=name + "issues.csv", commits=name + "commits.csv", links="links.csv"
    )
    return found.declared.filter(origin="links.csv").select("source", "target", "relation").rows()


@pytest.mark.parametrize(
    "links",
    [
        f"source,target\nSHOP-31,{FIRST}\n",
        f"Commit;Issue key\n{FIRST[:8].upper()};shop-31\n",
        f"source,target\nSHOP-31,{FIRST}\nSHOP-31,{FIRST}\n",
        f'{{"source": "SHOP-31", "target": "{FIRST}"}}',
    ],
)
def test_a_link_in_any_spelling(links):
    assert declared(links) == [("SHOP-31", FIRST, None)]


@pytest.mark.parametrize(
    "row", [f"web:12,web:{FIRST}", f"#12,{FIRST[:9]}", f"12.0,web:{FIRST[:9]}"]
)
def test_the_name_of_an_input_may_be_left_out(row):
    assert declared(f"source,target\n{row}\n", name="web=") == [("web:12", f"web:{FIRST}", None)]


def test_a_given_link_outranks_a_mention():
    assert declared(f"source,target,relation\n12,{SECOND},Fixes\n") == [("12", SECOND, "fixes")]


def test_the_guesses_in_an_earlier_result_are_not_facts():
    rows = [f"12,{FIRST},accepted", f"SHOP-31,{FIRST},suggested", f"99,{FIRST},candidate"]
    assert declared("\n".join(["source,target,status", *rows])) == [("12", FIRST, None)]


def test_pairs_that_are_labelled_false_are_no_links():
    rows = f"source,target,label\n12,{FIRST},1\nSHOP-31,{FIRST},0\nSHOP-31,{SECOND},FALSE\n"
    assert declared(rows) == [("12", FIRST, None)]


def test_a_header_alone_is_no_links():
    assert declared("source,target\n") == []


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (f"SHOP-3,{FIRST}", "the source 'SHOP-3' is not among the sources; correct it"),
        ("12,abcdef0", "the target 'abcdef0' fits several ids; write it in full"),
        ("12,abc", "the target 'abc' is not among the targets; .*--all-branches"),
        ("12,", "the cell under 'target' is empty; fill it"),
    ],
)
def test_an_end_that_cannot_be_found_is_refused(row, message):
    with pytest.raises(InputError, match=rf"^links\.csv, line 3: {message}"):
        declared(f"source,target\n12,{FIRST}\n{row}\n")
