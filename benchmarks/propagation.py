"""Measure label propagation on a large pool of ActiveMQ's pairs, with and without the index."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.datasets.clones import find_clone, make_parser
from benchmarks.datasets.histories import load_history
from benchmarks.scoring import Metrics
from benchmarks.timing import profile_tracemend
from tracemend.core.arrays import Floats, Indices, slices, top_k_columns
from tracemend.core.options import Learning, LinkSettings, Representation
from tracemend.learning.label_propagation import (
    NeighbourGraph,
    approximate_neighbours,
    exact_neighbours,
    propagate,
)
from tracemend.learning.pseudo_labels import graph_nodes
from tracemend.learning.sampling import hard_negatives
from tracemend.linking.pipeline import prepare
from tracemend.linking.training_data import build_pool
from tracemend.models.base import Examples, Model, Project
from tracemend.models.registry import load_model
from tracemend.output.tables import write_table
from tracemend.readers.project import read_inputs

SAMPLE = 500  # nodes whose true neighbours are found


def make_nodes(model: Model, project: Project, pairs: int) -> tuple[Floats, Floats]:
    """Return the graph's nodes and labels as in a first round, with the shipped model."""
    settings, rng = LinkSettings(learning=Learning(pool_size=pairs)), np.random.default_rng(0)
    pool = build_pool(model, project, settings, None, rng)
    links = project.known[project.known.is_in(project.candidates)]
    labelled = Examples.from_pairs(
        links, hard_negatives(project.candidates)(links, project.known, rng)
    )
    return graph_nodes(model, labelled, pool, settings.learning, rng)


def time_graph(units: Floats, labels: Floats) -> Metrics:
    start = time.perf_counter()
    others, cosines = approximate_neighbours(units, Learning.neighbours)
    searched = time.perf_counter()
    propagate(NeighbourGraph(others, cosines), labels, Learning.alpha)
    return {
        "unlabelled pairs": len(units) - len(labels),
        "labelled pairs": len(labels),
        "seconds to find neighbours": searched - start,
        "seconds to solve": time.perf_counter() - searched,
        "recall of neighbours": recall(units, others),
    }


def recall(units: Floats, others: Indices) -> float:
    """Measure the recall of the neighbours against exact ones, for a sample of the nodes."""
    precise = units.astype(float)
    halves = np.einsum("ij,ij->i", precise, precise) / 2
    sample, hits = np.random.default_rng(1).permutation(len(units))[:SAMPLE], []
    for block in slices(len(sample), 10):
        closeness = precise[sample[block]] @ precise.T - halves
        closeness[np.arange(len(closeness)), sample[block]] = -np.inf
        true = top_k_columns(closeness, others.shape[1])
        hits.append((true[:, :, None] == others[sample[block], None]).any(axis=2))
    return float(np.vstack(hits).mean())


def compare_with_exact(units: Floats, labels: Floats) -> Metrics:
    """Compare the pseudo-labels from the index with those from exact neighbours."""
    true, found = (
        np.array(
            propagate(NeighbourGraph(*search(units, Learning.neighbours)), labels, Learning.alpha)
        )
        for search in (exact_neighbours, approximate_neighbours)
    )
    (true_shares, true_weights), (shares, weights) = true[:, len(labels) :], found[:, len(labels) :]
    is_true, is_found = true_shares > 0.5, shares > 0.5
    return {
        "unlabelled pairs": len(shares),
        "pseudo-links, exact": is_true.sum(),
        "pseudo-links, index": is_found.sum(),
        "pseudo-links of both": (is_true & is_found).sum(),
        "share with the same label": np.mean(is_true == is_found),
        "mean difference in a pseudo-link's weight": np.abs(weights - true_weights)[is_true].mean(),
    }


def print_metrics(title: str, metrics: Metrics) -> None:
    print(f"\n| {title} | |\n|---|---|")
    for name, value in metrics.items():
        print(f"| {name} | {value:{',.0f' if value >= 100 else '.4g'}} |", flush=True)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--pairs", type=int, default=1_000_000, help="in the unlabelled pool")
    parser.add_argument("--exact", type=int, default=30_000, help="likewise, for exact neighbours")
    parser.add_argument("--rounds", type=int, default=1, help="of the whole command")
    arguments = parser.parse_args()
    clone = find_clone(arguments.clones, "apache/activemq").resolve()
    with tempfile.TemporaryDirectory() as name:
        issues = Path(name, "issues.jsonl")
        write_table([load_history("activemq", arguments.clones).issues.table], issues)
        options = (
            f"--learner label-propagation --pool-size {arguments.pairs} --rounds {arguments.rounds}"
        )
        inputs = ("--issues", issues, "--commits", clone, "--out", "links.csv")
        print_metrics(
            f"`link {options}`", profile_tracemend(Path(name), "link", *inputs, *options.split())
        )
        project = prepare(read_inputs({"issues": issues, "commits": clone})).project
    model = load_model("evidence", Representation(), 0)(project)
    assert isinstance(model, Model)
    print_metrics("One round's graph", time_graph(*make_nodes(model, project, arguments.pairs)))
    print_metrics(
        "Beside exact neighbours", compare_with_exact(*make_nodes(model, project, arguments.exact))
    )


if __name__ == "__main__":
    main()
