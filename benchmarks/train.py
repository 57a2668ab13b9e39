"""Retrain the shipped evidence models: `python -m benchmarks.train --clones DIR`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from benchmarks.clones import parser_with_clones
from benchmarks.documents import training as documents
from benchmarks.documents.sets import SETS, load_set
from benchmarks.history import training as history
from benchmarks.history.projects import ORIGINS, load_history
from tracemend.models.evidence.base import Weights
from tracemend.models.registry import shipped_weights

Sample = TypeVar("Sample")


def save_models(
    train: Callable[[list[Sample], list[str]], Weights],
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
    parser = parser_with_clones(__doc__)
    parser.add_argument("--only", choices=["history", "documents"])
    parser.add_argument("--held-out", type=Path, help="a folder for the `without-NAME` models too")
    options = parser.parse_args()
    if options.only != "documents":
        projects = {n: history.samples_of(load_history(n, options.clones)) for n in ORIGINS}
        save_models(history.train, projects, shipped_weights("history"), options.held_out)
    if options.only != "history":
        sets = {n: documents.samples_of(load_set(n, options.clones)) for n in SETS}
        save_models(documents.train, sets, shipped_weights("documents"), options.held_out)


if __name__ == "__main__":
    main()
