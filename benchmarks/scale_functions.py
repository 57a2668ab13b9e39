"""Run `link` on synthetic requirements and code in both units, and on ten times as much.

The code is copies of the public projects' files that have about ten functions, and the requirements
are the openings of their issues, each with some words of one function. A third are tagged in that
function, so that the model learns. Each copy has its own spelling of half its long words.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.datasets.clones import iter_files, make_parser
from benchmarks.datasets.histories import ORIGINS, load_history
from benchmarks.scale import Respelling, time_cold_and_warm
from tracemend.core.artifacts import Artifacts
from tracemend.output.tables import write_table
from tracemend.readers.code.index import FunctionIndex

PROJECTS = ("alloy", "secp256k1", "flask", "pgcli")
FILES_PER_REQUIREMENT = 10
TAGGED_SHARE = 1 / 3

_FUNCTIONS_PER_FILE = (5, 30)
_REQUIREMENT_CHARACTERS = 300
_QUOTED_LINES, _QUOTED_WORDS = 10, 8
# They keep their spelling, or the copies would not parse.
_KEYWORDS = """
    assert continue default define defined delete double except export extends extern finally
    function global ifndef import include inline instanceof lambda nonlocal pragma register return
    signed sizeof static struct switch typedef typeof unsigned volatile
"""


@dataclass(frozen=True)
class Original:
    """What is copied of one public project."""

    files: pl.DataFrame  # id, body, and the `starts` of its functions
    issues: pl.Series


def load_original(name: str, clones: Path) -> Original:
    found = iter_files(clones, ORIGINS[name].code, r"(?!.*(?:vendor|\.min\.)).*\.(?:py|c|h|js)")
    rows = [(path, [path], content.decode(errors="replace")) for path, content in found]
    table = pl.DataFrame(rows, ["id", "paths", "body"], orient="row")
    files = Artifacts.from_columns(table.with_columns(kind=pl.lit("document")))
    functions = FunctionIndex(files).in_files(files["id"]).filter(pl.col("kind") != "class")
    starts = functions.group_by(id="file").agg(starts="start")
    starts = starts.filter(pl.col("starts").list.len().is_between(*_FUNCTIONS_PER_FILE))
    text = pl.concat_str("title", "body", separator=". ").str.head(_REQUIREMENT_CHARACTERS)
    issues = load_history(name, clones).issues.table.select(text).to_series()
    return Original(table.drop("paths").join(starts, "id").sort("id"), issues)


def write_project(originals: Sequence[Original], count: int, folder: Path) -> None:
    """Write `count` requirements to `requirements.csv`, and their code to `src`."""
    rng, requirements, written = np.random.default_rng(0), list[str](), 0
    keywords = pl.Series(_KEYWORDS.split())
    for number, original in enumerate(cycle(originals)):
        if not (files := original.files.head(count * FILES_PER_REQUIREMENT - written)).height:
            break
        respelling, written = Respelling.from_random(rng), written + files.height
        spoilt = pl.select(respelling.apply(pl.lit(keywords))).to_series()
        restored = dict(zip(spoilt, keywords, strict=True))
        files = files.with_columns(
            respelling.apply(pl.col("id", "body")).str.replace_many(restored)
        )
        issues = original.issues.sample(
            written // FILES_PER_REQUIREMENT - len(requirements), seed=number
        )
        texts = [text.split("\n") for text in files["body"]]
        for issue in pl.select(respelling.apply(pl.lit(issues))).to_series():
            file = int(rng.integers(files.height))
            line = rng.choice(files["starts"][file]) - 1
            words = re.findall("[A-Za-z]+", " ".join(texts[file][line : line + _QUOTED_LINES]))
            requirements.append(" ".join([*rng.permutation(words)[:_QUOTED_WORDS], issue]))
            if rng.random() < TAGGED_SHARE:
                comment = "#" if files["id"][file].endswith(".py") else "//"
                texts[file][line] = f"{comment} REQ-{len(requirements)}\n{texts[file][line]}"
        for name, lines in zip(files["id"], texts, strict=True):
            # Flat, since some folders' names would have them skipped.
            path = folder / "src" / f"part{number}" / name.replace("/", "_")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("\n".join(lines), encoding="utf-8")
    ids = [f"REQ-{number}" for number in range(1, count + 1)]
    write_table([pl.DataFrame({"id": ids, "text": requirements})], folder / "requirements.csv")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="keeps the projects, 300 MB")
    parser.add_argument("--requirements", type=int, default=2000, help="of the larger one")
    parser.add_argument("--only", nargs="+", choices=["function", "file"])
    arguments = parser.parse_args()
    sizes = (arguments.requirements // 10, arguments.requirements)
    projects = [arguments.folder.resolve() / f"requirements-{size}" for size in sizes]
    if not all((project / "requirements.csv").exists() for project in projects):
        originals = [load_original(name, arguments.clones) for name in PROJECTS]
        for size, project in zip(sizes, projects, strict=True):
            write_project(originals, size, project)
    print(
        "| CPU seconds | {:,} requirements | {:,} | ratio | cores busy | peak GB |".format(*sizes)
    )
    print("|---|---|---|---|---|---|")
    for unit in arguments.only or ("function", "file"):
        command = f"link --sources requirements.csv --targets src --unit {unit} --out links.csv"
        runs = [time_cold_and_warm(project, *command.split()) for project in projects]
        for state, small, large in zip(("cold", "warm"), *runs, strict=True):
            before, after = (run["seconds"] * run["cores busy"] for run in (small, large))
            times = f"{before:.1f} | {after:.1f} | {after / before:.1f}"
            cost = f"{large['cores busy']:.1f} | {large['peak GB']:.2f}"
            print(f"| `--unit {unit}`, {state} | {times} | {cost} |", flush=True)


if __name__ == "__main__":
    main()
