"""The pairs that the analyses look at: all of them, or a weighted sample where they are many."""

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
from tracemend.core.options import Representation, require
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.explanation.diagnosis import ProjectAnalysis
from tracemend.explanation.measures import MEASURES
from tracemend.explanation.pair import top_pair_words
from tracemend.metrics.ranking import Curve, score_steps
from tracemend.metrics.summary import bootstrap
from tracemend.models.similarity.baselines import LSI_TOPICS
from tracemend.models.similarity.techniques import TECHNIQUES, load_sentence_encoder

# MERGED:
# The pairs that the analyses look at: all of them, or a weighted sample where they are many.

MAX_RANDOM_PAIRS, MAX_LIKELY_PAIRS = 50_000, 30_000


@dataclass(frozen=True, eq=False)
class PairSample:
    """Links and the likeliest pairs are rare and decide the curves, so a sample holds them all.
    Pairs drawn at random stand for the rest."""

    pairs: Pairs
    table: pl.DataFrame  # as `Study.pair_table`, and a column for each technique
    techniques: list[str]
    weights: Floats  # how many of the project's pairs each stands for
    is_link: Mask
    is_random: Mask  # these alone are a uniform sample
    size: int  # of all the project's pairs

    @classmethod
    def from_analysis(
        cls, study: ProjectAnalysis, techniques: Mapping[str, Callable[[Pairs], Floats]]
    ) -> Self:
        sources, targets = len(study.project.sources), np.flatnonzero(study.reported)
        size = sources * len(targets) - int(study.reported[study.project.self_pairs.targets].sum())
        drawn = random_pairs(
            MAX_RANDOM_PAIRS, sources, len(targets), np.random.default_rng(study.seed)
        )
        drawn = study.keep_reported(Pairs(drawn.sources, targets[drawn.targets]))
        beliefs = study.measures.posterior.summary
        by_bits = beliefs.likely[np.argsort(-beliefs.pointwise_bits, kind="stable")]
        certain = study.links | study.keep_reported(by_bits)[:MAX_LIKELY_PAIRS]
        pairs = certain | drawn
        others = (size - len(certain)) / max(len(pairs) - len(certain), 1)
        table = study.pair_table(pairs)
        with progress("Comparing techniques", len(techniques)) as advance:
            for name, score in techniques.items():
                table = table.with_columns(pl.Series(name, score(pairs)))
                advance(1)
        return cls(
            pairs, table, list(techniques), np.where(pairs.is_in(certain), 1.0, others),
            pairs.is_in(study.links), pairs.is_in(drawn), size,
        )  # fmt: skip

    def __getitem__(self, column: str) -> Floats:
        """With NaN where it is undefined."""
        return self.table[column].cast(pl.Float64).to_numpy()

    @property
    def is_whole(self) -> bool:
        return len(self.pairs) == self.size

    @property
    def has_both_classes(self) -> bool:
        return 0 < int(self.is_link.sum()) < len(self.pairs)

    def groups(self) -> dict[str, Mask]:
        everything = {"all": np.ones(len(self.pairs), bool)}
        split = {"links": self.is_link, "non-links": ~self.is_link}
        return everything | split if self.has_both_classes else everything


# MERGED:
# TraceXplainer's analyses of a survey: distributions, modes, curves and correlations.

VARYING_MEASURES = [name for name in MEASURES if name != "bits_needed"]
_MEASURES_AS_SCORES = ("pointwise_bits", "msi_entropy", "mi_pooled")

_MAX_CLUSTERS = 1000  # beyond so many, sources are drawn in fixed groups
_BINS, _SMOOTHING = 60, np.array([1, 4, 6, 4, 1])


def distribution_table(survey: PairSample) -> pl.DataFrame:
    """For each measure and group: its mean with a 95% interval, its spread and its quartiles."""
    names, groups = [*survey.techniques, *VARYING_MEASURES], survey.groups()
    values = np.column_stack([survey[name] for name in names])
    is_defined = ~np.isnan(values)
    clusters = np.unique(survey.pairs.sources, return_inverse=True)[1] % _MAX_CLUSTERS
    shape = (clusters.max() + 1, len(clusters))
    parts = []
    for group, members in groups.items():
        adding = build_sparse(survey.weights * members, clusters, np.arange(shape[1]), shape)
        low, high = _bootstrap_means(adding, np.nan_to_num(values), is_defined * 1.0)
        for at, name in enumerate(names):
            kept = members & is_defined[:, at]
            figures = _summary_statistics(values[kept, at], survey.weights[kept])
            parts.append(
                {"measure": name, "group": group, **figures, "low": low[at], "high": high[at]}
            )
    order = ["measure", "group", "pairs", "mean", "low", "high"]
    table = pl.DataFrame(parts).select(*order, pl.exclude(order)).fill_nan(None)
    return table.sort(pl.col("measure").cast(pl.Enum(names)), maintain_order=True)


def _bootstrap_means(adding: Sparse, values: Floats, defined: Floats) -> Floats:
    """Sources are resampled, as the pairs of one source are not independent."""
    totals, sizes = adding @ values, adding @ defined
    with np.errstate(invalid="ignore"):
        return bootstrap(lambda drawn: (drawn @ totals) / (drawn @ sizes), len(totals))


def _summary_statistics(values: Floats, weights: Floats) -> dict[str, float]:
    mean, spread, quartiles = np.nan, np.nan, np.full(3, np.nan)
    if len(values):
        mean = float(np.average(values, weights=weights))
        spread = float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))
        quartiles = np.quantile(values, [0.25, 0.5, 0.75], weights=weights, method="inverted_cdf")
    return {
        "pairs": round(weights.sum()),
        "mean": mean,
        "sd": spread,
        **dict(zip(("q1", "median", "q3"), quartiles.tolist(), strict=True)),
    }


def is_bimodal(sample: Floats) -> bool:
    """Whether the smoothed histogram has a valley that is deep, and too deep for chance.

    Scores of exactly 0 are left out. They only say that no word is shared.
    """
    sample = sample[sample != 0]
    if not len(sample) or np.ptp(sample) < 1e-9:
        return False
    counts = np.convolve(np.histogram(sample, _BINS)[0], _SMOOTHING / _SMOOTHING.sum())
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    noise = np.sqrt((peaks + counts) * (_SMOOTHING**2).sum()) / _SMOOTHING.sum()
    return bool(((counts < peaks / 2) & (peaks - counts > 4 * noise)).any())


def compute_curves(survey: PairSample) -> dict[str, Curve]:
    """Of each technique, and of some measures taken as scores. None without links and non-links."""
    if not survey.has_both_classes:
        return {}
    scores = {
        name: np.nan_to_num(survey[name], nan=-1)
        for name in (*survey.techniques, *_MEASURES_AS_SCORES)
    }
    return {
        # Rounding keeps what differs only by the order of a sum tied.
        name: Curve.from_steps(*score_steps(values.round(9)), survey.is_link, survey.weights)
        for name, values in scores.items()
    }


def technique_table(survey: PairSample, found: dict[str, Curve]) -> pl.DataFrame:
    """Areas are null without known links. `pr_trapezoid` is the paper's AUC."""
    areas = ("roc_area", "pr_area", "pr_trapezoid")
    rows = [
        (
            name,
            is_bimodal(np.nan_to_num(survey[name][survey.is_random])),
            *(getattr(found[name], area) if found else None for area in areas),
        )
        for name in found or survey.techniques
    ]
    schema = {"score": pl.String, "bimodal": pl.Boolean} | dict.fromkeys(areas, pl.Float64)
    return pl.DataFrame(rows, schema, orient="row")


def correlation_table(
    survey: PairSample, left: Sequence[str], right: Sequence[str]
) -> pl.DataFrame:
    """Over the pairs for which both are defined; null where one does not vary."""
    columns = {name: survey[name][survey.is_random].round(9) for name in {*left, *right}}

    @cache  # ranking is the costly step, and most columns are defined for the same pairs
    def scaled(name: str, defined: bytes) -> Floats:
        """The values and their ranks, each centred and of length 1."""
        values = columns[name][np.frombuffer(defined, bool)]
        if not len(values) or not np.ptp(values):
            return np.full((2, 1), np.nan)
        both = np.array([values, pl.Series(values).rank().to_numpy()], float)
        return unit_rows(both - both.mean(axis=1, keepdims=True))

    rows = []
    for x, y in product(left, right):
        defined = (~np.isnan(columns[x] + columns[y])).tobytes()
        rows.append((x, y, *((scaled(x, defined) * scaled(y, defined)).sum(axis=1).round(6) + 0.0)))
    return pl.DataFrame(
        rows, ["similarity", "measure", "pearson", "spearman"], orient="row"
    ).fill_nan(None)


# MERGED:
# The pairs worth a look: the paper's four cases, and links that share no token.

_EXTREME_ROWS, _MAX_CASE_ROWS = 10, 200


@dataclass(frozen=True)
class NotablePairs:
    count: int  # of which `rows` may hold only the first
    rows: pl.DataFrame


def find_cases(study: ProjectAnalysis, survey: PairSample) -> dict[str, NotablePairs]:
    """Imbalance, loss and noise are of the known links, or failing those of each source's best
    match. `unshared` and `missing` need known links, and are absent without."""
    bits, sources = survey["pointwise_bits"], survey.pairs.sources
    is_best = (rank_within(sources, bits) == 0) & (survey["shared_terms"] > 0)
    judged = survey.is_link if survey.is_link.any() else is_best

    def case(rows: Indices) -> NotablePairs:
        shown = rows[:_MAX_CASE_ROWS]
        words = top_pair_words(study.measures, survey.pairs[shown])
        return NotablePairs(len(rows), survey.table[shown].hstack(words))

    def extremes(values: Floats) -> NotablePairs:
        rows = _descending(values, judged)
        return case(np.r_[rows[:_EXTREME_ROWS], rows[_EXTREME_ROWS:][-_EXTREME_ROWS:]])

    found = {
        "imbalance": extremes(survey["h_target"] - survey["h_source"]),
        "loss": extremes(survey["lost_bits"]),
        "noise": extremes(survey["extra_bits"]),
    }
    if survey.is_link.any():
        found["unshared"] = case(np.flatnonzero(survey.is_link & (survey["shared_terms"] == 0)))
        is_open = ~survey.is_link & ~survey.pairs.is_in(study.project.rejected)
        is_open &= rank_within(sources, np.where(is_open, bits, -np.inf)) == 0
        # The best of many is high by chance, so it is held against links that are the best too.
        leading = survey.is_link & is_best
        bar = max(float(np.median(bits[leading if leading.any() else survey.is_link])), 1)
        found["missing"] = case(_descending(bits, is_open & (bits >= bar)))
    return found


def _descending(values: Floats, among: Mask) -> Indices:
    rows = np.flatnonzero(among)
    return rows[np.argsort(-values[rows], kind="stable")]


# MERGED:
# Which similarity techniques are compared.

_TECHNIQUE_NAMES = (*TECHNIQUES, "sentence-encoder")
_QUICK_TECHNIQUES = ("tfidf", "bm25", "jensen-shannon")
_MAX_TEXTS_FOR_LSI = 5000


def resolve_techniques(asked: Sequence[str]) -> list[str]:
    for name in asked:
        require(
            "technique",
            name,
            name in (*_TECHNIQUE_NAMES, "all"),
            f"all, or one of {', '.join(_TECHNIQUE_NAMES)}",
        )
    return list(_TECHNIQUE_NAMES if "all" in asked else dict.fromkeys(asked))


def make_scorers(
    study: ProjectAnalysis, names: Sequence[str], options: Representation
) -> dict[str, Callable[[Pairs], Floats]]:
    """With no names, those that take no extra and little time."""
    project, material = study.project, study.features
    # On fewer texts than it has topics, LSI is TF-IDF.
    suits_lsi = LSI_TOPICS < len(project.sources) + len(project.targets) <= _MAX_TEXTS_FOR_LSI

    def scorer(name: str) -> Callable[[Pairs], Floats]:
        if name == "sentence-encoder":
            return lambda pairs: load_sentence_encoder(options)(project).score(pairs)
        return lambda pairs: TECHNIQUES[name].build(material).score(pairs)

    return {name: scorer(name) for name in names or [*_QUICK_TECHNIQUES, *["lsi"] * suits_lsi]}
