"""Read a project's latest commits, and write waiver rules for the housekeeping among them.

A subject or an author proves nothing, so every rule also limits the files that a commit may change,
and none of those files holds code.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from tracemend.audit.policy import WaiverRule
from tracemend.core.artifacts import Artifacts
from tracemend.discovery.tree import folder_of, name_of, suffix_of
from tracemend.readers.git.commit_log import read_latest
from tracemend.readers.git.history import find_merges
from tracemend.readers.git.paths import read_paths
from tracemend.readers.git.repository import open_repository
from tracemend.references.changes import (
    CHANGELOG_PATH,
    TRACKER_PATH,
    Housekeeping,
    classify_housekeeping,
)

LATEST_COMMITS = 2000  # enough to show today's habits

_MANIFEST = re.compile(
    r"(?i)(?:^|/)(?:pom\.xml|(?:build|settings)\.gradle(?:\.kts)?|gradle(?:-wrapper)?\.properties"
    r"|package\.json|composer\.json|pyproject\.toml|setup\.cfg|cargo\.toml|go\.(?:mod|sum)|gemfile"
    r"|pipfile|[\w.-]*\.(?:lock|csproj|versions\.toml)|[\w-]*-lock\.(?:json|yaml)"
    r"|requirements[\w.-]*\.(?:txt|in)|version(?:\.txt)?|\.pre-commit-config\.yaml"
    r"|\.release-please-manifest\.json)$"
)
_WORKFLOWS = ".github/workflows/"
_VERSION = re.compile(r"(\d+)\.\d[\w.+-]*")


@dataclass(frozen=True)
class ProposedRule:
    """A waiver rule, and how many of the latest commits it fits."""

    kind: Housekeeping
    rule: WaiverRule
    commits: int


@dataclass(frozen=True)
class History:
    """The latest commits of a clone, with their `paths` and their kind of `housekeeping`."""

    commits: pl.DataFrame

    @property
    def work(self) -> pl.DataFrame:
        """The commits that are neither housekeeping nor merges."""
        return self.commits.filter(pl.col("housekeeping").is_null(), ~_IS_MERGE)

    def count(self, kind: Housekeeping) -> int:
        return self.commits.filter(housekeeping=kind.value).height


_IS_MERGE = pl.col("parents").list.len() > 1


def read_latest_commits(clone: Path) -> History | None:
    """Return the latest commits of a clone, or None if it has none."""
    with open_repository(clone) as repository:
        if not (head := repository.resolve("HEAD")):
            return None
        rows = read_latest(repository, head[0], LATEST_COMMITS).drop("tree")
    rows = rows.with_columns(
        kind=pl.lit("commit"),
        merged_by=find_merges(rows["id"], rows["parents"]),
        paths=read_paths(clone, rows),
    )
    commits = Artifacts.from_columns(rows)
    return History(commits.table.with_columns(classify_housekeeping(commits)))


def propose_rules(history: History) -> list[ProposedRule]:
    """Return a rule for each kind of housekeeping that the files of a commit can show."""
    commits = history.commits.filter(~_IS_MERGE)
    proposed = []
    for kind, rule in _draft_rules(commits):
        fitting = commits.filter(rule.matches(())) if all(rule.conditions.values()) else None
        if fitting is not None and fitting.height:
            proposed.append(ProposedRule(kind, rule, fitting.height))
    return proposed


def _draft_rules(commits: pl.DataFrame) -> Iterator[tuple[Housekeeping, WaiverRule]]:
    work = commits.filter(pl.col("housekeeping").is_null())
    changelogs, tracker, releases, bots = (
        commits.filter(housekeeping=kind.value)
        for kind in (
            Housekeeping.CHANGELOG,
            Housekeeping.TRACKER,
            Housekeeping.RELEASE,
            Housekeeping.BOT,
        )
    )

    def draft(reason: str, narrowed: str, **conditions: Sequence[str]) -> WaiverRule:
        return _spare_work(WaiverRule(reason, "commits", conditions), narrowed, work)

    reason = "It changes only the changelog"
    yield Housekeeping.CHANGELOG, draft(reason, "paths", paths=_list_patterns(changelogs))
    reason = "It changes only the issues that are kept in the repository"
    yield Housekeeping.TRACKER, draft(reason, "paths", paths=_list_patterns(tracker, tracker=True))
    # A commit that also changes code would only add a subject that never applies.
    releases = releases.filter(_changes_only(_list_patterns(releases, manifests=True)))
    reason = "A release that changes only manifests and the changelog"
    paths = _list_patterns(releases, manifests=True)
    subjects = _without_wildcards(releases["title"])
    titles = sorted({_generalise_subject(subject).lower() for subject in subjects})
    yield Housekeeping.RELEASE, draft(reason, "title", title=titles, paths=paths)
    reason = "A bot's update that changes only manifests, lock files and workflows"
    paths = _list_patterns(bots, manifests=True)
    if any(path.startswith(_WORKFLOWS) for path in _list_paths(bots)):
        paths.append(f"{_WORKFLOWS}*.y*ml")
    authors = _without_wildcards(bots.filter(_changes_only(paths))["author"])
    yield Housekeeping.BOT, draft(reason, "author", author=authors, paths=paths)


def _spare_work(rule: WaiverRule, key: str, work: pl.DataFrame) -> WaiverRule:
    """Drop each pattern under `key` with which the rule would waive a commit of ordinary work."""

    def with_patterns(patterns: Sequence[str]) -> WaiverRule:
        conditions: Mapping[str, Sequence[str]] = {**rule.conditions, key: patterns}
        return replace(rule, conditions=conditions)

    kept: list[str] = []
    for pattern in rule.conditions[key]:
        if work.filter(with_patterns([*kept, pattern]).matches(())).is_empty():
            kept.append(pattern)
    return with_patterns(kept)


def _changes_only(patterns: Sequence[str]) -> pl.Expr:
    return WaiverRule("", "commits", {"paths": patterns}).matches(())


def _list_paths(commits: pl.DataFrame) -> list[str]:
    return _without_wildcards(commits["paths"].explode(empty_as_null=False).drop_nulls())


def _list_patterns(
    commits: pl.DataFrame, *, manifests: bool = False, tracker: bool = False
) -> list[str]:
    """Return patterns for the changelogs that the commits change, and for the files asked for."""
    patterns = set()
    for path in _list_paths(commits):
        if tracker and (found := re.search(TRACKER_PATH, path)):
            patterns.add(f"{path[: found.end()]}*" if found[0].endswith("/") else path)
        elif manifests and _MANIFEST.search(path):
            patterns.add(f"*/{name_of(path)}" if folder_of(path) else path)
        elif re.search(CHANGELOG_PATH, name_of(path)):
            patterns.add(_VERSION.sub("*", path.removesuffix(suffix_of(path))) + suffix_of(path))
        elif re.search(CHANGELOG_PATH, path):  # one entry in a folder of them
            patterns.add(f"{folder_of(path)}/*{suffix_of(path)}")
    return sorted(patterns)


def _generalise_subject(subject: str) -> str:
    """Turn `Release 1.2.0 (#41)` into a pattern that fits the next release too."""
    if not (version := _VERSION.search(subject)):
        return re.sub(r" \(#\d+\)$", "*", subject)
    start = subject[: version.start()]
    # With no word before it, the version itself must show what the commit is.
    return f"{start}*.*" if len(start) > 1 else f"{start}{version[1]}.*"


def _without_wildcards(values: pl.Series) -> list[str]:
    """Return the distinct values that a rule would take literally. It cannot escape a `*`."""
    return [value for value in values.unique().sort() if value.strip() and "*" not in value]
