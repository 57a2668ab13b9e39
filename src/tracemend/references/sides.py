"""Declared links and masking, for whichever kinds of artifact the two sides hold.

A commit cites an issue in its tracker's syntax. Everywhere else a source is named by its id.
"""

from dataclasses import replace

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.references.declared import Declarations, find_declared
from tracemend.references.markers import find_markers, mask_markers
from tracemend.references.mask import mask_references

_IS_DOCUMENT = pl.col("kind") == "document"


def declarations_between(
    sources: Artifacts, targets: Artifacts, given: pl.DataFrame
) -> Declarations:
    """What commit messages cite, what targets name, and the `given` links; each pair once."""
    commits = targets.filter(~_IS_DOCUMENT)
    found = find_declared(sources.filter(~_IS_DOCUMENT), commits, given)
    links = pl.concat(
        [
            find_markers(sources, targets.filter(_IS_DOCUMENT)),
            find_markers(sources.filter(_IS_DOCUMENT), commits),
            found.links,
        ]
    )
    return replace(
        found, links=links.unique(["source", "target"], keep="first").sort("source", "target")
    )


def masked(sources: Artifacts, targets: Artifacts) -> tuple[Artifacts, Artifacts]:
    if "document" in sources["kind"] or "document" in targets["kind"]:
        sources, targets = mask_markers(sources, targets)
    return mask_references(sources, targets) if "commit" in targets["kind"] else (sources, targets)
