"""Retrain the shipped evidence models: `python -m benchmarks.train --clones DIR --work DIR`."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from benchmarks.datasets.clones import make_parser
from benchmarks.datasets.histories import ORIGINS, load_history
from benchmarks.datasets.tasks import load_tasks
from benchmarks.train import documents, history
from tracemend.core.model_names import EVIDENCE, THOROUGH
from tracemend.models.evidence.base import EvidenceWeights
from tracemend.models.evidence.encoder_features import THOROUGH_ENCODER
from tracemend.models.registry import pretrained_weights_path

Sample = TypeVar("Sample")


def save_models(
    train: Callable[[list[Sample], list[str]], EvidenceWeights],
    samples: Mapping[str, list[Sample]],
    shipped: Path,
    held_out: Path | None,
    prefix: str = "",
) -> None:
    models = {shipped: list(samples)}
    if held_out:
        held_out.mkdir(parents=True, exist_ok=True)
        models |= {
            held_out / f"{prefix}without-{out}": [n for n in samples if n != out] for out in samples
        }
    for path, names in models.items():
        train([sample for name in names for sample in samples[name]], names).save(path)
        print(f"{path}: trained on {', '.join(names)}")


def train_on_requirements(work: Path, model: str, held_out: Path | None) -> None:
    """Train a model for documents. Each held-out one leaves out a whole family of sets."""
    encoder, prefix = (THOROUGH_ENCODER, f"{THOROUGH}-") if model == THOROUGH else (None, "")
    tasks = load_tasks(work)
    families: dict[str, list[documents.Sample]] = defaultdict(list)
    for task in tasks:
        families[task.family] += documents.make_samples(task, tasks, encoder)
    shipped = pretrained_weights_path("documents", model)
    save_models(
        lambda samples, _: documents.train(samples, encoder), families, shipped, held_out, prefix
    )


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", choices=["history", "documents", THOROUGH])
    parser.add_argument("--work", type=Path, help="the folder of the requirement tasks")
    parser.add_argument("--held-out", type=Path, help="a folder for the `without-NAME` models too")
    options = parser.parse_args()
    if options.only != "history" and not options.work:
        parser.error("documents need --work; fill that folder with benchmarks.datasets.projects")
    if options.only in (None, "history"):
        projects = {n: history.make_samples(load_history(n, options.clones)) for n in ORIGINS}
        save_models(history.train, projects, pretrained_weights_path("history"), options.held_out)
    if options.only in (None, "documents"):
        train_on_requirements(options.work, EVIDENCE, options.held_out)
    if options.only in (None, THOROUGH):
        train_on_requirements(options.work, THOROUGH, options.held_out)


if __name__ == "__main__":
    main()
