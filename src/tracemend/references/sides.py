"""Declared links and masking, for whichever kinds of artifact the two sides hold."""

from dataclasses import replace

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.references.declared import Declarations, find_declared
from tracemend.references.markers import find_markers, mask_markers
from tracemend.references.mask import mask_references


def declarations_between(
    sources: Artifacts, targets: Artifacts, given: pl.DataFrame
) -> Declarations:
    """What commit messages cite, what documents name, and the `given` links; each pair once."""
    found = find_declared(sources, targets.filter(pl.col("kind") == "commit"), given)
    if "document" not in targets["kind"]:
        return found
    links = pl.concat([find_markers(sources, targets), found.links])
    return replace(
        found, links=links.unique(["source", "target"], keep="first").sort("source", "target")
    )


def masked(sources: Artifacts, targets: Artifacts) -> tuple[Artifacts, Artifacts]:
    return (mask_markers if "document" in targets["kind"] else mask_references)(sources, targets)
