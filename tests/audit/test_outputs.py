"""What is written neither replaces an input nor becomes one."""

import re
import shutil
from pathlib import Path

import pytest

import tracemend
from tests.audit.projects import configure, pump
from tests.readers.tools.projects import reqif, run
from tests.repos import Repo
from tests.synthetic import write_files
from tracemend import InputError

TEXTS = {"REQ001": "Cap each dose.", "REQ002": "Sound an alarm."}

# For each format: its files, the input among them, and a name for the copy.
TOOLS = {
    "strictdoc": (
        {
            "pump.sdoc": "[DOCUMENT]\nTITLE: Pump\n"
            + "".join(f"\n[REQUIREMENT]\nUID: {k}\nSTATEMENT: {v}\n" for k, v in TEXTS.items())
        },
        "pump.sdoc",
        "linked.sdoc",
    ),
    "reqif": (
        {
            "pump.reqif": reqif(
                {k: {"ReqIF.ForeignID": k, "ReqIF.Text": v} for k, v in TEXTS.items()}
            )
        },
        "pump.reqif",
        "linked.reqif",
    ),
    "doorstop": (
        {"reqs/.doorstop.yml": "settings:\n  digits: 3\n  prefix: REQ\n  sep: ''\n"}
        | {
            f"reqs/{k}.yml": f"active: true\nlevel: 1.{k[-1]}\nlinks: []\ntext: |\n  {v}\n"
            for k, v in TEXTS.items()
        },
        "reqs",
        "linked",
    ),
    "sphinx-needs": (
        {
            "docs/conf.py": "extensions = ['sphinx_needs']\nneeds_build_json = True\n",
            "docs/index.rst": "Pump\n====\n"
            + "".join(f"\n.. req:: {v}\n   :id: {k}\n\n   {v}\n" for k, v in TEXTS.items()),
        },
        "docs",
        "docs/links.rst",
    ),
}


def exported(format, targets="src"):
    files, given, out = TOOLS[format]
    Repo(".").commit("Start", files | {"src/dose.py": "LIMIT = 5\n", ".gitignore": ".cache"})
    configure(sources=given, targets=targets)
    tracemend.accept("REQ001", "dose.py" if targets == "src" else "src/dose.py", by="dev-a")
    assert "1 link added" in str(tracemend.export(out=out, format=format))
    return given, out


def declared(sources):
    links = tracemend.inspect(sources=sources, targets="src").declared
    return links.select("source", "target").rows()


@pytest.mark.parametrize("format", ["strictdoc", "reqif", "doorstop"])
def test_a_tool_s_copy_holds_the_accepted_link(format):
    given, out = exported(format)
    assert (declared(given), declared(out)) == ([], [("REQ001", "dose.py")])


@pytest.mark.parametrize(
    ("format", "command"),
    [
        ("strictdoc", "strictdoc export --formats json --no-parallelization pump.sdoc"),
        ("reqif", "reqif validate --use-reqif-schema pump.reqif"),
        ("doorstop", "doorstop --no-reformat --no-suspect-check --no-review-check"),
    ],
)
def test_the_tool_takes_the_copy_in_its_input_s_place(format, command):
    given, out = exported(format)
    shutil.rmtree(given, ignore_errors=True)  # a file is simply replaced
    shutil.move(out, given)
    assert not re.search(r"ERROR|[1-9]\d* (?:errors|schema issues)", run(*command.split()))
    assert declared(given) == [("REQ001", "dose.py")]


def test_sphinx_needs_builds_the_link_into_its_own_export():
    exported("sphinx-needs")
    run("sphinx-build", "-W", "-q", "-b", "needs", "docs", "built")
    assert declared("built/needs.json") == [("REQ001", "dose.py")]


@pytest.mark.parametrize("format", TOOLS)
def test_a_tool_s_copy_among_the_targets_is_none_of_them(format):
    exported(format)
    assert tracemend.check(targets=".").artifacts.filter(side="target")["id"].to_list() == [
        "src/dose.py"
    ]


def test_a_project_that_holds_the_tool_s_file_is_not_copied_with_it():
    exported("strictdoc", targets=".")
    tracemend.export(out="linked.sdoc")
    assert declared("linked.sdoc") == [("REQ001", "dose.py")]


def test_a_copy_is_known_after_its_original_has_changed():
    exported("strictdoc")
    Path("pump.sdoc").write_text(Path("pump.sdoc").read_text().replace(".\n", " at once.\n"))
    assert tracemend.check(targets=".").artifacts.filter(side="target").height == 1


@pytest.mark.parametrize("out", ["read.csv", "read.xlsx"])
def test_the_artifacts_as_read_cover_nothing(out):
    write_files(".", {"req.md": "# REQ-1 Cart\nAdd.\n# REQ-2 Pay\nPay.\n", "cart.py": "# REQ-1\n"})
    configure(sources="req.md", targets=".")
    for _ in range(2):
        tracemend.inspect(out=out)
    assert not tracemend.check().passed


@pytest.mark.parametrize("verb", [tracemend.link, tracemend.export, tracemend.inspect])
def test_a_file_of_a_folder_is_not_written_over(verb):
    pump()
    Path("src/limits.csv").write_text("drug,most\nsaline,5\n")
    with pytest.raises(InputError, match="also an input"):
        verb(out="src/limits.csv")
    assert Path("src/limits.csv").read_text().startswith("drug")


@pytest.mark.parametrize("out", [".tracemend/decisions.jsonl", "tracemend.toml"])
def test_a_tool_s_copy_replaces_neither_decisions_nor_config(out):
    exported("strictdoc")
    with pytest.raises(InputError, match="also an input"):
        tracemend.export(out=out, format="strictdoc")


def test_a_result_does_not_take_the_place_of_future_decisions():
    pump()
    Path("tracemend.toml").write_text(
        "decisions = 'decided.jsonl'\n" + Path("tracemend.toml").read_text()
    )
    with pytest.raises(InputError, match="for the decisions"):
        tracemend.export(out="decided.jsonl")


def test_a_misspelt_decisions_file_is_refused():
    pump()
    with pytest.raises(InputError, match="no such decisions file"):
        tracemend.check(decisions="decded.jsonl")
