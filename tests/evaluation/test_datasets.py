from pathlib import Path

import pytest

from tests import synthetic
from tests.evaluation.layouts import btlink_set, tbert_set
from tracemend import InputError
from tracemend.evaluation.datasets import read_dataset
from tracemend.evaluation.protocols import prepare_dataset

MADE = synthetic.history(40)


def first(artifacts, identifier):
    return artifacts.table.filter(id=identifier).row(0, named=True)


@pytest.mark.parametrize("times", [("created", "closed"), ("closed", "created")])
def test_tberts_layout_is_read_whichever_way_round_its_times_are(times):
    loaded = read_dataset(tbert_set(times=times)).loaded
    issue, commit = first(loaded.sources, "1"), first(loaded.targets, MADE.commits[0]["sha"])
    for field in ("title", "body", "created", "closed"):
        assert issue[field] == MADE.issues[0][field]
    assert commit["committed"] == MADE.commits[0]["date"]
    assert commit["paths"] == MADE.commits[0]["files"]
    assert synthetic.pairs(loaded.links) == {(s.removeprefix("SHOP-"), t) for s, t in MADE.links}


def test_btlinks_layout_gives_each_artifact_once_and_keeps_its_lists():
    found = read_dataset(btlink_set())
    issue = first(found.loaded.sources, "SHOP-1")
    commit = first(found.loaded.targets, MADE.commits[0]["sha"])
    assert len(issue["title"]) <= 80
    assert f"{issue['title']} {issue['body']}" == "{title} {body}".format(**MADE.issues[0])
    assert commit["title"] == "SHOP-1 " + MADE.commits[0]["message"]
    assert (commit["body"], commit["paths"]) == ("Tested.", ["Cart.cs", "pom.xml"])
    assert commit["diff"].split() == ["Cart.cs", "Cart", "AddItem", "pom.xml"]
    assert synthetic.pairs(found.loaded.links) == MADE.links
    assert dict(found.labelled_pairs["part"].value_counts().rows()) == {
        "TRAIN": 60,
        "DEV": 6,
        "TEST": 14,
    }


@pytest.mark.parametrize("make", [tbert_set, btlink_set])
def test_numbers_are_masked_and_declare_no_further_links(make):
    task = prepare_dataset(read_dataset(make()).loaded)
    assert len(task.linked) == 40
    assert not task.project.targets["title"].str.contains(r"\d").any()


def spoil(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("make", "damage", "message"),
    [
        (tbert_set, lambda: Path("set/clean_link.csv").unlink(), "clean_link.csv: cannot be read"),
        (tbert_set, lambda: spoil("set/clean_issue.csv", ",2.0", ",1.0"), "line 3: .* repeated"),
        (tbert_set, lambda: spoil("set/clean_link.csv", ",2.0", ",77.0"), "line 3: .*'77"),
        (btlink_set, lambda: spoil("set/shop_DEV.csv", "\n1,", "\n2,"), "line 2: the label"),
        (btlink_set, lambda: btlink_set(name="other"), "holds 2 sets"),
        (Path("set").mkdir, lambda: None, "in neither T-BERT's layout"),
        (lambda: None, lambda: None, "no such file"),
    ],
)
def test_a_damaged_set_is_refused_with_its_place(make, damage, message):
    make()
    damage()
    with pytest.raises(InputError, match=message):
        read_dataset(Path("set"))
