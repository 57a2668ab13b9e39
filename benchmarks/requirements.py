"""Measure each requirement set with a model that was not trained on its family of projects."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.datasets.requirements import RequirementSet
from benchmarks.datasets.tasks import Task, load_tasks
from benchmarks.scoring import Metrics, average, precision_and_f1, print_table
from tracemend.core.arrays import Floats, Mask, rank_within
from tracemend.core.model_names import EVIDENCE, THOROUGH
from tracemend.core.options import LinkSettings, Representation
from tracemend.core.pairs import Pairs
from tracemend.linking.fit import fit
from tracemend.linking.pair_selection import PairBlock
from tracemend.metrics.ranking import average_precisions, best_f1, calibration_error
from tracemend.models.base import Project
from tracemend.models.registry import ModelFactory, load_model

SEEDS = (101, 102, 103)  # training uses others
DECIDED_SOURCES = (1, 5, 20)
SHOWN_TO_REVIEWER = 5  # the best candidates of a source; those that are no links get rejected
HIGH_SCORE = 0.9


@dataclass(frozen=True)
class Outcome:
    """The scored candidates of the sources that are judged."""

    pairs: Pairs
    scores: Floats
    is_suggested: Mask
    links: Pairs  # the true ones, whether or not they are candidates

    def without_sources(self, known: Pairs) -> "Outcome":
        kept = ~self.pairs.has_source_in(known.sources)
        links = self.links[~self.links.has_source_in(known.sources)]
        return Outcome(self.pairs[kept], self.scores[kept], self.is_suggested[kept], links)

    def measure(self) -> Metrics:
        truths, counts = self.pairs.is_in(self.links), np.bincount(self.links.sources)
        is_first = rank_within(self.pairs.sources, self.scores) == 0
        ratio, is_high = self.is_suggested.sum() / len(self.links), self.scores >= HIGH_SCORE
        return {
            "MAP": float(
                average_precisions(self.pairs.sources, self.scores, truths, counts).mean()
            ),
            "best F1": best_f1(self.scores, truths, len(self.links)),
            **precision_and_f1(truths, self.is_suggested, len(self.links)),
            "ECE": calibration_error(self.scores[is_first], truths[is_first]),
            "suggestions per link": float(ratio),
            "within twofold": float(0.5 <= ratio <= 2),
            "high scores": float(is_high.sum()),
            "right high scores": float((is_high & truths).sum()),
        }


def run_model(data: RequirementSet, project: Project, make_model: ModelFactory) -> Outcome:
    """Fit and score as `link` does. A tagged project's sources without a tag are not judged."""
    fitted = fit(project, make_model, project.known, LinkSettings())
    pairs = project.candidates
    if not data.is_complete:
        pairs = pairs[pairs.has_source_in(data.links.sources)]
    scores, is_suggested = fitted.score_block(PairBlock(pairs, np.ones(len(pairs), bool)))
    return Outcome(pairs, scores, is_suggested, data.links).without_sources(project.known)


def iter_conditions(
    data: RequirementSet, tasks: list[Task], make_model: ModelFactory, *, with_links: bool
) -> Iterator[tuple[str, Metrics]]:
    """Yield the name of each condition that applies to a set, with its figures."""
    alone = run_model(data, data.project, make_model)
    yield "No known links", alone.measure()

    def compare(project: Project) -> Metrics:
        before = alone.without_sources(project.known).measure()["MAP"]
        metrics = run_model(data, project, make_model).measure()
        return metrics | {"change in MAP": metrics["MAP"] - before}

    def compare_seeds(count: int, label: Callable[[Pairs], Project]) -> Metrics:
        return average([compare(label(data.sample_known_links(count, seed))) for seed in SEEDS])

    def review(accepted: Pairs) -> Project:
        shown = alone.pairs[rank_within(alone.pairs.sources, alone.scores) < SHOWN_TO_REVIEWER]
        rejected = shown[shown.has_source_in(accepted.sources)] - accepted
        return data.project.with_labels(accepted, accepted=accepted, rejected=rejected)

    if data.project.read_history():
        yield "Without history", compare(data.without_history())
    if project := data.with_other_level(tasks):
        yield "With another level's links", compare(project)
    if with_links:
        fifth = data.count_linked_sources(0.2)
        yield "A fifth of the sources declared", compare_seeds(fifth, data.project.with_labels)
        for count in DECIDED_SOURCES:
            if count < data.count_linked_sources(0.7):
                yield f"{count} declared", compare_seeds(count, data.project.with_labels)
                yield f"{count} reviewed", compare_seeds(count, review)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="sets or families; all by default")
    parser.add_argument("--work", type=Path, required=True, help="the folder of the tasks")
    parser.add_argument("--held-out", type=Path, required=True, help="as given to benchmarks.train")
    parser.add_argument("--model", choices=[EVIDENCE, THOROUGH], default=EVIDENCE)
    parser.add_argument("--with-links", action="store_true", help="also with some links known")
    options = parser.parse_args()
    tasks, prefix = load_tasks(options.work), "thorough-" * (options.model == THOROUGH)
    tables: dict[str, dict[str, Metrics]] = defaultdict(dict)
    for task in tasks:
        if options.names and {task.name, task.family}.isdisjoint(options.names):
            continue
        make_model = load_model(
            options.held_out / f"{prefix}without-{task.family}", Representation(), 0
        )
        data = RequirementSet.from_task(task)
        for title, row in iter_conditions(data, tasks, make_model, with_links=options.with_links):
            tables[title][task.name] = row
    for title, rows in tables.items():
        print_table(title, rows)


if __name__ == "__main__":
    main()
