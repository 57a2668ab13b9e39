"""Explain one artifact or one pair: its diagnosis, its words, and what makes up its score."""

import re
from dataclasses import dataclass
from math import comb
from typing import Self

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, logit, sigmoid
from tracemend.core.artifacts import STRING_LIST, Artifacts
from tracemend.core.linalg import binarise
from tracemend.core.options import Side
from tracemend.core.pairs import Pairs
from tracemend.explanation.analysis import ProjectAnalysis
from tracemend.explanation.measures import PairMeasures
from tracemend.explanation.word_distributions import WordDistributions
from tracemend.explanation.words import top_words
from tracemend.linking.fit import FittedModel
from tracemend.linking.forecast import format_probability
from tracemend.models.evidence.base import Stage
from tracemend.models.evidence.change_model import ChangeModel
from tracemend.models.evidence.model import EvidenceModel
from tracemend.text.preprocessing import artifact_texts

_BASELINE, _REMAINDER = "an average candidate", "rules and calibration"

# A feature is in the group of the first pattern that matches its name.
_FEATURE_GROUPS = {
    r"first\.|level\.": _BASELINE,  # derived from the rest, or the same for all pairs
    r"words\.\w*(message|subject)": "words in the message",
    r"words\.\w*(names|paths)": "words in file names",
    r"words\.\w*(diff|change|identifiers|rare)": "words in the diff",
    r"words\.|alike\.(words|frequent|coverage)|text\.": "shared words overall",
    r"time\.\w*(clos|lifetime)": "time to the closing",
    r"time\.": "time from the opening",
    r"people\.": "people",
    r"traits\.": "kind of issue and commit",
    r"neighbours\.": "neighbouring commits",
    r"habits\.": "the project's habits",
    r"alike\.(name|declarations)": "names that the target has or declares",
    r"outline\.": "headings, titles and paths",
    r"history\.": "the commits that wrote them",
    r"alike\.passage": "the best passage",
    r"alike\.|encoder\.": "related words and subject",
    r"rivals\.|context\.(among|behind)": "standing against rivals",
    r"context\.(uses|used)": "references to and from likely targets",
    r"context\.length": "the target's length",
    r"context\.": "similar and adjacent documents",
    r"known\.|precedent\.|levels\.": "known links",
    "": "other evidence",
}

_MAX_MATCHES = 10

_SHOWN_CHARACTERS = 1500


@dataclass(frozen=True)
class ScoreAttribution:
    """A pair's score, split into what each kind of evidence contributes."""

    score: float
    is_calibrated: bool
    parts: pl.DataFrame  # `evidence` and `log_odds`, which add up to the score's; may be empty


@dataclass(frozen=True)
class ArtifactReport:
    """One artifact with its diagnosis."""

    side: Side
    id: str
    title: str
    opening: str  # the start of its text
    sentences: list[str]  # its diagnosis

    @classmethod
    def from_analysis(cls, analysis: ProjectAnalysis, side: Side, index: int) -> Self:
        artifact = Artifacts(analysis.unmasked(side).table.slice(index, 1))
        opening = artifact_texts(artifact)[0][:_SHOWN_CHARACTERS]
        chance = analysis.diagnosis.forecast.chance[index] if side == "source" else None
        sentences = analysis.diagnosis.describe(side, index)
        if chance is not None:
            sentences.append(
                "If it has a target, the chance that link ranks one first is about "
                f"{format_probability(chance)}."
            )
        return cls(
            side=side,
            id=artifact["id"][0],
            title=artifact["title"][0],
            opening=opening,
            sentences=sentences,
        )


@dataclass(frozen=True)
class Focus:
    """The explanation of the artifact or pair that the user asked about."""

    artifacts: list[ArtifactReport]
    matches: pl.DataFrame  # the measures and top words of the pair, or of the best matches
    # Only a pair has these.
    words: pl.DataFrame | None = None
    verdict: ScoreAttribution | None = None

    @classmethod
    def from_artifact(cls, analysis: ProjectAnalysis, side: Side, index: int, pairs: Pairs) -> Self:
        """Explain one artifact, given all the `pairs` that it is in."""
        report = ArtifactReport.from_analysis(analysis, side, index)
        columns = analysis.measures.compute(pairs)
        order = np.argsort(-columns["pointwise_bits"], kind="stable")
        best = pairs[order[columns["shared_terms"][order] > 0][:_MAX_MATCHES]]
        titles = (
            analysis.unmasked("target")["title"].gather(best.targets)
            if side == "source"
            else analysis.unmasked("source")["title"].gather(best.sources)
        )
        return cls([report], _with_words(analysis, best).with_columns(titles))

    @classmethod
    def from_pair(cls, analysis: ProjectAnalysis, pair: Pairs, fitted: FittedModel) -> Self:
        """Explain one pair, and the score that the fitted model gives it."""
        source, target = int(pair.sources[0]), int(pair.targets[0])
        attribution = _attribute_score(pair, fitted)
        return cls(
            artifacts=[
                ArtifactReport.from_analysis(analysis, "source", source),
                ArtifactReport.from_analysis(analysis, "target", target),
            ],
            matches=_with_words(analysis, pair),
            words=_word_table(analysis.measures, source, target),
            verdict=attribution,
        )


def top_pair_words(measures: PairMeasures, pairs: Pairs) -> pl.DataFrame:
    """Return each pair's top shared, lost and extra words: frequent in it, and rare elsewhere."""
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


def _with_words(analysis: ProjectAnalysis, pairs: Pairs) -> pl.DataFrame:
    return analysis.pair_table(pairs).hstack(top_pair_words(analysis.measures, pairs))


def _word_table(measures: PairMeasures, source: int, target: int) -> pl.DataFrame:
    """Return a row for each word of one pair.

    `bits` is the word's part in the entropy of the source or, for an extra word, of the target. So
    the lost words add up to `lost_bits`, and the extra ones to `extra_bits`.
    """
    left = _text_words(measures.sources, source, "in_source")
    right = _text_words(measures.targets, target, "in_target")
    kind = (
        pl.when(pl.col("in_target").is_null())
        .then(pl.lit("lost"))
        .when(pl.col("in_source").is_null())
        .then(pl.lit("extra"))
        .otherwise(pl.lit("shared"))
    )
    both = left.join(right, "term", "full", coalesce=True)
    return (
        both.select(
            word=measures.bags.words.gather(both["term"]),
            kind=kind.cast(pl.Enum(["shared", "lost", "extra"])),
            in_source=pl.col("in_source").fill_null(0),
            in_target=pl.col("in_target").fill_null(0),
            bits=pl.coalesce("bits", "bits_right"),
            lift=pl.coalesce("lift", "lift_right"),
        )
        .sort("kind", -pl.col("bits"), -pl.col("lift"), "word")
        .drop("lift")
    )


def _text_words(side: WordDistributions, text: int, name: str) -> pl.DataFrame:
    row = slice(text, text + 1)
    counts = side.counts[row]
    entries = side.entries(row, counts)
    columns = {"term": counts.indices, name: counts.data.astype(np.int64)}
    return pl.DataFrame(columns | {"bits": entries.bits + 0.0, "lift": entries.lifts})


def _attribute_score(pair: Pairs, fitted: FittedModel) -> ScoreAttribution:
    (score,) = fitted.score(pair).astype(float)
    parts = {}
    if isinstance(fitted.model, EvidenceModel | ChangeModel):
        parts = _shapley_values(*fitted.model.stages_and_inputs(pair))
        parts[_REMAINDER] = float(logit(score)) - sum(parts.values())
    schema = {"evidence": pl.String, "log_odds": pl.Float64}
    table = pl.DataFrame(list(parts.items()), schema, orient="row")
    return ScoreAttribution(
        score=float(score), is_calibrated=fitted.model.is_calibrated, parts=table
    )


def _shapley_values(first: Stage, second: Stage, inputs: Floats) -> dict[str, float]:
    """Return each feature group's exact Shapley value, in log-odds.

    The pair is scored with every subset of the groups, with the other features at their means.
    """
    group_of = [_feature_group(name) for name in second.names]
    groups = [group for group in dict.fromkeys(group_of) if group != _BASELINE]
    subsets = np.arange(2 ** len(groups))
    present = (subsets[:, None] >> np.arange(len(groups))) & 1 == 1
    always = np.ones(len(subsets), bool)
    kept = np.column_stack(
        [always if group == _BASELINE else present[:, groups.index(group)] for group in group_of]
    )
    values = _logits(first, second, np.where(kept, inputs, second.network.mean), inputs[0])
    weight_by_size = np.array(
        [1 / (len(groups) * comb(len(groups) - 1, n)) for n in range(len(groups))]
    )
    parts = {}
    for bit, group in enumerate(groups):
        without = subsets[~present[:, bit]]
        weights = weight_by_size[present[without].sum(axis=1)]
        parts[group] = float(weights @ (values[without | 1 << bit] - values[without]))
    return {_BASELINE: float(values[0])} | dict(
        sorted(parts.items(), key=lambda item: -abs(item[1]))
    )


def _feature_group(name: str) -> str:
    return next(group for pattern, group in _FEATURE_GROUPS.items() if re.match(pattern, name))


def _logits(first: Stage, second: Stage, rows: Floats, actual: Floats) -> Floats:
    """Score rows that have some features at their means. The last row must have none.

    The first stage's output is an input of the second, so it is recomputed for each row.
    """
    first_logits = first.network.logits(rows[:, [second.names.index(n) for n in first.names]])
    for name, derived in (("first.logit", first_logits), ("first.score", sigmoid(first_logits))):
        if name in second.names:
            at = second.names.index(name)
            rows[:, at] = actual[at] + derived - derived[-1]
    return second.network.logits(rows).astype(float)
