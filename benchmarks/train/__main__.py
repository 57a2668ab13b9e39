"""Retrain the shipped evidence models: `python -m benchmarks.train --clones DIR`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from benchmarks.datasets.clones import make_parser
from benchmarks.datasets.documents import SETS, load_set
from benchmarks.datasets.histories import ORIGINS, load_history
from benchmarks.train import documents, history
from tracemend.models.evidence.base import EvidenceWeights
from tracemend.models.registry import pretrained_weights_path

Sample = TypeVar("Sample")


def save_models(
    train: Callable[[list[Sample], list[str]], EvidenceWeights],
    samples: Mapping[str, list[Sample]],
    shipped: Path,
    held_out: Path | None,
) -> None:
    models = {shipped: list(samples)}
    if held_out:
        held_out.mkdir(parents=True, exist_ok=True)
        models |= {held_out / f"without-{out}": [n for n in samples if n != out] for out in samples}
    for path, names in models.items():
        train([sample for name in names for sample in samples[name]], names).save(path)
        print(f"{path}: trained on {', '.join(names)}")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", choices=["history", "documents"])
    parser.add_argument("--held-out", type=Path, help="a folder for the `without-NAME` models too")
    options = parser.parse_args()
    if options.only != "documents":
        projects = {n: history.make_samples(load_history(n, options.clones)) for n in ORIGINS}
        save_models(history.train, projects, pretrained_weights_path("history"), options.held_out)
    if options.only != "history":
        sets = {n: documents.make_samples(load_set(n, options.clones)) for n in SETS}
        save_models(documents.train, sets, pretrained_weights_path("documents"), options.held_out)


if __name__ == "__main__":
    main()
