from pathlib import Path

import pytest

import tracemend
from tests.repos import Repo
from tests.synthetic import pairs, with_status, write_files, write_links
from tracemend import InputError

LEVELS = """
[levels]
risks = "risks.csv"
requirements = "requirements.md"
code = { documents = ".", include = "*.py" }
tests = "tests"
"""
RELATIONS = """
[[relations]]
source = "requirements"
target = "code"
relation = "implements"

[[relations]]
source = "requirements"
target = "tests"
relation = "verifies"

[[relations]]
source = "risks"
target = "requirements"
"""


@pytest.fixture(autouse=True)
def project(isolated):
    files = {
        "risks.csv": "id,text\nRISK-1,A customer is charged twice\nRISK-2,A discount is abused\n",
        "requirements.md": "## REQ-1 Payment\nCharge once (RISK-1).\n\n## REQ-2 Discount\nOnce.\n",
        "payment.py": "# Verifies REQ-1\ndef test_mode(): charge()\n",
        "discount.py": "def discount(): ...\n",
        "tests/pay.py": "# REQ-1\nassert charge()\n",
        "tracemend.toml": LEVELS + RELATIONS,
    }
    write_files(".", files)


def configure(text):
    Path("tracemend.toml").write_text(text)


def declared(**options):
    rows = with_status(tracemend.link(**options).table, "declared")
    return rows.select("source", "target", "relation").rows()


def test_link_covers_each_relation_from_the_top_down():
    assert declared() == [
        ("risks:RISK-1", "requirements:REQ-1", "implements"),
        ("requirements:REQ-1", "code:payment.py", "implements"),
        ("requirements:REQ-1", "tests:pay.py", "verifies"),
    ]
    assert "requirements → tests: 2 sources, 1 target" in tracemend.link().summary()


def test_a_level_inside_another_s_folder_is_not_read_twice():
    ids = tracemend.inspect().artifacts["id"]
    assert ids.filter(ids.str.ends_with(".py")).to_list() == [
        *("code:discount.py", "code:payment.py", "tests:pay.py")
    ]


def test_between_chooses_relations():
    assert [row[1] for row in declared(between="tests, requirements")] == ["tests:pay.py"]
    with pytest.raises(InputError, match="--between must be requirements,code or "):
        tracemend.link(between="risks,code")


def test_sides_on_the_command_line_replace_the_levels():
    assert declared(sources="requirements.md", targets="tests") == [("REQ-1", "pay.py", "verifies")]


def test_links_may_be_given_for_one_relation_or_for_all():
    write_links("own.csv", [("RISK-2", "REQ-2")])
    write_links("all.csv", [("REQ-2", "discount.py"), ("REQ-2", "pay.py")])
    configure(f'links = "all.csv"\n{LEVELS}{RELATIONS}links = "own.csv"')
    assert len(declared()) == 6
    assert len(declared(between="requirements,code")) == 2
    write_links("all.csv", [("RISK-2", "discount.py")])
    with pytest.raises(InputError, match=r"all\.csv: no relation leads from the level of 'risks:"):
        tracemend.link()


def test_a_decision_finds_its_relation():
    tracemend.accept("REQ-2", "discount.py")
    tracemend.reject("RISK-1", "REQ-1")
    table = tracemend.link().table
    assert pairs(with_status(table, "accepted")) == {("requirements:REQ-2", "code:discount.py")}
    assert ("risks:RISK-1", "requirements:REQ-1") not in pairs(table)


def test_a_waiver_may_hold_for_one_relation_only():
    tracemend.waive("REQ-2", reason="Checked by inspection", between="requirements,tests")
    assert "1 waived" in tracemend.link(between="requirements,tests").summary()
    assert "waived" not in tracemend.link(between="requirements,code").summary()


def test_issues_and_commits_can_be_levels():
    Path("jira.csv").write_text("id,title\nSHOP-1,Charged twice\n")
    repo = Repo("api")
    first, second = repo.commit("Start"), repo.commit("SHOP-1 charge once for REQ-1")
    configure("""
        relations = [
            { source = "tickets", target = "changes" },
            { source = "requirements", target = "changes" },
        ]
        [levels]
        requirements = "requirements.md"
        tickets = { issues = "jira.csv" }
        changes = { commits = { api = "api" } }
    """)
    table = tracemend.link(range=f"{first}..HEAD").table
    assert set(table["target"]) == {f"api:{second}"}
    assert set(with_status(table, "declared")["source"]) == {"tickets:SHOP-1", "requirements:REQ-1"}


def test_a_named_range_is_for_its_own_level_of_commits():
    first, _ = (api := Repo("api")).commit("Start"), api.commit("Charge once")
    Repo("web").commit("Start")
    configure("""
        relations = [{ source = "risks", target = "api" }, { source = "risks", target = "web" }]
        levels = { risks = "risks.csv", api = { commits = "api" }, web = { commits = "web" } }
    """)
    assert tracemend.check(range=f"api={first}..").artifacts.filter(side="target").height == 2
    with pytest.raises(InputError, match="no repository is named 'app'; use api or web"):
        tracemend.check(range=f"app={first}..")


def test_a_column_that_no_level_has_is_refused():
    assert tracemend.inspect(column="body=text").artifacts.height
    with pytest.raises(InputError, match="--column 'body=Txet'"):
        tracemend.inspect(column="body=Txet")
    own = '{ documents = "risks.csv", column = "body=Txet" }'
    configure(LEVELS.replace('"risks.csv"', own) + RELATIONS)
    with pytest.raises(InputError, match="level risks: column 'body=Txet'"):
        tracemend.inspect()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (LEVELS, r"need a \[levels\] table and \[\[relations\]\]"),
        (LEVELS + RELATIONS + 'requird = "both"', "relation 3: unknown key 'requird'"),
        (LEVELS + RELATIONS + 'required = "yes"', "required must be one of both, source, target"),
        (LEVELS + RELATIONS.replace('"tests"', '"test"'), "target must be one of .*, not 'test'"),
        (LEVELS.replace("include", "includes") + RELATIONS, "level code: unknown key 'includes'"),
        (LEVELS + 'design = "d"' + RELATIONS, "level design: it is in no relation"),
        (LEVELS + 'id = "d"' + RELATIONS, "level id: the matrix has a column of that name"),
        (LEVELS + RELATIONS + RELATIONS, "requirements → code stands twice"),
        (
            LEVELS + RELATIONS + '[[relations]]\nsource = "code"\ntarget = "risks"',
            "cycle, code → risks → requirements → code",
        ),
        ('issues = "a.csv"' + LEVELS + RELATIONS, r"issues stands beside \[levels\]"),
    ],
)
def test_a_mistake_is_named(config, message):
    configure(config)
    with pytest.raises(InputError, match=f"^tracemend.toml.*{message}"):
        tracemend.link()
