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
from tracemend.text.vectors import tf_idf


class DocumentEvidence:
    """Every measure is a standard score among the project's candidates."""

    # A source has many links, few of them certain, so even odds would leave most unclaimed.
    bar = 1 / 6
    learning_rate = 5e-3

    def __init__(self, project: Project, first: Pass) -> None:
        self._project, self._first = project, first
        self._similarities = Similarities(project)
        candidates, sources = project.candidates, len(project.sources)
        self._scales: dict[str, Scale] = {}

        def calibrate(measures: dict[str, Floats]) -> dict[str, Floats]:
            self._scales |= {n: Scale(v, candidates.sources, sources) for n, v in measures.items()}
            return measures

        alike = self._alike(candidates, calibrate(self._similarities(candidates)))
        logits = first.logits(alike)
        self._context = Context(project, logits)
        self._precedents = Precedents(project, self._context.favourites)
        self._sameness = _sameness(project)
        context = calibrate(self._context(candidates, logits) | {"first": logits})
        self._of_candidates = alike | self._second(candidates, context)

    def of_candidates(self) -> Evidence:
        return self._of_candidates

    def of(self, pairs: Pairs) -> Evidence:
        alike = self._alike(pairs, self._similarities(pairs))
        logits = self._first.logits(alike)
        return alike | self._second(pairs, self._context(pairs, logits) | {"first": logits})

    def adjusted(self, pairs: Pairs, logits: Floats) -> Floats:
        return logits

    def reasons(self, pairs: Pairs, inputs: Floats, second: Pass) -> list[str]:
        passages, cosines = self._similarities.best_passages(pairs)
        return explain(
            self._project,
            pairs,
            dict(zip(second.names, inputs.T, strict=True)),
            np.where(cosines > 0, passages, -1),
        )

    def _alike(self, pairs: Pairs, measures: dict[str, Floats]) -> Evidence:
        return {
            f"alike.{name}": (
                self._scales[name].overall(values)
                + self._scales[name].within(values, pairs.sources)
            )
            / 2
            for name, values in measures.items()
        }

    def _second(self, pairs: Pairs, context: dict[str, Floats]) -> Evidence:
        return (
            in_family(
                "context", {name: self._scales[name].overall(v) for name, v in context.items()}
            )
            | in_family("known", self._precedents(pairs))
            | in_family("level", self._level(pairs))
        )

    def _level(self, pairs: Pairs) -> Evidence:
        """What share of a source's candidates are links: guessed at, until known links tell."""
        links, trust = self._precedents.links_each(pairs)
        candidates = min(len(self._project.targets), DEPTHS["documents"])
        return {
            "unknown": 1 - trust,
            "candidates": (1 - trust) * np.log(candidates),
            "sameness": (1 - trust) * self._sameness,
            "known": trust * np.log(links / candidates),
        }


def _sameness(project: Project) -> float:
    """The mean cosine of two targets. Where it is high, a source tends to have many."""
    centre = tf_idf(project.views.counts["content"], project.views.rarity).mean(axis=0)
    return max(float(centre @ centre) - 1 / len(project.targets), 0)
