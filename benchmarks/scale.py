"""Run `link`, `explain` and `check` on a synthetic project, and on one ten times as large.

Copies of the public projects become the components of one repository with a linear history. They
all run in the same years, so a larger project is also a busier one. Each copy has its own people,
and its own spelling of half its long words, so that the vocabulary grows as a real one would.
The warm run comes after one new issue and one new commit.
"""

import os
import string
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
import polars as pl

from benchmarks.datasets.clones import make_parser
from benchmarks.datasets.histories import MEASURED, History, load_history
from benchmarks.scoring import Metrics
from benchmarks.timing import profile_tracemend
from tracemend.core.artifacts import DAY
from tracemend.output.tables import write_table
from tracemend.references.masking import mask_references

COMMITS_PER_ISSUE = 10
CITED_SHARE = 0.5  # of the issues that have a commit; the links of the others are to be found

_COPIED = (*MEASURED, "flask", "pgcli")
_MAX_FILES = 20

OUTPUTS = {"link": "links.csv", "explain": "report.html", "check": "audit.json"}


@dataclass(frozen=True)
class Respelling:
    """Puts three letters into the long words that start with some letters."""

    tag: str
    initials: str

    @classmethod
    def from_random(cls, rng: np.random.Generator) -> Self:
        letters = list(string.ascii_lowercase)
        return cls("".join(rng.choice(letters, 3)), "".join(rng.permutation(letters)[:13]))

    def apply(self, text: pl.Expr) -> pl.Expr:
        start = rf"(?-u:\b|_)[{self.initials}]|[{self.initials.upper()}]"
        long_word = rf"({start})([a-z]{{2}})([a-z]{{3,}})"
        return text.str.replace_all(long_word, f"${{1}}${{2}}{self.tag}${{3}}")


def write_project(histories: Sequence[History], issue_count: int, folder: Path) -> None:
    """Write `issues.jsonl`, the repository `repo`, and the uncited links as `hidden.csv`."""
    rng = np.random.default_rng(0)
    parts: list[tuple[pl.DataFrame, pl.DataFrame]] = []
    wanted = issue_count * COMMITS_PER_ISSUE
    originals = cycle([_mask_history(history) for history in histories])
    while wanted:
        parts.append(_make_component(*next(originals), len(parts), wanted, rng))
        wanted -= parts[-1][1].height
    issues, commits = (pl.concat(tables) for tables in zip(*parts, strict=True))
    issues = issues.sample(issue_count, seed=0).sort("created", "name")
    issues = issues.with_columns(
        id=pl.format("BIG-{}", pl.int_range(1, issue_count + 1)),
        is_cited=pl.Series(rng.random(issue_count) < CITED_SHARE),
    )
    commits = commits.join(issues.select("id", "is_cited", issue="name"), "issue", "left")
    commits = commits.sort("committed", "name")
    hashes = _write_repository(commits, folder / "repo")
    hidden = commits.with_columns(target=hashes).filter(~pl.col("is_cited"))
    write_table([hidden.select("target", source="id")], folder / "hidden.csv")
    write_table([issues.drop("name", "is_cited")], folder / "issues.jsonl")


def _mask_history(history: History) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return masked issues and commits, named by row number. A commit names one of its issues."""
    issues, commits = (
        side.table.with_row_index("name")
        for side in mask_references(history.issues, history.commits)
    )
    issue = np.full(len(commits), -1)
    issue[history.links.targets] = history.links.sources
    return (
        issues.select(
            "name", "title", "body", "created", "closed", "author", "assignee", "resolution"
        ),
        commits.with_columns(issue=issue)
        .filter(pl.col("parents").list.len() == 1)
        .sort("committed")
        .select(
            "name",
            "issue",
            "title",
            "body",
            "created",
            "committed",
            "author",
            "committer",
            pl.col("paths").list.head(_MAX_FILES),
            pl.col("diff").fill_null(""),
        ),
    )


def _make_component(
    issues: pl.DataFrame, commits: pl.DataFrame, number: int, most: int, rng: np.random.Generator
) -> tuple[pl.DataFrame, pl.DataFrame]:
    respelling = Respelling.from_random(rng)
    tag, respelt = respelling.tag, respelling.apply
    shift = pl.duration(seconds=int(rng.integers(365 * DAY)), time_unit="ms")

    def renamed(people: pl.Expr) -> pl.Expr:
        return people.str.replace_all(r"(\w)(\w+)", f"${{1}}{tag}${{2}}")

    commits = commits.tail(most)
    shared = [pl.format(f"{number} {{}}", "name").alias("name"), respelt(pl.col("title", "body"))]
    issues = issues.with_columns(
        *shared, pl.col("created", "closed") + shift, renamed(pl.col("author", "assignee"))
    )
    return issues, commits.with_columns(
        *shared,
        pl.col("created", "committed") + shift,
        renamed(pl.col("author", "committer")).str.replace_all("[<>]", ""),
        respelt(pl.col("diff")),
        pl.col("paths").list.eval(f"part{number}/" + respelt(pl.element())),
        issue=pl.format(f"{number} {{}}", "issue"),
    )


def _write_repository(commits: pl.DataFrame, folder: Path) -> pl.Series:
    """Write the commits, and return their hashes in order."""
    git = ("git", "-C", str(folder))
    folder.mkdir(parents=True)
    subprocess.run([*git, "init", "--quiet", "--initial-branch=main"], check=True)
    fast_import = [*git, "-c", "pack.compression=1", "fast-import", "--quiet"]
    with subprocess.Popen(fast_import, stdin=subprocess.PIPE) as process:
        assert process.stdin is not None
        process.stdin.writelines(_import_stream(commits))
    hashes = subprocess.check_output([*git, "rev-list", "--reverse", "main"], text=True)
    return pl.Series(hashes.split())


def _import_stream(commits: pl.DataFrame) -> Iterator[bytes]:
    """Each commit rewrites its files with equal shares of the lines that its original added."""

    def data(text: str) -> bytes:
        content = text.encode()
        return b"data %d\n%b\n" % (len(content), content)

    key = pl.when("is_cited").then(pl.col("id"))
    rows = commits.select(
        "author",
        "committer",
        pl.col("created", "committed").dt.epoch("s"),
        "paths",
        "diff",
        message=pl.concat_str(key, "title", separator=" ", ignore_nulls=True)
        + "\n\n"
        + pl.col("body"),
    )
    for author, committer, created, committed, paths, diff, message in rows.iter_rows():
        yield b"commit refs/heads/main\n"
        yield f"author {author} <> {created} +0000\n".encode()
        yield f"committer {committer} <> {committed} +0000\n".encode() + data(message)
        added = [line[1:] + "\n" for line in diff.split("\n") if line.startswith("+")]
        share = -(-len(added) // max(len(paths), 1))
        for at, path in enumerate(paths):
            lines = added[at * share : (at + 1) * share]
            yield f"M 100644 inline {path}\n".encode() + data("".join(lines))


def ensure_project(issues: int, clones: Path, folder: Path) -> Path:
    project = folder / str(issues)
    if not (project / "issues.jsonl").exists():
        write_project([load_history(name, clones) for name in _COPIED], issues, project)
    return project


def time_cold_and_warm(
    project: Path, *arguments: str, change: AbstractContextManager[None] | None = None
) -> list[Metrics]:
    """Run a command with an empty cache, and then again, within `change`."""
    with TemporaryDirectory(dir=project) as cache:
        os.environ["TRACEMEND_CACHE"] = cache
        cold = profile_tracemend(project, *arguments)
        with change or nullcontext():
            return [cold, profile_tracemend(project, *arguments)]


@contextmanager
def add_issue_and_commit(project: Path) -> Iterator[None]:
    """Give the project a new issue and a commit that cites it, for the length of the block."""

    def git(*arguments: str) -> str:
        identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.test")
        command = ["git", "-C", str(project / "repo"), *identity, *arguments]
        return subprocess.check_output(command, text=True).strip()

    issues, head = project / "issues.jsonl", git("rev-parse", "HEAD")
    size = issues.stat().st_size
    try:
        with issues.open("ab") as file:
            file.write(b'{"id": "BIG-0", "title": "Undo the last change"}\n')
        undo = git("commit-tree", "HEAD~^{tree}", "-p", head, "-m", "BIG-0 Undo")
        git("update-ref", "HEAD", undo)
        yield
    finally:
        os.truncate(issues, size)
        git("update-ref", "HEAD", head)


def precision_at_one(project: Path) -> float:
    """Return P@1 among the issues whose commits do not cite them."""
    hidden = pl.read_csv(project / "hidden.csv", infer_schema=False)
    firsts = pl.read_csv(project / OUTPUTS["link"], infer_schema=False).filter(rank="1")
    return firsts.join(hidden, ["source", "target"]).height / hidden["source"].n_unique()


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="keeps the projects, 1 GB")
    parser.add_argument("--issues", type=int, default=50_000, help="of the larger one")
    parser.add_argument("--only", nargs="+", choices=list(OUTPUTS), default=list(OUTPUTS))
    arguments = parser.parse_args()
    sizes = (arguments.issues // 10, arguments.issues)
    projects = [
        ensure_project(size, arguments.clones, arguments.folder.resolve()) for size in sizes
    ]
    print("| | {:,} issues | {:,} issues | ratio | cores busy | peak GB |".format(*sizes))
    print("|---|---|---|---|---|---|")
    for verb in arguments.only:
        command = (verb, "--issues", "issues.jsonl", "--commits", "repo", "--out", OUTPUTS[verb])
        runs = [
            time_cold_and_warm(project, *command, change=add_issue_and_commit(project))
            for project in projects
        ]
        for state, small, large in zip(("cold", "warm"), *runs, strict=True):
            before, (after, cores, peak) = small["seconds"], large.values()
            times = f"{before:.1f} s | {after:.1f} s | {after / before:.1f}"
            print(f"| `{verb}`, {state} | {times} | {cores:.1f} | {peak:.2f} |", flush=True)
    if "link" in arguments.only:
        print("\nP@1 of `link`: {:.3f} and {:.3f}".format(*map(precision_at_one, projects)))


if __name__ == "__main__":
    main()
