"""Find declared links and mask them, whichever kinds of artifact the two sides hold.

A commit cites an issue in its tracker's syntax. Everywhere else a source is named by its id: in
text, in a tool's tag, or in a link that a tool holds.
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.readers.code.index import FunctionIndex
from tracemend.readers.input import Input
from tracemend.references.changelog_entries import demote_changelog_entries
from tracemend.references.citations import find_citation_links
from tracemend.references.commit_links import DeclaredLinks, find_commit_links
from tracemend.references.ends import LinkEnds
from tracemend.references.masking import mask_references
from tracemend.references.plain_ids import find_plain_ids, mask_plain_ids
from tracemend.references.tags import find_tags, mask_tags

_IS_DOCUMENT = pl.col("kind") == "document"


def find_declared_links(
    sources: Artifacts,
    targets: Artifacts,
    given: pl.DataFrame,
    functions: FunctionIndex | None = None,
    inputs: Sequence[Input] = (),
) -> DeclaredLinks:
    """Return the `given` links, with those in commit messages, targets' text and tools' files.

    With `functions`, a tag in code ends at its function, and only files with a tag are parsed.
    """
    commits = targets.filter(~_IS_DOCUMENT)
    found = find_commit_links(sources.filter(~_IS_DOCUMENT), commits, given, inputs)
    documents = sources.filter(_IS_DOCUMENT)
    ends = LinkEnds(targets, functions, inputs)
    # The first to find a pair wins: a tool's link says most about it, and a bare id least.
    parts = []
    if _has_citations(sources) or _has_citations(targets):
        parts.append(find_citation_links(sources, targets, ends))
    if len(documents):
        parts.append(tagged := find_tags(documents, targets, ends))
        found = replace(found, covered_types=tagged.covered_types, exclusions=tagged.exclusions)
    in_messages = find_plain_ids(documents, commits, ends)
    demoted = demote_changelog_entries(in_messages.links, documents, commits, inputs)
    parts += [
        find_plain_ids(sources, targets.filter(_IS_DOCUMENT), ends),
        replace(in_messages, links=demoted),
        found,
    ]
    links = (
        pl.concat(part.links for part in parts)
        .sort(pl.col("relation").eq_missing("mentions"), maintain_order=True)
        .unique(["source", "target"], keep="first")
    )
    dangling = pl.concat(part.dangling for part in parts).unique()
    return replace(
        found, links=links.sort("source", "target"), dangling=dangling.sort("target", "key")
    )


def mask_declared_links(sources: Artifacts, targets: Artifacts) -> tuple[Artifacts, Artifacts]:
    """Return both sides without the references and ids that would reveal a link to a model."""
    if "document" in sources["kind"]:
        sources, targets = mask_tags(sources), mask_tags(targets)
    if "document" in sources["kind"] or "document" in targets["kind"]:
        sources, targets = mask_plain_ids(sources, targets)
    return mask_references(sources, targets) if "commit" in targets["kind"] else (sources, targets)


def _has_citations(side: Artifacts) -> bool:
    return bool(side.table.select((_IS_DOCUMENT & pl.col("cites").is_not_null()).any()).item())
