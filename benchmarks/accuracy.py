"""Measure each public set with a model that was not trained on it."""

from pathlib import Path

from benchmarks.clones import make_parser
from benchmarks.documents import measure as documents
from benchmarks.history import measure as history


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--held-out", type=Path, required=True, help="as given to benchmarks.train")
    parser.add_argument("--only", choices=["history", "documents"])
    options = parser.parse_args()
    if options.only != "documents":
        history.report(options.clones, options.held_out)
    if options.only != "history":
        documents.report(options.clones, options.held_out)


if __name__ == "__main__":
    main()
