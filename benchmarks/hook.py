"""How often the hook names the right issue."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.clones import parser_with_clones
from benchmarks.history.projects import History, load_history
from benchmarks.scoring import Figures, print_table
from tracemend.audit.hints import ranked_issues
from tracemend.audit.options import LEAST_SCORE, MOST_LIKELY
from tracemend.core.artifacts import Artifacts
from tracemend.read.git.staged import RECENT_COMMITS

PROJECTS = ("zookeeper", "activemq")
REPLAYED = 100

_SEEN_OF_RECENT = ("id", "kind", "title", "created", "committed", "author", "email", "paths")


def replay(history: History, model: Path) -> Figures:
    """Each drawn commit meets the tracker as it was then. The hook masks the keys."""
    commits, issues, links = history.commits.table, history.issues.table, history.links
    is_merge = pl.col("parents").list.len() > 1
    linked = commits.with_row_index()[np.unique(links.targets)].filter(~is_merge)
    found = []
    for staged in linked.sample(REPLAYED, seed=1).iter_slices(1):
        now, truth = staged["committed"][0], links.sources[links.targets == staged["index"][0]]
        known = issues.filter(pl.col("created") < now).with_columns(
            pl.when(pl.col("closed") < now).then(pl.col("closed", "resolution")), comments=None
        )
        recent = commits.filter(pl.col("committed") < now, ~is_merge).sort("committed")
        rows = [staged.select(*_SEEN_OF_RECENT, "body", "diff"), recent[_SEEN_OF_RECENT]]
        seen = pl.concat([rows[0], rows[1].tail(RECENT_COMMITS)], how="diagonal")
        ranked = ranked_issues(Artifacts.of(known), Artifacts.of(seen), model)
        shown = ranked.filter(pl.col("score") >= LEAST_SCORE).head(MOST_LIKELY)["source"]
        hits = shown.is_in(issues["id"].gather(truth).implode())
        found.append((hits.head(1).any(), hits.any(), shown.is_empty()))
    return dict(zip(("first", "among those shown", "none shown"), np.mean(found, 0), strict=True))


def main() -> None:
    parser = parser_with_clones(__doc__)
    parser.add_argument("--held-out", type=Path, required=True, help="the models without-SET")
    options = parser.parse_args()
    rows = {
        name: replay(load_history(name, options.clones), options.held_out / f"without-{name}")
        for name in PROJECTS
    }
    print_table("Hook", rows, 2)


if __name__ == "__main__":
    main()
