"""Measure what pull requests and comments add, on raw tracker data with the fixes hidden."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.datasets.clones import find_clone, iter_files, make_parser
from benchmarks.datasets.histories import ORIGINS
from benchmarks.scoring import Metrics, print_table
from tracemend.core.artifacts import STRING_LIST, unqualified_ids
from tracemend.core.options import LinkSettings, Representation
from tracemend.linking.pipeline import find_links
from tracemend.models.registry import load_model
from tracemend.readers.project import LoadedInputs, read_inputs
from tracemend.references.changes import find_change_ids
from tracemend.references.commit_links import find_commit_links
from tracemend.references.issue_syntax import CLOSING_WORD, key_prefixes

_FILES = {
    "secp256k1": ORIGINS["secp256k1"].files,
    "alloy": ORIGINS["alloy"].files,
    "zookeeper": r"bug_reports/Zookeeper/details/.*\.json",  # these have the comments
}
_IS_PULL_REQUEST = pl.col("kind") == "pull-request"
_NO_COMMENTS = pl.lit(None, STRING_LIST).alias("comments")


def read(name: str, clones: Path) -> LoadedInputs:
    with TemporaryDirectory() as folder:
        for path, content in iter_files(clones, ORIGINS[name].tracker, _FILES[name]):
            Path(folder, Path(path).name).write_bytes(content)
        code = find_clone(clones, ORIGINS[name].code.partition("@")[0])
        return read_inputs({"issues": folder, "commits": code})


def hide_references(loaded: LoadedInputs) -> LoadedInputs:
    """Edit the texts as if no message, pull request, close event or bot had named an issue."""
    ids = loaded.linkable_sources()["id"]
    if prefixes := key_prefixes(ids):
        cited = closing = rf"(?i){prefixes[0]}[-_ ]?\d+"
    else:
        cited = rf"(?:#|/issues/)(?:{'|'.join(ids)})\b"
        closing = rf"(?i){CLOSING_WORD}\W+(?:for |issue )?\S*{cited}(?:(?:,|,? and) {cited})*"
    comments = [
        [comment for comment in found if not (prefixes and own in comment)] if found else found
        for own, found in loaded.sources.table.select(unqualified_ids(), "comments").iter_rows()
    ]
    texts = pl.col("title", "body")
    sources = loaded.sources.with_columns(
        pl.when(_IS_PULL_REQUEST).then(texts.str.replace_all(closing, "")).otherwise(texts),
        pl.when(_IS_PULL_REQUEST).then("commits"),
        pl.Series("comments", comments, STRING_LIST),
    )
    targets = loaded.targets.with_columns(texts.str.replace_all(cited, ""))
    return replace(loaded, sources=sources, targets=targets)


def measure(loaded: LoadedInputs, fixes: pl.DataFrame, model: Path) -> Metrics:
    """Measure how well the fixes are found. A merge and its commits count as one change."""
    changes = loaded.targets.table.select(target="id", change=find_change_ids(loaded.targets))
    true = fixes.join(changes, "target").select("source", "change", true=True).unique()
    rows = (
        pl.concat(
            find_links(loaded, load_model(model, Representation(), 0), LinkSettings()).blocks()
        )
        .filter(pl.col("source").is_in(fixes["source"].implode()))
        .join(true, ["source", "change"], "left", maintain_order="left")
        .with_columns(pl.col("true").fill_null(False))
    )
    predicted = rows.filter(pl.col("status") != "candidate").unique(["source", "change"])["true"]
    return {
        "P@1": float(np.mean(rows.filter(rank=1)["true"].to_numpy())),
        "precision": int(predicted.sum()) / len(predicted),
        "F1": 2 * int(predicted.sum()) / (len(predicted) + true.height),
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--held-out", type=Path, required=True, help="from benchmarks.train")
    options, table = parser.parse_args(), {}
    for name in _FILES:
        loaded, model = read(name, options.clones), options.held_out / f"without-{name}"
        uncommented = loaded.sources.with_columns(_NO_COMMENTS)
        declared = find_commit_links(uncommented, loaded.targets, loaded.links).links
        whole = hide_references(loaded)
        # Where a comment declares a link, there is nothing left to find.
        settled = find_commit_links(whole.sources, whole.targets, whole.links).links
        fixes = declared.filter(relation="fixes").join(settled, "source", "anti")
        fixes = fixes.select("source", "target")
        bare = replace(whole, sources=whole.linkable_sources().with_columns(_NO_COMMENTS))
        table[f"{name}, {fixes['source'].n_unique()} issues"] = {
            f"{metric}, {label}": value
            for label, given in (("without", bare), ("with", whole))
            for metric, value in measure(given, fixes, model).items()
        }
    print_table("Requests and comments", table)


if __name__ == "__main__":
    main()
