"""Evidence that needs a first opinion on all candidates: what is near a likely target is likely."""

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Sparse, rank_within
from tracemend.core.linalg import (
    dots,
    entries_at,
    normalised,
    row_sums,
    shares,
    strongest,
    with_values,
)
from tracemend.core.pairs import Pairs
from tracemend.models.base import DEPTHS, Project
from tracemend.models.evidence.base import Evidence, Pass, in_family
from tracemend.models.evidence.document_features import Scale, Similarities, neighbours, uses
from tracemend.models.evidence.reasons import document_reasons
from tracemend.text.term_matrix import tf_idf

# MERGED:
# Evidence that needs a first opinion on all candidates: what is near a likely target is likely.

FAVOURITES = 20  # of each source


class Context:
    def __init__(self, project: Project, logits: Floats) -> None:
        candidates, views = project.candidates, project.views
        shape = (len(project.sources), len(project.targets))
        self._of_source = Scale(logits, candidates.sources, shape[0])
        self._of_target = Scale(logits, candidates.targets, shape[1])
        standing = self._of_source.within(logits, candidates.sources)
        self._best = np.full(shape[0], -np.inf, np.float32)
        np.maximum.at(self._best, candidates.sources, standing)

        top = rank_within(candidates.sources, standing) < FAVOURITES
        strengths = np.exp(1.5 * (standing - self._best[candidates.sources]))
        favourites = candidates[top].matrix(strengths[top], shape)
        # Each source's likeliest targets, as shares of 1.
        self.favourites = shares(favourites)
        self._cubes, self._uses = with_values(favourites, favourites.data**3), uses(views)
        self._used_by = self._uses.T.tocsr()

        self._content = views.vectors["content"]
        self._centres = strongest(self.favourites @ self._content, 200)
        self._squares = row_sums(self._content * self._content)
        self._lengths = np.log1p(row_sums(views.counts["content"]))
        beside_source = neighbours(project.sources, 2.5)
        self._beside_target = neighbours(project.targets, 2.5)
        self._near_standings = beside_source @ candidates.matrix(standing, shape)
        self._near_favourites = beside_source @ self.favourites

    def __call__(self, pairs: Pairs, logits: Floats) -> dict[str, Floats]:
        def along(references: Sparse) -> Floats:
            """Nearly the strength of the likeliest target that the references reach."""
            return np.cbrt(np.minimum(dots([self._cubes], references, pairs), 1)).ravel()

        own_part = entries_at(self.favourites, pairs) * self._squares[pairs.targets]
        return {
            "uses_likely": along(self._uses),
            "used_by_likely": along(self._used_by),
            "like_likely": dots([self._centres], self._content, pairs)[0] - own_part,
            "likely_for_neighbours": entries_at(self._near_standings, pairs),
            "in_parallel": np.sqrt(dots([self._near_favourites], self._beside_target, pairs)[0]),
            "length": self._lengths[pairs.targets],
            "among_sources": self._of_target.within(logits, pairs.targets),
            "behind_best": self._of_source.within(logits, pairs.sources)
            - self._best[pairs.sources],
        }


# MERGED:
# Evidence from the known links of other sources.

MOST_PRECEDENTS = 30  # for each source

_PRIOR_LINKS = 10


class Precedents:
    """Like sources share targets in some projects, and in others each target serves one source.

    How often the known sources share a target tells which, and so how far to follow them. A
    source is never its own precedent, so a labelled pair looks as it would if it were missing.
    """

    def __init__(self, project: Project, favourites: Sparse) -> None:
        known = self._known = project.known
        sources, targets = len(project.sources), len(project.targets)
        links = known.matrix(np.ones(len(known), np.float32), (sources, targets))
        self._linkers = links.T.tocsr()
        self._takers = np.diff(self._linkers.indptr)
        sizes = np.diff(links.indptr)
        is_known = sparse.diags_array((sizes > 0).astype(np.float32))

        text, profiles = normalised(project.views.vectors["text"]), normalised(favourites)
        likeness = (text @ (is_known @ text).T + profiles @ (is_known @ profiles).T) / 2
        self._weights = [
            _best_others(sparse.csr_array(likeness), power=3, doubt=0.05),
            sparse.csr_array(neighbours(project.sources, 1.5) @ is_known),
            _best_others(sparse.csr_array(favourites @ normalised(links).T), power=2, doubt=0.02),
        ]
        self._trust = _trust(self._takers, int(np.count_nonzero(sizes)), sources)

    def __call__(self, pairs: Pairs) -> Evidence:
        alike, beside, together = np.sqrt(dots(self._weights, self._linkers, pairs)) * self._trust
        return {
            "like_source": alike,
            "neighbour": beside,
            "with_likely": together,
            "taken": self._takers[pairs.targets] > pairs.within(self._known),
        }


def _best_others(likeness: Sparse, power: float, doubt: float) -> Sparse:
    """Weights on each source's precedents. They sum to less than 1 where all are weak."""
    others = strongest(
        sparse.csr_array(likeness - sparse.diags_array(likeness.diagonal())), MOST_PRECEDENTS
    )
    return shares(with_values(others, others.data**power), doubt)


def _trust(takers: Indices, known_sources: int, sources: int) -> float:
    """From 0 to 1, by how many other sources the target of a link is expected to have."""
    links, seen = takers.sum(), max(known_sources - 1, 0) / max(sources - 1, 1)
    # Few known sources overlap by luck or not at all. The estimate therefore starts from the
    # sharing that cannot be avoided when there are more links than targets.
    unavoidable = max(links / max(known_sources, 1) * sources / len(takers) - 1, 0)
    overlaps = (takers * (takers - 1)).sum()
    others = (overlaps + _PRIOR_LINKS * unavoidable) / (links * seen + _PRIOR_LINKS)
    return float(max(others - 1, 0) / (others + 2))


# MERGED:
# All the evidence about a project's documents.

# A linear model must not be taken beyond the projects that it was fitted to.
FEWEST_CANDIDATES = 20
MOST_SAMENESS = 0.15

_FEWEST_TERMS = 5  # stubs such as `__init__.py` are all alike, and tell nothing
_LEAST_SPREAD = 0.02  # of a cosine; the best of several faint likenesses is still faint
_UNSUPPORTED = -3.0  # the highest logit of a pair with no word and no precedent for it


class DocumentEvidence:
    """Every measure is a standard score among the project's candidates."""

    # A source has many links, few of them certain, so even odds would leave most unclaimed.
    bar = 1 / 6
    learning_rate = 5e-3

    def __init__(self, project: Project, first: Pass) -> None:
        self._project, self._first = project, first
        self._similarities = Similarities(project)
        candidates, sources = project.candidates, len(project.sources)
        similarities = self._similarities(candidates)
        # A few targets are filled up with imagined, unrelated ones, against which to stand out.
        blanks = np.repeat(np.arange(sources), max(FEWEST_CANDIDATES - len(project.targets), 0))
        groups = np.r_[candidates.sources, blanks]
        self._scales = {
            name: Scale(np.pad(values, (0, len(blanks))), groups, sources, _LEAST_SPREAD)
            for name, values in similarities.items()
        }
        alike = self._alike(candidates, similarities)
        logits = first.logits(alike)
        self._context = Context(project, logits)
        context = self._context(candidates, logits)
        self._scales |= {n: Scale(v, candidates.sources, sources) for n, v in context.items()}
        self._precedents = Precedents(project, self._context.favourites)
        self._level = _level(project)
        self._of_candidates = alike | self._second(candidates, logits, context)
        precedent = sum(
            self._of_candidates[f"known.{name}"] for name in ("like_source", "neighbour")
        )
        self._unsupported = candidates[(similarities["words"] <= 0) & (precedent <= 0)]

    def of_candidates(self) -> Evidence:
        return self._of_candidates

    def of(self, pairs: Pairs) -> Evidence:
        alike = self._alike(pairs, self._similarities(pairs))
        logits = self._first.logits(alike)
        return alike | self._second(pairs, logits, self._context(pairs, logits))

    def adjusted(self, pairs: Pairs, logits: Floats) -> Floats:
        """Standard scores always have a winner, even where nothing matches. Its order is kept."""
        capped = -np.logaddexp(-logits, -_UNSUPPORTED)
        return np.where(pairs.within(self._unsupported), capped, logits)

    def reasons(self, pairs: Pairs, inputs: Floats, second: Pass) -> list[str]:
        passages, cosines = self._similarities.best_passages(pairs)
        evidence = dict(zip(second.names, inputs.T, strict=True))
        return document_reasons(self._project, pairs, evidence, np.where(cosines > 0, passages, -1))

    def _alike(self, pairs: Pairs, similarities: dict[str, Floats]) -> Evidence:
        scores = {n: self._scales[n].blended(v, pairs.sources) for n, v in similarities.items()}
        return in_family("alike", scores)

    def _second(self, pairs: Pairs, logits: Floats, context: dict[str, Floats]) -> Evidence:
        return (
            in_family("first", {"logit": logits})
            | in_family("context", {n: self._scales[n].overall(v) for n, v in context.items()})
            | in_family("known", self._precedents(pairs))
            | in_family("level", {n: np.full(len(pairs), v) for n, v in self._level.items()})
        )


def _level(project: Project) -> dict[str, float]:
    """What tells how many of a source's candidates are links."""
    content = tf_idf(project.views.counts["content"], project.views.rarity)
    content = content[np.diff(content.indptr) >= _FEWEST_TERMS]
    total, count = content.sum(axis=0), content.shape[0]
    return {
        "candidates": np.log(np.clip(len(project.targets), FEWEST_CANDIDATES, DEPTHS["documents"])),
        # The mean cosine of two targets. Where it is high, a source tends to have many.
        "sameness": np.clip((total @ total - count) / max(count**2, 1), 0, MOST_SAMENESS),
    }
