"""List what is timed, on which inputs, and against which baselines."""

import os
import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import tracemend
from benchmarks.speed import baselines, synthetic
from benchmarks.speed.projects import DOCUMENTS, HISTORIES, SpeedProject, git

Baseline = Callable[..., object]

BASELINES: dict[Baseline, str] = {
    baselines.patches: "`git log -p -U0`",
    baselines.texts: "reading the texts",
    baselines.citations: "a search for keys",
    baselines.tfidf: "TF-IDF",
    baselines.tfidf_twice: "TF-IDF twice",
    baselines.minilm: "MiniLM",
    baselines.staged_tfidf: "TF-IDF of the diff",
    baselines.json_lines: "`json.loads`",
    baselines.json_whole: "`json.loads`",
    baselines.csv_rows: "`csv.reader`",
    baselines.xml_tree: "`ElementTree`",
    baselines.yaml_files: "libyaml",
    baselines.lines: "`str.split`",
}

ALL = (*HISTORIES, *DOCUMENTS)
USUAL = ("Flask", "Keras", *DOCUMENTS)  # the speed of `link` was tuned on ActiveMQ
LINKED = ("Flask", "Keras", "StrictDoc")  # Doorstop's code declares no links
REVIEWED = ("Flask", "ActiveMQ", "StrictDoc")

_FEW = ("Flask", "StrictDoc")
_DIFFED = ("Flask", "Keras")  # `git log -p` stops at the blobs that some clones of ActiveMQ lack
_DECISIONS, _MODEL = Path("decisions.jsonl"), Path("model.safetensors")


def warm_cache(_: SpeedProject) -> None:
    """Cache the commits and their words. Only a cold run starts without."""
    if not (mark := Path(os.environ["TRACEMEND_CACHE"], "warm")).exists():
        str(tracemend.explain())
        mark.touch()


def clear_cache(_: SpeedProject) -> None:
    shutil.rmtree(os.environ["TRACEMEND_CACHE"], ignore_errors=True)


def add_commit(_: SpeedProject) -> None:
    """Add a commit that undoes the one before, so that it has a diff."""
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
    """Write a batch of two projects with the same inputs, of which neither is done yet."""
    inputs = Path("tracemend.toml").read_text().partition("[")[0]
    Path("two.toml").write_text(f"[projects.one]\n{inputs}[projects.two]\n{inputs}")
    shutil.rmtree("two-results", ignore_errors=True)


@dataclass(frozen=True)
class Scenario:
    """One command to time. In its arguments, SOURCE and TARGET stand for a project's pair."""

    name: str  # it starts with the verb
    baselines: tuple[Baseline, ...]
    options: Mapping[str, str | float] = field(default_factory=dict)
    projects: Collection[str] = USUAL
    setup: Callable[[SpeedProject], None] = warm_cache  # called before each run
    arguments: tuple[str, ...] = ()

    @property
    def verb(self) -> str:
        return self.name.split()[0].rstrip(",")


_LINKS, _PAIR = {"out": "links.csv"}, {"source": "SOURCE", "target": "TARGET"}
_SIGNED = {"decisions": str(_DECISIONS), "by": "benchmark", "reason": "timing"}
_ENDS, _TFIDF, _SEARCH = tuple(_PAIR.values()), (baselines.tfidf,), (baselines.citations,)
_PEERS, _RELEASE = (baselines.tfidf, baselines.minilm), {"range": "HEAD~200..HEAD"}

SCENARIOS = (
    Scenario("init", _SEARCH, options={"dry_run": True}, projects=HISTORIES),
    Scenario("inspect, cold", (baselines.patches,), projects=_DIFFED, setup=clear_cache),
    Scenario(
        "check --range, cold",
        _SEARCH,
        options={"range": "HEAD~20..HEAD"},
        projects=HISTORIES,
        setup=clear_cache,
    ),
    Scenario(
        "link, cold",
        (*_PEERS, baselines.patches),
        options=_LINKS,
        projects=_DIFFED,
        setup=clear_cache,
    ),
    Scenario(
        "link, cold", _PEERS, options=_LINKS, projects=("ActiveMQ", *DOCUMENTS), setup=clear_cache
    ),
    Scenario("inspect", (baselines.texts,)),
    Scenario("link", _TFIDF, options=_LINKS, projects=ALL),
    Scenario("link, after a commit", _TFIDF, options=_LINKS, projects=HISTORIES, setup=add_commit),
    Scenario("link --model tfidf", _TFIDF, options=_LINKS | {"model": "tfidf"}),
    Scenario("explain, the report", _TFIDF, options={"out": "report.html"}),
    Scenario("explain, one pair", _TFIDF, options=_PAIR),
    Scenario("evaluate, two folds", _TFIDF, options={"folds": 2}, projects=LINKED),
    Scenario("train", _TFIDF, options={"model": "evidence", "out": str(_MODEL)}, projects=LINKED),
    Scenario("hook, after train", (baselines.staged_tfidf,), projects=HISTORIES, setup=train_model),
    Scenario("accept", _SEARCH, options=_SIGNED, setup=clear_decisions, arguments=_ENDS),
    Scenario(
        "reject", _SEARCH, options=_SIGNED, projects=_FEW, setup=clear_decisions, arguments=_ENDS
    ),
    Scenario(
        "waive",
        _SEARCH,
        options=_SIGNED | {"side": "target"},
        projects=_FEW,
        setup=clear_decisions,
        arguments=_ENDS[1:],
    ),
    Scenario(
        "withdraw", _SEARCH, options=_SIGNED, projects=_FEW, setup=accept_pair, arguments=_ENDS
    ),
    Scenario(
        "accept --min-score",
        _TFIDF,
        options=_SIGNED | _RELEASE | {"min_score": 0.5, "yes": True},
        projects=HISTORIES,
        setup=clear_decisions,
    ),
    Scenario("check", _SEARCH, projects=ALL),
    Scenario("check --since", _SEARCH, options={"since": "HEAD~20"}, projects=HISTORIES),
    Scenario("check to Markdown", _SEARCH, options={"out": "check.md"}, projects=ALL),
    Scenario("check to SARIF", _SEARCH, options={"out": "check.sarif"}, projects=ALL),
    Scenario(
        "export to release notes",
        _SEARCH,
        options=_RELEASE | {"format": "release-notes", "out": "notes.md"},
        projects=HISTORIES,
    ),
    Scenario("export to HTML", _SEARCH, options={"out": "matrix.html"}),
    Scenario("export to xlsx", _SEARCH, options={"out": "matrix.xlsx"}),
    Scenario("export to CSV", _SEARCH, options={"out": "declared.csv"}),
    Scenario(
        "batch of two",
        (baselines.tfidf_twice,),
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
    "JSON Lines": _TRACKER(synthetic.plain_lines, baselines.json_lines),
    "GitHub JSON": _TRACKER(synthetic.github_json, baselines.json_whole),
    "Jira CSV": _TRACKER(synthetic.jira_csv, baselines.csv_rows),
    "Bugzilla XML": _TRACKER(synthetic.bugzilla_xml, baselines.xml_tree),
    "ReqIF": _TOOL(synthetic.reqif, baselines.xml_tree),
    "StrictDoc": _TOOL(synthetic.strictdoc, baselines.lines),
    "Doorstop": _TOOL(synthetic.doorstop, baselines.yaml_files),
    "sphinx-needs": _TOOL(synthetic.sphinx_needs, baselines.json_whole),
    "OpenFastTrace": _TOOL(synthetic.openfasttrace, baselines.lines),
}
