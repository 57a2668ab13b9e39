"""`python -m benchmarks.dsslink --clones DIR --held-out DIR --work DIR`."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer import Option

from benchmarks.datasets.papers import SETS, load_set, with_unlabelled
from benchmarks.dsslink.experiments import (
    FOLDS,
    LEARNERS,
    ResultLog,
    list_experiments,
    run_experiments,
)
from benchmarks.dsslink.report import print_report
from tracemend.cli import options as cli_options
from tracemend.core.options import (
    DEFAULT_COMPARED_MODELS,
    Learner,
    Learning,
    LinkSettings,
    Representation,
)
from tracemend.evaluation.datasets import read_dataset
from tracemend.models.evidence.base import EvidenceWeights
from tracemend.models.registry import load_model, pretrained_weights_path
from tracemend.readers.project import read_inputs


@cli_options.with_options(cli_options.learning)
@cli_options.with_options(cli_options.representation)
def main(
    *,
    clones: Annotated[Path, Option(help="The folder with the clones.")],
    work: Annotated[Path, Option(help="A folder for the sets and the record; rerun to resume.")],
    held_out: Annotated[Path | None, Option(help="As given to benchmarks.train.")] = None,
    full: Annotated[bool, Option("--full", help="All five questions, not only 10%.")] = False,
    sets: Annotated[
        list[str] | None, Option("--set", help="A name, or another set's path.")
    ] = None,
    model: list[str] | None = None,
    learner: list[str] | None = None,
    labels: Annotated[list[str] | None, Option(help="Such as 30%, if not 10%.")] = None,
    folds: Annotated[int, Option(help="Run only the first so many.", min=0, max=FOLDS)] = FOLDS,
    extra: Annotated[Path | None, Option(help="A set whose artifacts join the pool.")] = None,
    extra_issues: Annotated[list[str] | None, Option(help="More issues for the pool.")] = None,
    extra_commits: Annotated[list[str] | None, Option(help="More commits for the pool.")] = None,
    seed: int = 0,
    learning: Learning,
    representation: Representation,
) -> None:
    """Run the experiments that are missing, and print all that have been run."""
    work.mkdir(parents=True, exist_ok=True)
    log, settings = ResultLog(work / "record.jsonl"), LinkSettings(learning=learning, seed=seed)
    learners = cast(list[Learner], learner) or LEARNERS
    extras = [read_dataset(extra).loaded] if extra else []
    if extra_issues or extra_commits:
        extras.append(read_inputs({"issues": extra_issues or [], "commits": extra_commits or []}))
    given = _changed(learning) | _changed(representation)
    given |= {
        "seed": seed or None,
        "extra": extra,
        "issues": extra_issues,
        "commits": extra_commits,
    }
    described = " ".join(f"{name}={value}" for name, value in given.items() if value is not None)
    for name in sets or SETS:
        dataset = load_set(name, clones, work)
        for loaded in extras:
            dataset = with_unlabelled(dataset, loaded)
        for each in model or DEFAULT_COMPARED_MODELS:
            make_model = load_model(_untrained_on(name, each, held_out), representation, seed)
            experiments = list_experiments(each, learners, labels or ["10%"], full=full)
            about = {"set": name, "settings": described}
            run_experiments(dataset, experiments, folds, make_model, settings, log, about)
    if log.rows:
        print_report(log.rows)


def _untrained_on(name: str, model: str, held_out: Path | None) -> Path | str:
    if (
        model != "evidence"
        or name not in EvidenceWeights.load(pretrained_weights_path("history")).trained_on
    ):
        return model
    if held_out is None or not (path := held_out / f"without-{name}").is_file():
        raise SystemExit(
            f"The shipped model was trained on {name}. Run python -m benchmarks.train "
            "--only history --clones DIR --held-out models, and add --held-out models here."
        )
    return path


def _changed(options: Any) -> dict[str, Any]:
    values = {each.name: (getattr(options, each.name), each.default) for each in fields(options)}
    return {name: value for name, (value, usual) in values.items() if value != usual}


if __name__ == "__main__":
    typer.run(main)
