"""Measure how often the hook names the right issue."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.datasets.clones import make_parser
from benchmarks.datasets.histories import ORIGINS, Conditions, History, load_history, make_task
from benchmarks.scoring import Metrics, print_table
from tracemend.core.artifacts import Artifacts
from tracemend.core.options import MAX_GUESSES, MIN_GUESS_SCORE, LinkSettings, Representation
from tracemend.git_hook import rank_issues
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


def replay(history: History, model: Path) -> Metrics:
    """Run the hook on each sampled commit, with the tracker as it was then and the keys masked."""
    commits, issues, links = history.commits.table, history.issues.table, history.links
    found = []
    for staged in sample_commits(history).iter_slices(1):
        now, truth = staged["committed"][0], links.sources[links.targets == staged["index"][0]]
        known = issues.filter(pl.col("created") < now).with_columns(
            pl.when(pl.col("closed") < now).then(pl.col("closed", "resolution")), comments=None
        )
        recent = commits.filter(pl.col("committed") < now, ~_IS_MERGE).sort("committed")
        rows = [staged.select(*_SEEN_OF_RECENT, "body", "diff"), recent[_SEEN_OF_RECENT]]
        seen = pl.concat([rows[0], rows[1].tail(RECENT_COMMITS)], how="diagonal")
        ranked = rank_issues(Artifacts.from_columns(known), Artifacts.from_columns(seen), model)
        shown = ranked.filter(pl.col("score") >= MIN_GUESS_SCORE).head(MAX_GUESSES)["source"]
        hits = shown.is_in(issues["id"].gather(truth).implode())
        found.append((hits.head(1).any(), hits.any(), shown.is_empty()))
    return dict(zip(("first", "among those shown", "none shown"), np.mean(found, 0), strict=True))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--held-out", type=Path, required=True, help="the models without-SET")
    parser.add_argument("--sets", nargs="+", choices=ORIGINS, default=PROJECTS)
    options = parser.parse_args()
    rows = {}
    for name in options.sets:
        history, model = load_history(name, options.clones), options.held_out / f"without-{name}"
        with TemporaryDirectory() as folder:
            rows[name] = replay(history, model)
            rows[f"{name}, trained"] = replay(history, train(history, model, Path(folder, "model")))
    print_table("Hook", rows, 2)


if __name__ == "__main__":
    main()
