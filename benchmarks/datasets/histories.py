"""Load public projects' issues, commits and links, and make tasks that hide those links."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.datasets import trackers
from benchmarks.datasets.clones import find_clone, iter_files
from tracemend.core.arrays import Mask
from tracemend.core.artifacts import DAY, DECLARED_SCHEMA, IS_DECLINED, IS_FIXED, Artifacts
from tracemend.core.pairs import Pairs
from tracemend.evaluation.protocols import Fold, blank_columns
from tracemend.models.base import Project
from tracemend.models.changes import Changes
from tracemend.readers.project import ReadOptions, read_inputs
from tracemend.references.changes import TRACKER_PATH
from tracemend.references.commit_links import find_commit_links
from tracemend.references.masking import mask_references


@dataclass(frozen=True)
class History:
    """A project as it is, with its references still in the text."""

    name: str
    issues: Artifacts
    commits: Artifacts
    links: Pairs


@dataclass(frozen=True)
class Origin:
    """Where a project's code and issues are, and how to read the issues."""

    code: str  # github.com/owner/name@commit, or @first..last
    tracker: str  # github.com/owner/name@commit
    files: str  # a pattern for the tracker's files
    read: Callable[[Iterable[bytes], Artifacts], trackers.TrackerData]
    citation: str | None = None  # the pattern of an id, where messages cite it in their own way


TBERT_DATA = "monoshizmkhan/CodeTextTrace@d486ad7b1121ba07fa62f3bc655559a87f3868a8"
_BUG_REPORTS = "SPEAR-SE/LogInBugReportsEmpirical_Data@ab9603c66899b48b0b86bdf63ae7f7a604212b29"
_TITANIUM_ISSUES = "tidev/jira-archive@5e177a1d0eb062d0ef950c87c4ba267f0c9ef350"
_BEADS = "steveyegge/beads@22cd96bf70d738dc018453c7d12a43401863fd71"
ORIGINS = {
    "zookeeper": Origin(
        code="apache/zookeeper@53a78e36f99602162643303ab330377fc383b41f",
        tracker=_BUG_REPORTS,
        files=r"bug_reports/Zookeeper/ZOOKEEPER-\d+\.json",
        read=trackers.read_jira,
    ),
    "activemq": Origin(
        code="apache/activemq@c3580e79d292c213f34f4f503600f85ce1d08490",
        tracker=_BUG_REPORTS,
        files=r"bug_reports/ActiveMQ/AMQ-\d+\.json",
        read=trackers.read_jira,
    ),
    "alloy": Origin(
        code="tidev/alloy@1563ffc70efd952ab024d8251df8bb334a106399",
        tracker=_TITANIUM_ISSUES,
        files=r"data/ALOY/.*/ALOY-\d+\.json",
        read=trackers.read_jira,
    ),
    "secp256k1": Origin(
        code="bitcoin-core/secp256k1@687155df6b76f1da1639a6f0923b69e6beaa3a09",
        tracker="bitcoin-data/github-metadata-backup-bitcoin-core-secp256k1"
        "@bf84ac520119d23b8e3a80d288ffd8ab317c0799",
        files=r"(issues|pulls)/\d+\.json",
        read=trackers.read_github,
    ),
    "flask": Origin(
        code="pallets/flask@2ac89889f4cc330eabd50f295dcef02828522c69",
        tracker=TBERT_DATA,
        files=r"pallets/flask/clean_issue\.csv",
        read=trackers.read_tbert,
    ),
    "pgcli": Origin(
        code="dbcli/pgcli@5900a081a862326c6ef29bd71b37c1bbc620a07d",
        tracker=TBERT_DATA,
        files=r"dbcli/pgcli/clean_issue\.csv",
        read=trackers.read_tbert,
    ),
    "bitcoin-gui": Origin(
        code="bitcoin-core/gui@9bc7751cadbd038faf8ac1d62cda23fcf00d4cc2"
        "..d8bdee0fc889def7c5f5076da13db4fce0a3728a",
        tracker="bitcoin-data/github-metadata-backup-bitcoin-core-gui"
        "@4d6a618866d6079ef63547f36328067001b58f37",
        files=r"(issues|pulls)/\d+\.json",
        read=trackers.read_github,
    ),
    "ti.map": Origin(
        code="tidev/ti.map@d4185020963965901b135007efdee3eb280af5aa",
        tracker=_TITANIUM_ISSUES,
        files=r"data/MOD/.*/MOD-\d+\.json",
        read=trackers.read_jira,
    ),
    "beads": Origin(
        code=_BEADS,
        tracker=_BEADS,
        files=r"\.beads/issues\.jsonl",
        read=trackers.read_beads,
        citation=r"\bbd-[a-z0-9]+(?:\.\d+)*\b",
    ),
    "eslint": Origin(
        code="eslint/eslint@5d451c510c15abc41b5bb14b4955a7db96aeb100",
        tracker="BugsJS/bug-dataset@7abbad3e4df12cd5294110bb5db11b7d5bc758a6",
        files=r"Projects/Eslint/Eslint_issues\.bin",
        read=trackers.read_bugsjs,
    ),
    "aspectj": Origin(
        code="eclipse-aspectj/aspectj@9b220fe52ad9bb117140692f7cf455d78a17be11",
        tracker=_BUG_REPORTS,
        files=r"bug_reports/AspectJ/id\.json",
        read=trackers.read_bugzilla,
        citation=r"\d{5,6}",
    ),
}


# The others have few issues, or only fixed ones, or lack fields that most trackers have.
MEASURED = ("zookeeper", "activemq", "alloy", "secp256k1")


def load_history(name: str, clones: Path) -> History:
    origin = ORIGINS[name]
    commits = _load_commits(origin, clones)
    files = (content for _, content in iter_files(clones, origin.tracker, origin.files))
    rows, recorded = origin.read(files, commits)
    table = pl.DataFrame(rows, infer_schema_length=None).with_columns(kind=pl.lit("issue"))
    issues = Artifacts.from_columns(table.sort("id"), scope=origin.files)
    given = pl.DataFrame(
        [(*link, None, "tracker", False) for link in recorded], DECLARED_SCHEMA, orient="row"
    )
    if origin.citation:
        links = _find_citations(commits, origin.citation)
        issues, commits = (_remove_citations(side, origin.citation) for side in (issues, commits))
    else:
        links = find_commit_links(issues, commits, given).links.filter(~pl.col("inherited"))
    pairs = Pairs(issues.indices(links["source"]), commits.indices(links["target"]))
    return History(
        name=name,
        issues=issues,
        commits=commits,
        links=pairs[(pairs.sources >= 0) & (pairs.targets >= 0)].unique(),
    )


def _load_commits(origin: Origin, clones: Path) -> Artifacts:
    code, revisions = origin.code.split("@")
    options: ReadOptions = {
        "commits": find_clone(clones, code),
        "range": revisions,
        "diffed": lambda _: pl.col("in_range"),
    }
    loaded = read_inputs(options)
    assert loaded.in_range is not None
    commits = loaded.targets.filter(pl.col("id").is_in(loaded.in_range.implode()))
    if origin.tracker == origin.code:
        # A commit to the tracker's own files alone does no work on the issues that it cites.
        is_tracker = pl.element().str.contains(TRACKER_PATH)
        only_tracks = pl.col("paths").list.eval(is_tracker).list.all()
        commits = commits.with_columns(
            pl.when(~only_tracks).then(pl.col("title", "body")).otherwise(pl.lit(""))
        )
    return commits.with_columns(projects=pl.lit([code]))


def _find_citations(commits: Artifacts, pattern: str) -> pl.DataFrame:
    ids = pl.concat_str("title", "body", separator="\n").str.extract_all(pattern)
    return commits.table.select(source=ids, target="id").explode("source").drop_nulls()


def _remove_citations(side: Artifacts, pattern: str) -> Artifacts:
    return side.with_columns(
        pl.col("title", "body", "diff").str.replace_all(pattern, " "),
        pl.col("paths").list.eval(pl.element().str.replace_all(pattern, " ")),
    )


@dataclass(frozen=True)
class Conditions:
    """Which links stay known in a task, and which of the project's data is missing or altered."""

    known: float = 0  # share of the linked issues that keep their links
    decoys: float = 0  # share of the others that are moved a year on, away from their commits
    still_open: float = 0  # share of the linked issues that are not yet closed, as in a request
    issues_lack: tuple[str, ...] = ()
    commits_lack: tuple[str, ...] = ()
    dates_only: bool = False
    hours_off: int = 0  # as in an export that gives local times without their zone
    branch_names: bool = False  # they often spell out the issue's title


@dataclass(frozen=True)
class HistoryTask:
    """A project with its references masked, and the links that are to be found."""

    project: Project
    hidden: Pairs
    # By issue. A fixed issue with no recorded link may still have a commit, so it is in none.
    answerable: Mask
    declined: Mask  # closed without a change
    unfinished: Mask  # open, or a duplicate
    decoy: Mask

    def by_change(self) -> "HistoryTask":
        """Return the task of finding changes, in which a merge and its branch are one target."""
        hidden = self.project.changes.lift(self.hidden).unique()
        return replace(self, project=self.project.by_change(), hidden=hidden)

    @property
    def fold(self) -> Fold:
        return Fold(
            project=self.project,
            linked=self.project.known,
            hidden=self.hidden,
            test_sources=np.flatnonzero(self.answerable | self.declined | self.decoy),
            is_test_target=np.ones(len(self.project.targets), bool),
        )


def make_task(history: History, conditions: Conditions, seed: int) -> HistoryTask:
    rng = np.random.default_rng(seed)
    issues, links = history.issues, history.links
    linked = np.isin(np.arange(len(issues)), links.sources)
    known = linked & (rng.random(len(issues)) < conditions.known)
    decoy = linked & ~known & (rng.random(len(issues)) < conditions.decoys)
    answerable = linked & ~known & ~decoy
    declined, fixed = issues.table.select(declined=IS_DECLINED, fixed=IS_FIXED).to_numpy().T
    is_open = linked & (rng.random(len(issues)) < conditions.still_open)
    issues = issues.with_columns(pl.when(~pl.lit(is_open)).then(pl.col("closed", "resolution")))
    commits = _degrade_commits(history.commits, conditions)
    sources, targets = mask_references(_degrade_issues(issues, conditions, decoy), commits)
    project = Project(
        sources=sources,
        targets=targets,
        known=links[known[links.sources]],
        cites_unknown=np.zeros(len(targets), bool),
        unmasked_changes=Changes.from_commits(commits),
    )
    return HistoryTask(
        project=project,
        hidden=links[answerable[links.sources]],
        answerable=answerable,
        declined=~linked & declined,
        unfinished=~linked & ~declined & ~fixed,
        decoy=decoy,
    )


def _degrade_issues(issues: Artifacts, conditions: Conditions, decoy: Mask) -> Artifacts:
    shift = pl.duration(
        weeks=pl.lit(pl.Series(decoy * 52)), hours=conditions.hours_off, time_unit="ms"
    )
    issues = issues.with_columns(pl.col("created", "closed") + shift)
    if conditions.dates_only:
        issues = issues.with_columns(
            created=pl.col("created").dt.truncate("1d"),
            closed=pl.col("closed").dt.truncate("1d")
            + pl.duration(seconds=DAY - 1, time_unit="ms"),
            date_only=pl.lit(True),
        )
    return blank_columns(issues, conditions.issues_lack)


def _degrade_commits(commits: Artifacts, conditions: Conditions) -> Artifacts:
    if not conditions.branch_names:
        merge_prefix = r"^(Merge (?:pull request|branch|remote-tracking branch))\b.*"
        commits = commits.with_columns(pl.col("title").str.replace(merge_prefix, "$1"))
    return blank_columns(commits, conditions.commits_lack)
