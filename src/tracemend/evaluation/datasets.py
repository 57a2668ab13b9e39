"""Read published data sets, in T-BERT's layout or in BTLink's."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts
from tracemend.core.errors import InputError, quoted
from tracemend.readers.dates import read_dates
from tracemend.readers.id_lookup import read_links
from tracemend.readers.input import Input, input_from_table
from tracemend.readers.project import LoadedInputs
from tracemend.readers.records import read_ids
from tracemend.readers.table_parsing import Layout
from tracemend.readers.tables import Table, read_table

_BTLINK_PARTS = ("TRAIN", "DEV", "TEST")
_BTLINK_FILE = re.compile(rf"(.+)_(?:{'|'.join(_BTLINK_PARTS)})\.csv")

_BTLINK_HEADERS = {
    "label": ["label"],
    "source": ["Issue_KEY"],
    "target": ["Commit_SHA"],
    "issue": ["Issue_Text"],
    "message": ["Commit_Text"],
    "code": ["Commit_Code"],
}
_BTLINK_PAIRS = Layout(_BTLINK_HEADERS, required=list(_BTLINK_HEADERS))
_LABELS = {"0": False, "1": True, "0.0": False, "1.0": True}
_USUAL_TITLE = 80  # characters; only a space separates it from the description
# The first name that was changed follows a file's name without a space.
_CHANGED_FILE = r"\b(?:ADD|COPY|DELETE|MODIFY|RENAME|UNKNOWN) (\S*\.[a-z]+)"

_TBERT_FILE = re.compile(r"(clean_|)(?:issue|commit|link)\.csv")

_TBERT_ISSUES = Layout(
    {
        "id": ["issue_id"],
        "comments": ["issue_comments"],  # they start with the title
        "description": ["issue_desc"],
        "created": ["created_at"],
        "closed": ["closed_at"],
    },
    required=["id", "comments", "description"],
)
_TBERT_COMMITS = Layout(
    {
        "id": ["commit_id"],
        "title": ["summary"],
        "diff": ["diff"],
        "paths": ["files"],
        "committed": ["commit_time"],
    },
    required=["id", "title", "diff"],
)
_LONGEST_TITLE = 256  # GitHub's limit


@dataclass(frozen=True)
class Dataset:
    """A published data set: its issues, commits and links, and its authors' split if any."""

    loaded: LoadedInputs
    # Where the authors chose the pairs: `source`, `target`, `is_link`, and TRAIN, DEV or TEST
    # as the `part`.
    labelled_pairs: pl.DataFrame | None = None

    @classmethod
    def from_inputs(cls, inputs: list[Input], labelled_pairs: pl.DataFrame | None = None) -> Self:
        issues, commits, links = inputs
        sources, targets = (
            Artifacts.from_columns(input.rows.sort("id"), str(input.path.resolve()))
            for input in (issues, commits)
        )
        known = links.rows.select(
            "source", "target", relation=None, origin=pl.lit(links.path.name), inherited=False
        )
        loaded = LoadedInputs(
            sources=sources,
            targets=targets,
            links=known.cast(DECLARED_SCHEMA),
            in_range=None,
            inputs=inputs,
        )
        return cls(loaded, labelled_pairs)


def read_dataset(path: Path) -> Dataset:
    """Read the set in a folder, or the set that a file belongs to."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    folder = path if path.is_dir() else path.parent
    names = [file.name for file in sorted(folder.iterdir())] if path.is_dir() else [path.name]
    if projects := sorted({found[1] for found in map(_BTLINK_FILE.fullmatch, names) if found}):
        if len(projects) > 1:
            raise InputError(
                f"{path}: it holds {len(projects)} sets; name a file of one, "
                f"such as {projects[0]}_TRAIN.csv"
            )
        return _read_btlink(folder, projects[0])
    if prefixes := [found[1] for found in map(_TBERT_FILE.fullmatch, names) if found]:
        return _read_tbert(folder, max(prefixes))  # the cleaned files, if both are there
    raise InputError(
        f"{path}: in neither T-BERT's layout (clean_issue.csv, clean_commit.csv, clean_link.csv) "
        "nor BTLink's (NAME_TRAIN.csv, NAME_DEV.csv, NAME_TEST.csv); give other files as "
        "--issues, --commits and --links"
    )


def _read_btlink(folder: Path, project: str) -> Dataset:
    """Read BTLink's layout (Lan et al., 2023): three files of labelled pairs, without times."""
    paths = {part: folder / f"{project}_{part}.csv" for part in _BTLINK_PARTS}
    pairs = pl.concat(
        _read_btlink_pairs(path).with_columns(part=pl.lit(part)) for part, path in paths.items()
    )
    issues = pairs.unique("source", keep="first").select(
        _split_title(pl.col("issue"), _USUAL_TITLE), id="source", kind=pl.lit("issue")
    )
    lines = pl.col("message").str.splitn("\n", 2).struct
    files = pl.col("code").str.extract_all(_CHANGED_FILE)
    commits = pairs.unique("target", keep="first").select(
        title=lines[0].str.strip_chars(),
        body=lines[1].str.strip_chars(),
        id="target",
        kind=pl.lit("commit"),
        paths=files.list.eval(pl.element().str.extract(_CHANGED_FILE)),
        diff=pl.col("code").str.replace_all(_CHANGED_FILE, "\n$1 ").str.strip_chars(),
    )
    # All three files feed each table. Naming each once keeps `--out` from replacing any.
    tables = {"issues": issues, "commits": commits, "links": pairs.filter("is_link")}
    inputs = [
        Input(option=option, name=None, path=path, format="BTLink", rows=rows)
        for (option, rows), path in zip(tables.items(), paths.values(), strict=True)
    ]
    return Dataset.from_inputs(inputs, pairs.select("source", "target", "is_link", "part"))


def _read_btlink_pairs(path: Path) -> pl.DataFrame:
    table = read_table(path, _BTLINK_PAIRS)
    labels = [label or "" for label in table.text("label")]
    for row, label in enumerate(labels):
        if label not in _LABELS:
            raise table.error(row, f"the label is {quoted(label)}; write 1 for a link, or 0")
    columns = {column: table.text(column) for column in ("issue", "message", "code")}
    ids = {end: read_ids(table, end) for end in ("source", "target")}
    rows = pl.DataFrame(columns | ids, dict.fromkeys(columns | ids, pl.String))
    return rows.with_columns(
        is_link=pl.Series([_LABELS[label] for label in labels], dtype=pl.Boolean)
    )


def _read_tbert(folder: Path, prefix: str) -> Dataset:
    """Read T-BERT's layout (Lin et al., 2021): one file each of issues, commits and links."""
    issues = read_tbert_issues(folder / f"{prefix}issue.csv")
    commits = _read_tbert_commits(folder / f"{prefix}commit.csv")
    sources, targets = Artifacts.from_columns(issues.rows), Artifacts.from_columns(commits.rows)
    links = read_links(folder / f"{prefix}link.csv", sources, targets)
    return Dataset.from_inputs([issues, commits, input_from_table("links", None, *links)])


def read_tbert_issues(path: Path) -> Input:
    table = read_table(path, _TBERT_ISSUES)
    times = pl.col("created", "closed")
    rows = _read_tbert_rows(table, ["comments", "description"], ["created", "closed"])
    rows = rows.with_columns(_split_title(pl.col("comments"), _LONGEST_TITLE)).select(
        "id",
        "title",
        kind=pl.lit("issue"),
        body=pl.concat_str(
            "description", "body", separator="\n", ignore_nulls=True
        ).str.strip_chars(),
        # Some sets have the two times swapped.
        created=pl.min_horizontal(times),
        closed=pl.when(pl.all_horizontal(times.is_not_null())).then(pl.max_horizontal(times)),
    )
    return input_from_table("issues", None, rows, table)


def _read_tbert_commits(path: Path) -> Input:
    table = read_table(path, _TBERT_COMMITS)
    rows = _read_tbert_rows(table, ["title", "diff"], ["committed"]).with_columns(
        kind=pl.lit("commit"), created="committed", paths=table.list_series("paths")
    )
    return input_from_table("commits", None, rows, table)


def _read_tbert_rows(table: Table, texts: list[str], times: list[str]) -> pl.DataFrame:
    ids = pl.Series("id", read_ids(table, "id"), pl.String)
    if not len(ids):
        raise InputError(f"{table.path}: nothing below the header; get the file again")
    if len(repeated := (~ids.is_first_distinct()).arg_true()):
        raise table.error(repeated[0], f"the id {quoted(ids[repeated[0]])} is repeated; keep one")
    return pl.DataFrame(
        [
            ids,
            *(_rejoin_references(table.series(name)) for name in texts),
            *read_dates(table, times, None).values(),
        ]
    )


def _split_title(text: pl.Expr, longest: int) -> pl.Expr:
    """Split off a title, which ends with its line or with its last word that fits."""
    form = rf"\A(?:(?<title>.{{0,{longest}}})(?:\s+|\z))?(?<body>(?s:.*))"
    return text.fill_null("").str.extract_groups(form).struct.unnest()


def _rejoin_references(texts: pl.Series) -> pl.Series:
    """Rejoin references that the authors' tokeniser split, such as `# 12`, so they get masked."""
    return texts.str.replace_all(r"# (\d)", "#$1").str.replace_all(r"(https?) : //", "$1://")
