"""Measure how often the hook names the right issue, and how often it speaks in vain."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.datasets.clones import make_parser
from benchmarks.datasets.histories import ORIGINS, Conditions, History, load_history, make_task
from benchmarks.scoring import Metrics, print_table
from tracemend.core.artifacts import Artifacts
from tracemend.core.options import MAX_GUESSES, LinkSettings, Representation
from tracemend.git_hook import MIN_HINT_SCORE, rank_issues
from tracemend.linking.fit import fit
from tracemend.models.base import Savable
from tracemend.models.registry import load_model
from tracemend.readers.git.history import RECENT_COMMITS

PROJECTS = ("zookeeper", "activemq")
REPLAYED = 100

_IS_MERGE = pl.col("parents").list.len() > 1
_SEEN_OF_RECENT = ("id", "kind", "title", "created", "committed", "author", "email", "paths")


def sample_commits(history: History) -> pl.DataFrame:
    linked = history.commits.table.with_row_index()[np.unique(history.links.targets)]
    return linked.filter(~_IS_MERGE).sample(REPLAYED, seed=1)


def train(history: History, model: Path, out: Path) -> Path:
    """Train as `tracemend train` does, on the links of all issues but those that are replayed."""
    links = history.links
    replayed = links.sources[np.isin(links.targets, sample_commits(history)["index"])]
    project = make_task(history, Conditions(), 0).project.with_labels(
        links[~links.has_source_in(replayed)]
    )
    fitted = fit(project, load_model(model, Representation(), 0), project.known, LinkSettings())
    assert isinstance(fitted.model, Savable)
    fitted.model.save(out)
    return out


def replay(history: History, model: Path) -> pl.DataFrame:
    """Run the hook on each sampled commit, with the tracker as it was then and the keys masked.

    It runs a second time without the commit's own issues, as if nobody had filed them.
    """
    commits, issues, links = history.commits.table, history.issues.table, history.links
    guesses = []
    for staged in sample_commits(history).iter_slices(1):
        now, truth = staged["committed"][0], links.sources[links.targets == staged["index"][0]]
        own = issues["id"].gather(truth).implode()
        known = issues.filter(pl.col("created") < now).with_columns(
            pl.when(pl.col("closed") < now).then(pl.col("closed", "resolution")), comments=None
        )
        recent = commits.filter(pl.col("committed") < now, ~_IS_MERGE).sort("committed")
        rows = [staged.select(*_SEEN_OF_RECENT, "body", "diff"), recent[_SEEN_OF_RECENT]]
        seen = pl.concat([rows[0], rows[1].tail(RECENT_COMMITS)], how="diagonal")
        for is_filed, tracker in ((True, known), (False, known.remove(pl.col("id").is_in(own)))):
            ranked = rank_issues(
                Artifacts.from_columns(tracker), Artifacts.from_columns(seen), model
            )
            guesses.append(
                ranked.head(MAX_GUESSES).select(
                    "score",
                    commit=staged["index"][0],
                    is_filed=is_filed,
                    is_right=pl.col("source").is_in(own),
                )
            )
    return pl.concat(guesses)


def measure(guesses: pl.DataFrame, threshold: float) -> Metrics:
    """Return the shares of commits that get each outcome, if no lower score is shown."""
    hints = (
        guesses.filter(pl.col("score") >= threshold)
        .group_by("commit", "is_filed")
        .agg(first=pl.col("is_right").first(), any=pl.col("is_right").any())
    )
    filed = hints.filter("is_filed")
    return {
        "first": filed.filter("first").height / REPLAYED,
        "among those shown": filed.filter("any").height / REPLAYED,
        "only wrong ones": filed.remove("any").height / REPLAYED,
        "none shown": 1 - filed.height / REPLAYED,
        "shown without an issue": (hints.height - filed.height) / REPLAYED,
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--held-out", type=Path, required=True, help="the models without-SET")
    parser.add_argument("--sets", nargs="+", choices=ORIGINS, default=PROJECTS)
    parser.add_argument("--thresholds", nargs="+", type=float, default=[MIN_HINT_SCORE])
    options = parser.parse_args()
    rows = {}
    for name in options.sets:
        history, model = load_history(name, options.clones), options.held_out / f"without-{name}"
        with TemporaryDirectory() as folder:
            trained = train(history, model, Path(folder, "model"))
            for label, scorer in ((name, model), (f"{name}, trained", trained)):
                guesses = replay(history, scorer)
                for threshold in options.thresholds:
                    rows[f"{label}, from {threshold}"] = measure(guesses, threshold)
    print_table("Hook", rows, 2)


if __name__ == "__main__":
    main()
