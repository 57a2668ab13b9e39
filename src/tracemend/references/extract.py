"""Declared links and masking, for whichever kinds of artifact the two sides hold.

A commit cites an issue in its tracker's syntax. Everywhere else a source is named by its id:
in text, in a tool's marker, or in a link that a tool holds.
"""

from dataclasses import replace

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.references.commit_links import Declarations, find_declared
from tracemend.references.masking import mask_references
from tracemend.references.requirement_links import (
    find_cited,
    find_markers,
    find_tags,
    mask_markers,
    mask_tags,
)

_IS_DOCUMENT = pl.col("kind") == "document"


def declarations_between(
    sources: Artifacts, targets: Artifacts, given: pl.DataFrame
) -> Declarations:
    """What commit messages cite, what targets name, what tools hold, and the `given` links."""
    commits = targets.filter(~_IS_DOCUMENT)
    found = find_declared(sources.filter(~_IS_DOCUMENT), commits, given)
    documents = sources.filter(_IS_DOCUMENT)
    # What a tool holds says most about a link, and a bare id least.
    parts = [
        *([find_cited(sources, targets)] if _has_cites(sources) or _has_cites(targets) else []),
        *([find_tags(documents, targets)] if len(documents) else []),
        find_markers(sources, targets.filter(_IS_DOCUMENT)),
        find_markers(documents, commits),
        found,
    ]
    links = pl.concat(part.links for part in parts).unique(["source", "target"], keep="first")
    dangling = pl.concat(part.dangling for part in parts).unique()
    return replace(
        found, links=links.sort("source", "target"), dangling=dangling.sort("target", "key")
    )


def _has_cites(side: Artifacts) -> bool:
    return bool(side.table.select((_IS_DOCUMENT & pl.col("cites").is_not_null()).any()).item())


def masked(sources: Artifacts, targets: Artifacts) -> tuple[Artifacts, Artifacts]:
    if "document" in sources["kind"]:
        sources, targets = mask_tags(sources), mask_tags(targets)
    if "document" in sources["kind"] or "document" in targets["kind"]:
        sources, targets = mask_markers(sources, targets)
    return mask_references(sources, targets) if "commit" in targets["kind"] else (sources, targets)
