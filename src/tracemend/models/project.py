"""What a model is allowed to see."""

from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self, TypeAlias, TypedDict, Unpack

import polars as pl

from tracemend.core.arrays import Mask, Sparse
from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.core.options import SIDES, Per
from tracemend.core.pairs import Pairs
from tracemend.core.timeline import Timeline
from tracemend.pairing.retrieval import retrieve
from tracemend.text.commits import commit_corpus, commit_views
from tracemend.text.documents import WHOLE_TEXT, Passages, document_views
from tracemend.text.language import detect_language
from tracemend.text.views import Views
from tracemend.text.weights import tf_idf

Kind: TypeAlias = Literal["history", "documents"]

# Candidates by text for each source. A requirement has many links, and no time to narrow them.
DEPTHS: dict[Kind, int] = {"history": 20, "documents": 250}
MOST_PAIRS_SEARCHED = 100_000_000  # a larger history is searched selectively


class Knowledge(TypedDict, total=False):
    """The fields of a project that change with what is known of its links."""

    cites_unknown: Mask
    rejected: Pairs
    accepted: Pairs


@dataclass(frozen=True, eq=False)
class Project:
    """Both sides, with references already masked, and what is derived from them once."""

    sources: Artifacts
    targets: Artifacts
    known: Pairs
    cites_unknown: Mask  # targets that cite an issue which is not among the sources
    rejected: Pairs = field(default_factory=Pairs.none)  # by a person: certain non-links
    # Links that a person made and nobody declared. They come one by one, so unlike declared links
    # they say nothing against their source's other candidates.
    accepted: Pairs = field(default_factory=Pairs.none)
    leads: Pairs = field(default_factory=Pairs.none)  # that a discussion points at

    def knowing(self, known: Pairs, **more: Unpack[Knowledge]) -> Self:
        """This project with other labels. Nothing derived depends on them, so it is shared."""
        other = copy(self)
        vars(other).update(known=known, **more)
        return other

    @property
    def kind(self) -> Kind:
        return "history" if self.targets["kind"][0] == "commit" else "documents"

    @cached_property
    def language(self) -> str:
        return detect_language(self.sources.table.select(WHOLE_TEXT).to_series())

    @property
    def passages(self) -> Passages:
        return self._documents[1]

    @cached_property
    def views(self) -> Views:
        if self.kind == "history":
            return commit_views(self.sources, self.targets, self.language)
        return self._documents[0]

    @cached_property
    def whole_vectors(self) -> list[Sparse]:
        """The sources' and the targets', also over the terms that only their own side uses."""
        counts = self.views.counts
        if self.kind == "history":
            counts = commit_corpus(self.sources, self.targets, self.language).counts
        return [tf_idf(counts[side], self.views.rarity) for side in SIDES]

    @cached_property
    def _documents(self) -> tuple[Views, Passages]:
        return document_views(self.sources, self.targets, self.language)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.sources, self.targets)

    @cached_property
    def candidates(self) -> Pairs:
        """Found without the known links, so that hiding a link does not change them."""
        return (self._retrieved(DEPTHS[self.kind], 1) | self.leads) - self.selves

    @cached_property
    def selves(self) -> Pairs:
        """Each document with itself or with the file that holds it, where both sides have it."""
        text = pl.when(pl.col("body") != "").then("body").otherwise("title")
        left, right = (
            side.table.with_row_index()
            .filter(pl.col("kind") == "document", text != "")
            .select("index", text=text, id=unqualified_ids(), path=pl.col("paths").list.first())
            for side in (self.sources, self.targets)
        )
        same = pl.concat(
            left.join(right, left_on=key, right_on="id")
            .filter(pl.col("text_right").str.contains(pl.col("text"), literal=True))
            .select("index", "index_right")
            for key in ("id", "path")
        )
        return Pairs(same["index"].to_numpy(), same["index_right"].to_numpy()).unique()

    def shortlist(self, count: int, per: Per) -> Pairs:
        """The candidates, and more if it takes more to give each of one side `count`."""
        if count <= (DEPTHS[self.kind] if per == "source" else 1):
            return self.candidates
        depths = (count, 1) if per == "source" else (1, count)
        return self.candidates | self._retrieved(*depths)

    def _retrieved(self, per_source: int, per_target: int) -> Pairs:
        # Documents have no times to narrow a search by.
        is_small = len(self.sources) * len(self.targets) <= MOST_PAIRS_SEARCHED
        exhaustive = is_small or self.kind == "documents"
        return retrieve(self.views, self.timeline, per_source, per_target, exhaustive=exhaustive)
