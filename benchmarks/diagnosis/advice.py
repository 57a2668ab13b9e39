"""Measure whether the causes mark the sources that fail, and whether the offered terms help."""

from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.diagnosis.trials import KNOWN_SHARE, DocumentSet
from benchmarks.scoring import Metrics
from tracemend.core.arrays import Floats, rank_within
from tracemend.core.linalg import document_frequency
from tracemend.core.pairs import Pairs
from tracemend.explanation.diagnosis import Diagnosis
from tracemend.linking.forecast import ForecastWeights
from tracemend.models.base import Project

_RANDOM_DRAWS = 2


def diagnose(trace_set: DocumentSet, project: Project, weights: ForecastWeights) -> Diagnosis:
    """Diagnose a project with a model and a forecast that were fitted without its family."""
    return Diagnosis(project, lambda: replace(trace_set.forecast(project), weights=weights))


def list_outcomes(trace_set: DocumentSet, weights: ForecastWeights) -> pl.DataFrame:
    """Return a row for each linked source: its `faults`, `is_foreseen` to fail, and `fails`."""
    diagnosis = diagnose(trace_set, trace_set.to_project(), weights)
    forecast, sources = diagnosis.forecast, np.unique(trace_set.links.sources)
    first = Pairs(sources, forecast.targets.partners[sources, 0])
    faults = diagnosis.faults("source").group_by("index").agg(faults=pl.col("fault").cast(str))
    outcomes = {
        "index": sources,
        "is_foreseen": forecast.is_failing[sources],
        "fails": ~first.is_in(trace_set.links),
    }
    return pl.DataFrame(outcomes).join(faults, "index", "left")


def summarise_causes(outcomes: pl.DataFrame) -> Metrics:
    has_cause, fails = pl.col("faults").is_not_null(), pl.col("fails")
    summary = {
        "foreseen to fail": pl.col("is_foreseen").mean(),
        "of those, with a cause": has_cause.filter("is_foreseen").mean(),
        "with a cause": has_cause.mean(),
        "fail with one": fails.filter(has_cause).mean(),
        "fail without": fails.filter(~has_cause).mean(),
    }
    return outcomes.select(**summary).fill_null(np.nan).row(0, named=True)


def try_terms(trace_set: DocumentSet, weights: ForecastWeights, with_links: bool) -> pl.DataFrame:
    """Return each advised source's average precision: as it is, with the terms, and with random
    words of the targets. The links of the advised sources are never known.
    """
    rng, links = np.random.default_rng(0), trace_set.links
    linked = rng.permutation(np.unique(links.sources))
    known, hidden = np.split(linked, [round(KNOWN_SHARE * len(linked)) * with_links])
    project = trace_set.to_project(links[links.has_source_in(known)])
    diagnosis = diagnose(trace_set, project, weights)
    advised = diagnosis.faults("source").filter(pl.col("terms").list.len() > 0)
    offers = dict(advised.filter(pl.col("index").is_in(hidden))["index", "terms"].iter_rows())
    if not offers:
        return pl.DataFrame(schema=dict.fromkeys(("before", "terms", "random"), pl.Float64))
    vocabulary = diagnosis.texts.vocabulary
    words = vocabulary.words.filter(document_frequency(vocabulary.used["target"]) > 0).to_numpy()

    def measure(additions: dict[int, list[str]]) -> Floats:
        added = pl.Series(
            [" ".join(["", *additions.get(n, [])]) for n in range(len(project.sources))]
        )
        changed = replace(project, sources=project.sources.with_columns(pl.col("body") + added))
        return _measure_average_precision(trace_set, changed)[list(offers)]

    draws = (
        {index: list(rng.choice(words, len(terms))) for index, terms in offers.items()}
        for _ in range(_RANDOM_DRAWS)
    )
    random = np.mean(list(map(measure, draws)), axis=0)
    return pl.DataFrame({"before": measure({}), "terms": measure(offers), "random": random})


def _measure_average_precision(trace_set: DocumentSet, project: Project) -> Floats:
    pairs, size = project.candidates, len(project.sources)
    ranks = rank_within(pairs.sources, trace_set.fit(project).score(pairs)) + 1
    is_link = pairs.is_in(trace_set.links)
    sources, ranks = pairs.sources[is_link], ranks[is_link]
    precisions = (rank_within(sources, -ranks.astype(float)) + 1) / ranks
    links = np.bincount(trace_set.links.sources, minlength=size)
    return np.asarray(np.bincount(sources, precisions, size) / links.clip(1))
