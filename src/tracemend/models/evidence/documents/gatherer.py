"""All the evidence about a project's documents."""

import numpy as np

from tracemend.core.arrays import Floats
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.columns import Evidence, in_family
from tracemend.models.evidence.documents.context import Context
from tracemend.models.evidence.documents.precedents import Precedents
from tracemend.models.evidence.documents.reasons import explain
from tracemend.models.evidence.documents.scales import Scale
from tracemend.models.evidence.documents.similarities import Similarities
from tracemend.models.evidence.weights import Pass
from tracemend.models.project import DEPTHS, Project
from tracemend.text.weights import tf_idf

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
        return explain(self._project, pairs, evidence, np.where(cosines > 0, passages, -1))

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
