"""Turn the links of commits that change nothing but a changelog into mentions."""

from collections.abc import Sequence

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.readers.git.paths import read_paths
from tracemend.readers.input import Input
from tracemend.references.changes import Housekeeping, classify_housekeeping

_NAMES_CHANGELOG = r"(?i)\b(?:change[- ]?logs?|release[- ]notes?)\b"


def demote_changelog_entries(
    links: pl.DataFrame, sources: Artifacts, commits: Artifacts, inputs: Sequence[Input]
) -> pl.DataFrame:
    """Return the links with those of changelog entries as mentions, which are not trained on.

    The exception is a source whose title asks for work on the changelog itself. Where an audit
    has left out the diffs, the paths are read from the repositories in `inputs`.
    """
    claims_work = ~pl.col("relation").is_in(["mentions", "reverts"]).fill_null(False)
    claiming = commits.filter(pl.col("id").is_in(links.filter(claims_work)["target"].implode()))
    for input in inputs:
        if input.is_repository:
            claiming = with_paths(claiming, input)
    # Without `parents`, a merge is judged by what it brought in, whatever its subject says.
    kinds = classify_housekeeping(claiming.with_columns(parents=pl.col("parents").list.head(0)))
    entries = claiming["id"].filter(kinds == Housekeeping.CHANGELOG.value)
    asking = sources["id"].filter(sources["title"].str.contains(_NAMES_CHANGELOG))
    is_entry = claims_work & pl.col("target").is_in(entries.implode())
    is_entry &= ~pl.col("source").is_in(asking.implode())
    return links.with_columns(
        relation=pl.when(is_entry).then(pl.lit("mentions")).otherwise("relation"),
        inherited=pl.col("inherited") | is_entry,
    )


def with_paths(commits: Artifacts, repository: Input) -> Artifacts:
    """Fill in the paths of a repository's commits whose diffs were not read."""
    is_unread = pl.col("paths").is_null() & pl.col("collection").eq_missing(repository.name)
    unread = commits.table.filter(is_unread).select(id=unqualified_ids())
    unread = unread.join(repository.rows.select("id", "parents"), "id", maintain_order="left")
    if unread.is_empty():
        return commits
    paths = read_paths(repository.path, unread)
    read = pl.DataFrame({"id": repository.prefix + unread["id"], "paths": paths})
    return Artifacts(commits.table.update(read, on="id"), commits.scope)
