"""Run TraceXplainer's analyses on a sample of pairs: distributions, curves, correlations, cases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Self

import numpy as np
import polars as pl

from tracemend.candidates import random_pairs
from tracemend.core.arrays import (
    Floats,
    Indices,
    Mask,
    Sparse,
    build_sparse,
    rank_within,
    unit_rows,
)
from tracemend.core.model_names import SENTENCE_ENCODER, SIMILARITIES
from tracemend.core.options import Representation, require
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.explanation.analysis import ProjectAnalysis
from tracemend.explanation.measures import MEASURES
from tracemend.explanation.pair import top_pair_words
from tracemend.metrics.ranking import Curve, score_steps
from tracemend.metrics.summary import bootstrap
from tracemend.models.similarity.base import SCORE_SCALE, quantise
from tracemend.models.similarity.baselines import LSI_TOPICS
from tracemend.models.similarity.techniques import TECHNIQUES, load_sentence_encoder

MAX_RANDOM_PAIRS, MAX_LIKELY_PAIRS = 50_000, 30_000

VARYING_MEASURES = [name for name in MEASURES if name != "bits_needed"]
_MEASURES_AS_SCORES = ("pointwise_bits", "msi_entropy", "mi_pooled")

_MAX_CLUSTERS = 1000  # beyond so many sources, the bootstrap draws fixed groups of them
_BINS, _SMOOTHING = 60, np.array([1, 4, 6, 4, 1])

_EXTREME_ROWS, _MAX_CASE_ROWS = 10, 200

_TECHNIQUE_NAMES = (*SIMILARITIES, SENTENCE_ENCODER)
_QUICK_TECHNIQUES = ("tfidf", "bm25", "jensen-shannon")
_MAX_TEXTS_FOR_LSI = 5000


@dataclass(frozen=True, eq=False)
class PairSample:
    """All of a project's pairs or, where they are many, a weighted sample.

    Links and the likeliest pairs are rare and decide the curves, so a sample holds them all. Pairs
    drawn at random stand for the rest.
    """

    pairs: Pairs
    table: pl.DataFrame  # as `ProjectAnalysis.pair_table`, and a column for each technique
    techniques: list[str]
    weights: Floats  # how many of the project's pairs each stands for
    is_link: Mask
    is_random: Mask  # these alone are a uniform sample
    size: int  # the number of all the project's pairs

    @classmethod
    def from_analysis(
        cls, analysis: ProjectAnalysis, techniques: Mapping[str, Callable[[Pairs], Floats]]
    ) -> Self:
        """Draw the sample, measure it, and score it with each technique."""
        sources, targets = len(analysis.project.sources), np.flatnonzero(analysis.reported)
        self_pairs = int(analysis.reported[analysis.project.self_pairs.targets].sum())
        size = sources * len(targets) - self_pairs
        rng = np.random.default_rng(analysis.seed)
        drawn = random_pairs(MAX_RANDOM_PAIRS, sources, len(targets), rng)
        drawn = analysis.keep_reported(Pairs(drawn.sources, targets[drawn.targets]))
        summary = analysis.measures.posterior.summary
        by_bits = summary.likely[np.argsort(-summary.pointwise_bits, kind="stable")]
        always_kept = analysis.links | analysis.keep_reported(by_bits)[:MAX_LIKELY_PAIRS]
        pairs = always_kept | drawn
        random_weight = (size - len(always_kept)) / max(len(pairs) - len(always_kept), 1)
        table = analysis.pair_table(pairs)
        with progress("Comparing techniques", len(techniques)) as advance:
            for name, score in techniques.items():
                scores = _score_by_divergence(table) if name == "jensen-shannon" else score(pairs)
                table = table.with_columns(pl.Series(name, scores))
                advance(1)
        return cls(
            pairs=pairs,
            table=table,
            techniques=list(techniques),
            weights=np.where(pairs.is_in(always_kept), 1.0, random_weight),
            is_link=pairs.is_in(analysis.links),
            is_random=pairs.is_in(drawn),
            size=size,
        )

    def __getitem__(self, column: str) -> Floats:
        """Return a column, with NaN where it is undefined."""
        return self.table[column].cast(pl.Float64).to_numpy()

    @property
    def is_whole(self) -> bool:
        return len(self.pairs) == self.size

    @property
    def has_both_classes(self) -> bool:
        return 0 < int(self.is_link.sum()) < len(self.pairs)

    def groups(self) -> dict[str, Mask]:
        """Return a mask for `all` and, if there are both, for `links` and `non-links`."""
        everything = {"all": np.ones(len(self.pairs), bool)}
        split = {"links": self.is_link, "non-links": ~self.is_link}
        return everything | split if self.has_both_classes else everything


@dataclass(frozen=True)
class NotablePairs:
    """The pairs that show one case, such as high loss."""

    count: int  # `rows` may hold only the first of them
    rows: pl.DataFrame


def resolve_techniques(names: Sequence[str]) -> list[str]:
    """Check the values of `--technique`, and expand `all`."""
    expected = f"all, or one of {', '.join(_TECHNIQUE_NAMES)}"
    for name in names:
        require("technique", name, name in (*_TECHNIQUE_NAMES, "all"), expected)
    return list(_TECHNIQUE_NAMES if "all" in names else dict.fromkeys(names))


def make_scorers(
    analysis: ProjectAnalysis, names: Sequence[str], options: Representation
) -> dict[str, Callable[[Pairs], Floats]]:
    """Return a scorer for each technique; by default, the quick ones that need no extra."""
    project, features = analysis.project, analysis.features
    # On fewer texts than it has topics, LSI is TF-IDF.
    suits_lsi = LSI_TOPICS < len(project.sources) + len(project.targets) <= _MAX_TEXTS_FOR_LSI

    def scorer(name: str) -> Callable[[Pairs], Floats]:
        if name == SENTENCE_ENCODER:
            return lambda pairs: load_sentence_encoder(options)(project).score(pairs)
        return lambda pairs: TECHNIQUES[name].build(features).score(pairs)

    default = (*_QUICK_TECHNIQUES, "lsi") if suits_lsi else _QUICK_TECHNIQUES
    return {name: scorer(name) for name in names or default}


def _score_by_divergence(table: pl.DataFrame) -> Floats:
    """Return the Jensen-Shannon similarity, which follows from a measure that the table has."""
    return quantise((1 - table["js_divergence"]).fill_null(0).to_numpy()) / SCORE_SCALE


def distribution_table(sample: PairSample) -> pl.DataFrame:
    """Return each measure's mean with a 95% interval, spread and quartiles, for each group."""
    names, groups = [*sample.techniques, *VARYING_MEASURES], sample.groups()
    values = np.column_stack([sample[name] for name in names])
    is_defined = ~np.isnan(values)
    clusters = np.unique(sample.pairs.sources, return_inverse=True)[1] % _MAX_CLUSTERS
    shape = (clusters.max() + 1, len(clusters))
    rows = []
    for group, members in groups.items():
        cluster_weights = build_sparse(
            sample.weights * members, clusters, np.arange(shape[1]), shape
        )
        low, high = _bootstrap_means(cluster_weights, np.nan_to_num(values), is_defined * 1.0)
        for at, name in enumerate(names):
            kept = members & is_defined[:, at]
            statistics = _summary_statistics(values[kept, at], sample.weights[kept])
            rows.append(
                {"measure": name, "group": group, **statistics, "low": low[at], "high": high[at]}
            )
    order = ["measure", "group", "pairs", "mean", "low", "high"]
    table = pl.DataFrame(rows).select(*order, pl.exclude(order)).fill_nan(None)
    return table.sort(pl.col("measure").cast(pl.Enum(names)), maintain_order=True)


def _bootstrap_means(cluster_weights: Sparse, values: Floats, defined: Floats) -> Floats:
    """Return the means' intervals. Whole sources are drawn, as their pairs are not independent."""
    totals, sizes = cluster_weights @ values, cluster_weights @ defined
    with np.errstate(invalid="ignore"):
        return bootstrap(lambda drawn: (drawn @ totals) / (drawn @ sizes), len(totals))


def _summary_statistics(values: Floats, weights: Floats) -> dict[str, float]:
    mean, std, quartiles = np.nan, np.nan, np.full(3, np.nan)
    if len(values):
        mean = float(np.average(values, weights=weights))
        std = float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))
        quartiles = np.quantile(values, [0.25, 0.5, 0.75], weights=weights, method="inverted_cdf")
    return {
        "pairs": round(weights.sum()),
        "mean": mean,
        "sd": std,
        **dict(zip(("q1", "median", "q3"), quartiles.tolist(), strict=True)),
    }


def is_bimodal(scores: Floats) -> bool:
    """Return whether the smoothed histogram has a valley that is deep, and too deep for chance.

    Scores of exactly 0 are left out. They only say that no word is shared.
    """
    scores = scores[scores != 0]
    if not len(scores) or np.ptp(scores) < 1e-9:
        return False
    counts = np.convolve(np.histogram(scores, _BINS)[0], _SMOOTHING / _SMOOTHING.sum())
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    noise = np.sqrt((peaks + counts) * (_SMOOTHING**2).sum()) / _SMOOTHING.sum()
    return bool(((counts < peaks / 2) & (peaks - counts > 4 * noise)).any())


def compute_curves(sample: PairSample) -> dict[str, Curve]:
    """Return a curve for each technique and some measures, if there are links and non-links."""
    if not sample.has_both_classes:
        return {}
    scores = {
        name: np.nan_to_num(sample[name], nan=-1)
        for name in (*sample.techniques, *_MEASURES_AS_SCORES)
    }
    return {
        # Rounding keeps what differs only by the order of a sum tied.
        name: Curve.from_steps(*score_steps(values.round(9)), sample.is_link, sample.weights)
        for name, values in scores.items()
    }


def technique_table(sample: PairSample, curves: dict[str, Curve]) -> pl.DataFrame:
    """Return each score's bimodality and areas, if any. `pr_trapezoid` is the paper's AUC."""
    areas = ("roc_area", "pr_area", "pr_trapezoid")
    rows = [
        (
            name,
            is_bimodal(np.nan_to_num(sample[name][sample.is_random])),
            *(getattr(curves[name], area) if curves else None for area in areas),
        )
        for name in curves or sample.techniques
    ]
    schema = {"score": pl.String, "bimodal": pl.Boolean} | dict.fromkeys(areas, pl.Float64)
    return pl.DataFrame(rows, schema, orient="row")


def correlation_table(
    sample: PairSample, left: Sequence[str], right: Sequence[str]
) -> pl.DataFrame:
    """Correlate each left column with each right one, over the random pairs that have both.

    A correlation is null where a column does not vary.
    """
    columns = {name: sample[name][sample.is_random].round(9) for name in {*left, *right}}

    @cache  # ranking is the costly step, and most columns are defined for the same pairs
    def scaled(name: str, defined: bytes) -> Floats:
        """Return the values and their ranks, each centred and of length 1."""
        values = columns[name][np.frombuffer(defined, bool)]
        if not len(values) or not np.ptp(values):
            return np.full((2, 1), np.nan)
        both = np.array([values, pl.Series(values).rank().to_numpy()], float)
        return unit_rows(both - both.mean(axis=1, keepdims=True))

    rows = []
    for x, y in product(left, right):
        defined = (~np.isnan(columns[x] + columns[y])).tobytes()
        # Adding zero turns -0.0 into 0.0.
        pearson, spearman = (scaled(x, defined) * scaled(y, defined)).sum(axis=1).round(6) + 0.0
        rows.append((x, y, pearson, spearman))
    return pl.DataFrame(
        rows, ["similarity", "measure", "pearson", "spearman"], orient="row"
    ).fill_nan(None)


def find_cases(analysis: ProjectAnalysis, sample: PairSample) -> dict[str, NotablePairs]:
    """Return the pairs worth a look: the paper's four cases, and links that share no token.

    Imbalance, loss and noise describe the known links or, without any, each source's best match.
    `unshared` and `missing` are absent without known links.
    """
    bits, sources = sample["pointwise_bits"], sample.pairs.sources
    is_best = (rank_within(sources, bits) == 0) & (sample["shared_terms"] > 0)
    is_described = sample.is_link if sample.is_link.any() else is_best

    def case(rows: Indices) -> NotablePairs:
        shown = rows[:_MAX_CASE_ROWS]
        words = top_pair_words(analysis.measures, sample.pairs[shown])
        return NotablePairs(len(rows), sample.table[shown].hstack(words))

    def extremes(values: Floats) -> NotablePairs:
        rows = _descending(values, is_described)
        return case(np.r_[rows[:_EXTREME_ROWS], rows[_EXTREME_ROWS:][-_EXTREME_ROWS:]])

    cases = {
        "imbalance": extremes(sample["h_target"] - sample["h_source"]),
        "loss": extremes(sample["lost_bits"]),
        "noise": extremes(sample["extra_bits"]),
    }
    if sample.is_link.any():
        cases["unshared"] = case(np.flatnonzero(sample.is_link & (sample["shared_terms"] == 0)))
        is_candidate = ~sample.is_link & ~sample.pairs.is_in(analysis.project.rejected)
        is_candidate &= rank_within(sources, np.where(is_candidate, bits, -np.inf)) == 0
        # The best of many is high by chance, so it is compared with links that are the best too.
        is_best_link = sample.is_link & is_best
        threshold = max(
            float(np.median(bits[is_best_link if is_best_link.any() else sample.is_link])), 1
        )
        cases["missing"] = case(_descending(bits, is_candidate & (bits >= threshold)))
    return cases


def _descending(values: Floats, among: Mask) -> Indices:
    rows = np.flatnonzero(among)
    return rows[np.argsort(-values[rows], kind="stable")]
