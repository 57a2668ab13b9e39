"""One artifact, or one pair, looked at closely."""

import re
from dataclasses import dataclass
from math import comb
from typing import Self

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, logit, sigmoid
from tracemend.core.artifacts import STRING_LIST, Artifacts
from tracemend.core.linalg import binarise
from tracemend.core.options import LinkSettings, Side
from tracemend.core.pairs import Pairs
from tracemend.explanation.diagnosis import ProjectAnalysis
from tracemend.explanation.faults import top_words
from tracemend.explanation.measures import PairMeasures
from tracemend.explanation.word_distributions import WordDistributions
from tracemend.linking.fit import FittedModel, fit
from tracemend.models.evidence.base import Stage
from tracemend.models.evidence.model import EvidenceModel
from tracemend.models.registry import ModelFactory
from tracemend.text.preprocessing import artifact_texts

# MERGED:
# Each kind of evidence's part in a pair's score, as its Shapley value in log-odds.

_BASELINE, _REMAINDER = "an average candidate", "rules and calibration"

# By the first pattern that fits an evidence's name.
_FEATURE_GROUPS = {
    r"first\.|level\.": _BASELINE,  # derived from the rest, or the same for all pairs
    r"words\.\w*(message|subject)": "words in the message",
    r"words\.\w*(names|paths)": "words in file names",
    r"words\.\w*(diff|change|identifiers|rare)": "words in the diff",
    r"words\.|alike\.(words|frequent|coverage)": "shared words overall",
    r"time\.\w*(clos|lifetime)": "time to the closing",
    r"time\.": "time from the opening",
    r"people\.": "people",
    r"traits\.": "kind of issue and commit",
    r"neighbours\.": "neighbouring commits",
    r"habits\.": "the project's habits",
    r"alike\.name": "the target's name",
    r"alike\.declarations": "names that the target declares",
    r"alike\.passage": "the best passage",
    r"alike\.": "related words and subject",
    r"rivals\.|context\.(among|behind)": "standing against rivals",
    r"context\.(uses|used)": "references to and from likely targets",
    r"context\.length": "the target's length",
    r"context\.": "similar and adjacent documents",
    r"known\.": "known links",
    "": "other evidence",
}


@dataclass(frozen=True)
class ScoreAttribution:
    score: float
    is_calibrated: bool
    parts: pl.DataFrame  # `evidence` and `log_odds`, which add up to the score's; may be empty


def _attribute_score(pair: Pairs, fitted: FittedModel) -> ScoreAttribution:
    (score,), parts = fitted.score(pair).astype(float), {}
    if isinstance(fitted.model, EvidenceModel):
        parts = _shapley_values(*fitted.model.stages_and_inputs(pair))
        parts[_REMAINDER] = float(logit(score)) - sum(parts.values())
    schema = {"evidence": pl.String, "log_odds": pl.Float64}
    table = pl.DataFrame(list(parts.items()), schema, orient="row")
    return ScoreAttribution(float(score), fitted.model.is_calibrated, table)


def _shapley_values(first: Stage, second: Stage, inputs: Floats) -> dict[str, float]:
    """Exact: the pair is scored with every subset of the kinds, and the others at their means."""
    kind_of = [
        next(k for p, k in _FEATURE_GROUPS.items() if re.match(p, name)) for name in second.names
    ]
    kinds = [kind for kind in dict.fromkeys(kind_of) if kind != _BASELINE]
    subsets = np.arange(2 ** len(kinds))
    present = (subsets[:, None] >> np.arange(len(kinds))) & 1 == 1
    always = np.ones(len(subsets), bool)
    kept = np.column_stack(
        [always if k == _BASELINE else present[:, kinds.index(k)] for k in kind_of]
    )
    values = _logits(first, second, np.where(kept, inputs, second.network.mean), inputs[0])
    of_size = np.array([1 / (len(kinds) * comb(len(kinds) - 1, n)) for n in range(len(kinds))])
    parts = {}
    for bit, kind in enumerate(kinds):
        without = subsets[~present[:, bit]]
        weights = of_size[present[without].sum(axis=1)]
        parts[kind] = float(weights @ (values[without | 1 << bit] - values[without]))
    return {_BASELINE: float(values[0])} | dict(sorted(parts.items(), key=lambda p: -abs(p[1])))


def _logits(first: Stage, second: Stage, rows: Floats, whole: Floats) -> Floats:
    """The first pass's opinion is no evidence of its own, and follows from what each row keeps.
    The last row keeps everything."""
    opinions = first.network.logits(rows[:, [second.names.index(n) for n in first.names]])
    for name, follows in (("first.logit", opinions), ("first.score", sigmoid(opinions))):
        if name in second.names:
            at = second.names.index(name)
            rows[:, at] = whole[at] + follows - follows[-1]
    return second.network.logits(rows).astype(float)


# MERGED:
# The words behind a pair's measures: shared, lost from the source, and extra in the target.


def top_pair_words(measures: PairMeasures, pairs: Pairs) -> pl.DataFrame:
    """For each pair the few of each kind that weigh most: frequent here, and rare elsewhere."""
    left, right = (
        side.matrix(rows, lambda entries: entries.shares * entries.lifts)
        for side, rows in ((measures.sources, pairs.sources), (measures.targets, pairs.targets))
    )
    weights = {
        "shared_words": left * right,
        "lost_words": left - left * binarise(right),
        "extra_words": right - right * binarise(left),
    }
    words = measures.bags.words
    return pl.DataFrame(
        [pl.Series(n, top_words(w, words), STRING_LIST) for n, w in weights.items()]
    )


def _word_table(measures: PairMeasures, source: int, target: int) -> pl.DataFrame:
    """Every word of one pair. `bits` is its part in the entropy of the source, or if it is extra
    of the target; so the lost words' add up to `lost_bits`, and the extra ones' to `extra_bits`."""
    left = _text_words(measures.sources, source, "in_source")
    right = _text_words(measures.targets, target, "in_target")
    kind = (
        pl.when(pl.col("in_target").is_null()).then(pl.lit("lost"))
        .when(pl.col("in_source").is_null()).then(pl.lit("extra"))
        .otherwise(pl.lit("shared"))
    )  # fmt: skip
    both = left.join(right, "term", "full", coalesce=True)
    return (
        both.select(
            word=measures.bags.words.gather(both["term"]),
            kind=kind.cast(pl.Enum(["shared", "lost", "extra"])),
            in_source=pl.col("in_source").fill_null(0),
            in_target=pl.col("in_target").fill_null(0),
            bits=pl.coalesce("bits", "bits_right"),
            rarity=pl.coalesce("rarity", "rarity_right"),
        )
        .sort("kind", -pl.col("bits"), -pl.col("rarity"), "word")
        .drop("rarity")
    )


def _text_words(side: WordDistributions, text: int, name: str) -> pl.DataFrame:
    row = slice(text, text + 1)
    counts = side.counts[row]
    entries = side.entries(row, counts)
    columns = {"term": counts.indices, name: counts.data.astype(np.int64)}
    return pl.DataFrame(columns | {"bits": entries.bits + 0.0, "rarity": entries.lifts})


# MERGED:
# One artifact, or one pair, looked at closely.

_MAX_MATCHES = 10

_SHOWN_CHARACTERS = 1500


@dataclass(frozen=True)
class ArtifactReport:
    side: Side
    id: str
    title: str
    opening: str  # of its text
    sentences: list[str]  # its diagnosis

    @classmethod
    def from_analysis(cls, study: ProjectAnalysis, side: Side, index: int) -> Self:
        artifact = Artifacts(study.unmasked(side).table.slice(index, 1))
        opening = artifact_texts(artifact)[0][:_SHOWN_CHARACTERS]
        chance = study.diagnosis.success_probabilities[index] if side == "source" else None
        sentences = study.diagnosis.describe(side, index)
        if chance is not None:
            sentences.append(
                "If it has a target, the chance that link ranks one first is about "
                f"{min(chance, 0.99):.0%}."
            )
        return cls(side, artifact["id"][0], artifact["title"][0], opening, sentences)


@dataclass(frozen=True)
class Focus:
    artifacts: list[ArtifactReport]
    matches: pl.DataFrame  # the pair, or the artifact's best partners and their titles; with words
    # Only of a pair.
    words: pl.DataFrame | None = None
    verdict: ScoreAttribution | None = None

    @classmethod
    def from_artifact(cls, study: ProjectAnalysis, side: Side, index: int, pairs: Pairs) -> Self:
        """`pairs` are all of its own."""
        portrait, columns = (
            ArtifactReport.from_analysis(study, side, index),
            study.measures.compute(pairs),
        )
        order = np.argsort(-columns["pointwise_bits"], kind="stable")
        best = pairs[order[columns["shared_terms"][order] > 0][:_MAX_MATCHES]]
        titles = (
            study.unmasked("target")["title"].gather(best.targets)
            if side == "source"
            else study.unmasked("source")["title"].gather(best.sources)
        )
        return cls([portrait], _with_words(study, best).with_columns(titles))

    @classmethod
    def from_pair(cls, study: ProjectAnalysis, pair: Pairs, model: ModelFactory) -> Self:
        source, target = int(pair.sources[0]), int(pair.targets[0])
        settings = LinkSettings(seed=study.seed)
        verdict = _attribute_score(pair, fit(study.project, model, study.task.linked, settings))
        return cls(
            [
                ArtifactReport.from_analysis(study, "source", source),
                ArtifactReport.from_analysis(study, "target", target),
            ],
            _with_words(study, pair),
            _word_table(study.measures, source, target),
            verdict,
        )


def _with_words(study: ProjectAnalysis, pairs: Pairs) -> pl.DataFrame:
    return study.pair_table(pairs).hstack(top_pair_words(study.measures, pairs))
