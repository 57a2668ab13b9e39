"""One artifact, or one pair, looked at closely."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.options import Per, Settings
from tracemend.core.pairs import Pairs
from tracemend.explanation.parts import Verdict, verdict_on
from tracemend.explanation.study import Study
from tracemend.explanation.words import telling_words, word_table
from tracemend.linking.adaptation import fit
from tracemend.models.catalogue import Unbound
from tracemend.text.preprocessing import texts_of

MATCHES = 10

_SHOWN_CHARACTERS = 1500


@dataclass(frozen=True)
class Portrait:
    side: Per
    id: str
    title: str
    opening: str  # of its text
    sentences: list[str]  # its diagnosis

    @classmethod
    def of(cls, study: Study, side: Per, index: int) -> Self:
        artifact = Artifacts(study.as_read(side).table.slice(index, 1))
        opening = texts_of(artifact)[0][:_SHOWN_CHARACTERS]
        chance = study.diagnosis.chances[index] if side == "source" else None
        sentences = study.diagnosis.sentences(side, index)
        if chance is not None:
            sentences.append(
                "If it has a target, the chance that link ranks one first is about "
                f"{min(chance, 0.99):.0%}."
            )
        return cls(side, artifact["id"][0], artifact["title"][0], opening, sentences)


@dataclass(frozen=True)
class Focus:
    artifacts: list[Portrait]
    matches: pl.DataFrame  # the pair, or the artifact's best partners and their titles; with words
    # Only of a pair.
    words: pl.DataFrame | None = None
    verdict: Verdict | None = None

    @classmethod
    def on_artifact(cls, study: Study, side: Per, index: int, pairs: Pairs) -> Self:
        """`pairs` are all of its own."""
        portrait, columns = Portrait.of(study, side, index), study.measures.of(pairs)
        order = np.argsort(-columns["pointwise_bits"], kind="stable")
        best = pairs[order[columns["shared_terms"][order] > 0][:MATCHES]]
        titles = (
            study.as_read("target")["title"].gather(best.targets)
            if side == "source"
            else study.as_read("source")["title"].gather(best.sources)
        )
        return cls([portrait], _with_words(study, best).with_columns(titles))

    @classmethod
    def on_pair(cls, study: Study, pair: Pairs, model: Unbound) -> Self:
        source, target = int(pair.sources[0]), int(pair.targets[0])
        settings = Settings(seed=study.seed)
        verdict = verdict_on(pair, fit(study.project, model, study.problem.linked, settings))
        return cls(
            [Portrait.of(study, "source", source), Portrait.of(study, "target", target)],
            _with_words(study, pair),
            word_table(study.measures, source, target),
            verdict,
        )


def _with_words(study: Study, pairs: Pairs) -> pl.DataFrame:
    return study.pair_table(pairs).hstack(telling_words(study.measures, pairs))
