"""What is timed, on which inputs, and beside what."""

import os
import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import tracemend
from benchmarks.speed import peers, tools, trackers
from benchmarks.speed.projects import DOCUMENTS, HISTORIES, SpeedProject, git

Baseline = Callable[..., object]

BASELINES: dict[Baseline, str] = {
    peers.patches: "`git log -p`",
    peers.texts: "reading the texts",
    peers.citations: "a search for keys",
    peers.tfidf: "TF-IDF",
    peers.tfidf_twice: "TF-IDF twice",
    peers.minilm: "MiniLM",
    peers.staged_tfidf: "TF-IDF of the diff",
    peers.json_lines: "`json.loads`",
    peers.json_whole: "`json.loads`",
    peers.csv_rows: "`csv.reader`",
    peers.xml_tree: "`ElementTree`",
    peers.yaml_files: "libyaml",
    peers.lines: "`str.split`",
}

ALL = (*HISTORIES, *DOCUMENTS)
USUAL = ("Flask", "Keras", *DOCUMENTS)  # the speed of `link` was tuned on ActiveMQ
LINKED = ("Flask", "Keras", "StrictDoc")  # Doorstop's code declares no links
REVIEWED = ("Flask", "ActiveMQ", "StrictDoc")

_FEW = ("Flask", "StrictDoc")
_DECISIONS, _MODEL = Path("decisions.jsonl"), Path("model.safetensors")


def warm_cache(_: SpeedProject) -> None:
    """The cache holds the commits and their words. Every state but `cold` starts from this."""
    if not (mark := Path(os.environ["TRACEMEND_CACHE"], "warm")).exists():
        str(tracemend.explain())
        mark.touch()


def clear_cache(_: SpeedProject) -> None:
    shutil.rmtree(os.environ["TRACEMEND_CACHE"], ignore_errors=True)


def add_commit(_: SpeedProject) -> None:
    """It undoes the one before, so that it has a diff."""
    git("update-ref", "HEAD", git("commit-tree", "HEAD~^{tree}", "-p", "HEAD", "-m", "Undo"))


def clear_decisions(_: SpeedProject) -> None:
    _DECISIONS.write_text("")


def accept_pair(project: SpeedProject) -> None:
    clear_decisions(project)
    tracemend.accept(*project.pair.values(), decisions=_DECISIONS, by="benchmark")


def train_model(_: SpeedProject) -> None:
    if not _MODEL.exists():
        tracemend.train(model="evidence", out=_MODEL)


def write_manifest(_: SpeedProject) -> None:
    """Two projects with the same inputs, of which neither is done yet."""
    inputs = Path("tracemend.toml").read_text().partition("[")[0]
    Path("two.toml").write_text(f"[projects.one]\n{inputs}[projects.two]\n{inputs}")
    shutil.rmtree("two-results", ignore_errors=True)


@dataclass(frozen=True)
class Scenario:
    """As an argument or an option, SOURCE and TARGET stand for the project's pair."""

    name: str  # it starts with the verb
    baselines: tuple[Baseline, ...]
    options: Mapping[str, str | int] = field(default_factory=dict)
    projects: Collection[str] = USUAL
    setup: Callable[[SpeedProject], None] = warm_cache  # it is brought about before each run
    arguments: tuple[str, ...] = ()

    @property
    def verb(self) -> str:
        return self.name.split()[0].rstrip(",")


_LINKS, _PAIR = {"out": "links.csv"}, {"source": "SOURCE", "target": "TARGET"}
_SIGNED = {"decisions": str(_DECISIONS), "by": "benchmark", "reason": "timing"}
_ENDS, _TFIDF, _SEARCH = tuple(_PAIR.values()), (peers.tfidf,), (peers.citations,)

SCENARIOS = (
    Scenario("inspect, cold", (peers.patches,), projects=("Flask", "Keras"), setup=clear_cache),
    Scenario("check --range, cold", _SEARCH, {"range": "HEAD~20..HEAD"}, HISTORIES, clear_cache),
    Scenario("link, cold", (peers.tfidf, peers.minilm), _LINKS, ALL, clear_cache),
    Scenario("inspect", (peers.texts,)),
    Scenario("link", _TFIDF, _LINKS, ALL),
    Scenario("link, after a commit", _TFIDF, _LINKS, HISTORIES, add_commit),
    Scenario("link --model tfidf", _TFIDF, _LINKS | {"model": "tfidf"}),
    Scenario("explain, the report", _TFIDF, {"out": "report.html"}),
    Scenario("explain, one pair", _TFIDF, _PAIR),
    Scenario("evaluate, two folds", _TFIDF, {"folds": 2}, LINKED),
    Scenario("train", _TFIDF, {"model": "evidence", "out": str(_MODEL)}, LINKED),
    Scenario("hook, after train", (peers.staged_tfidf,), projects=HISTORIES, setup=train_model),
    Scenario("accept", _SEARCH, _SIGNED, setup=clear_decisions, arguments=_ENDS),
    Scenario("reject", _SEARCH, _SIGNED, _FEW, clear_decisions, _ENDS),
    Scenario("waive", _SEARCH, _SIGNED | {"side": "target"}, _FEW, clear_decisions, _ENDS[1:]),
    Scenario("withdraw", _SEARCH, _SIGNED, _FEW, accept_pair, _ENDS),
    Scenario("check", _SEARCH, projects=ALL),
    Scenario("export to HTML", _SEARCH, {"out": "matrix.html"}),
    Scenario("export to xlsx", _SEARCH, {"out": "matrix.xlsx"}),
    Scenario("export to CSV", _SEARCH, {"out": "declared.csv"}),
    Scenario(
        "batch of two",
        (peers.tfidf_twice,),
        projects=_FEW,
        setup=write_manifest,
        arguments=("two.toml",),
    ),
)


class Format(NamedTuple):
    option: str
    sizes: tuple[int, int]
    write: Callable[[int], Path]
    parser: Baseline


_TRACKER = partial(Format, "issues", (1000, 100_000))
_TOOL = partial(Format, "sources", (200, 20_000))
FORMATS = {
    "JSON Lines": _TRACKER(trackers.plain_lines, peers.json_lines),
    "GitHub JSON": _TRACKER(trackers.github_json, peers.json_whole),
    "Jira CSV": _TRACKER(trackers.jira_csv, peers.csv_rows),
    "Bugzilla XML": _TRACKER(trackers.bugzilla_xml, peers.xml_tree),
    "ReqIF": _TOOL(tools.reqif, peers.xml_tree),
    "StrictDoc": _TOOL(tools.strictdoc, peers.lines),
    "Doorstop": _TOOL(tools.doorstop, peers.yaml_files),
    "sphinx-needs": _TOOL(tools.sphinx_needs, peers.json_whole),
    "OpenFastTrace": _TOOL(tools.openfasttrace, peers.lines),
}
