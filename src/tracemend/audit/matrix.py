"""The trace matrix.

A row is one chain through the levels that have links of their own, such as a risk and one of its
requirements. The last levels, such as code and tests, are lists within the row, so that files and
tests do not multiply each other.
"""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from tracemend.audit.checks import AuditReport, NamedRanges, RelationChecks
from tracemend.audit.coverage import natural_sort_key
from tracemend.core.artifacts import Artifacts
from tracemend.core.errors import quoted
from tracemend.core.options import SIDES
from tracemend.readers.config import config_error
from tracemend.readers.git.repository import find_work_tree, run_git
from tracemend.readers.input import Input
from tracemend.readers.project import distinct_inputs

# MERGED:
# The trace matrix.
#
# A row is one chain through the levels that have links of their own, such as a risk and one of its
# requirements. The last levels, such as code and tests, are lists within the row, so that files and
# tests do not multiply each other.

GAPS_COLUMN = "missing links"

_ISSUE_ATTRIBUTES = ("type", "resolution", "versions")


def build_matrix(report: AuditReport) -> pl.DataFrame:
    leaving: dict[str, list[RelationChecks]] = {}
    for gate in report.relations:
        leaving.setdefault(gate.coverage.side_name("source"), []).append(gate)
    wanted = report.policy.attributes
    _refuse_unknown_attributes(
        wanted or (), [gates[0].coverage.artifacts("source") for gates in leaving.values()]
    )

    rows = _build_chains(leaving)
    columns, attributes, gaps = [], [], []
    for level, gates in leaving.items():
        about = _describe_artifacts(level, gates[0].coverage.artifacts("source"), wanted)
        attributes += about.columns[2:]
        for gate in gates:
            if (target := gate.coverage.side_name("target")) not in leaving:
                is_shared = (
                    sum(g.coverage.side_name("target") == target for g in report.relations) > 1
                )
                about = _with_target_lists(
                    about, gate, f"{target} of {level}" if is_shared else target
                )
        about = _with_verification(about, level, gates)
        columns += [level, *(name for name in about.columns[1:] if name not in attributes)]
        gaps.append(f"{level} gaps")
        about = about.join(
            _find_gaps(level, report.relations).rename({"gaps": gaps[-1]}), "id", "left"
        )
        rows = rows.join(about, left_on=level, right_on="id", how="left")
    return rows.sort([natural_sort_key(level) for level in leaving], nulls_last=True).select(
        *(strip_level_prefix(name) if name in leaving else name for name in columns),
        pl.concat_list(pl.col(gaps).fill_null([])).alias(GAPS_COLUMN),
        *attributes,  # last, as long ones would push the links off the screen
    )


def _build_chains(leaving: dict[str, list[RelationChecks]]) -> pl.DataFrame:
    """Every artifact starts a chain unless one leads to it, and ends one unless it leads on."""
    arriving: dict[str, list[pl.DataFrame]] = {level: [] for level in leaving}
    complete = []
    for level, gates in leaving.items():
        starts = pl.concat(gate.coverage.states("source")["id"] for gate in gates).unique()
        for chains in arriving[level]:
            starts = starts.filter(~starts.is_in(chains[level].implode()))
        here = ending = pl.concat([*arriving[level], starts.to_frame(level)], how="diagonal")
        for gate in gates:
            if (target := gate.coverage.side_name("target")) in leaving:
                links = gate.coverage.links.filter("covers").select(
                    pl.col("source").alias(level), pl.col("target").alias(target)
                )
                arriving[target].append(here.join(links, level))
                ending = ending.join(links, level, "anti")
        complete.append(ending)
    return pl.concat(complete, how="diagonal")


def _describe_artifacts(
    level: str, artifacts: Artifacts, wanted: Sequence[str] | None
) -> pl.DataFrame:
    about = artifacts.table.select("id", pl.col("title").alias(f"{level} title"))
    for name, values in _iter_attributes(artifacts):
        if wanted is None or _attribute_key(name) in map(_attribute_key, wanted):
            about = about.join(values.rename({"value": f"{level}: {name}"}), "id", "left")
    return about


def _iter_attributes(artifacts: Artifacts) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each attribute's name, as it is first spelt, and its `value` by `id`."""
    table = artifacts.table.with_columns(pl.col("versions").list.join(", "))
    pairs = pl.concat(
        [
            *(table.select("id", name=pl.lit(name), value=name) for name in _ISSUE_ATTRIBUTES),
            table.select("id", "attributes")
            .explode("attributes", empty_as_null=False)
            .unnest("attributes"),
        ]
    ).filter(pl.col("value") != "")
    keys = {name: _attribute_key(name) for name in pairs["name"].unique()}
    by_key = pairs.with_columns(key=pl.col("name").replace(keys))
    for own in by_key.partition_by("key", maintain_order=True):
        yield own["name"][0], own.group_by("id").agg(pl.col("value").str.join(", "))


def _refuse_unknown_attributes(wanted: Sequence[str], sides: Sequence[Artifacts]) -> None:
    known = dict.fromkeys(name for side in sides if wanted for name, _ in _iter_attributes(side))
    for name in wanted:
        if _attribute_key(name) not in map(_attribute_key, known):
            remedy = f"use {', '.join(known)}" if known else "leave it out"
            raise config_error("[check]", f"nothing has the attribute {quoted(name)}; {remedy}")


def _attribute_key(name: str) -> str:
    return re.sub(r"[\s_]", "", name).lower()


def _with_target_lists(about: pl.DataFrame, gate: RelationChecks, heading: str) -> pl.DataFrame:
    ends = gate.coverage.all_links.filter("covers").join(
        gate.test_links, ["source", "target"], "left"
    )
    result = pl.format("({})", "result") if gate.test_results.height else pl.lit(None)
    is_reported = pl.col("target").is_in(gate.coverage.states("target")["id"].implode())
    remark = pl.when(is_reported).then(result).otherwise(pl.lit("(outside the range)"))
    end = strip_level_prefix("target", gate.coverage.side_name("target"))
    lists = (
        ends.sort(~is_reported, natural_sort_key("target"))
        .group_by(id="source")
        .agg(pl.concat_str(end, remark, separator=" ", ignore_nulls=True).alias(heading))
    )
    return about.join(lists, "id", "left")


def _with_verification(
    about: pl.DataFrame, level: str, gates: Sequence[RelationChecks]
) -> pl.DataFrame:
    verifying = [(gate, gate.verification) for gate in gates if gate.verification is not None]
    for gate, verdicts in verifying:
        by = f" by {gate.coverage.side_name('target')}" * (len(verifying) > 1)
        heading = f"{level} verification{by}"
        about = about.join(verdicts.select("id", pl.col("result").alias(heading)), "id", "left")
    return about


def _find_gaps(level: str, gates: Sequence[RelationChecks]) -> pl.DataFrame:
    """For each artifact of a level, the links that it lacks, with why or with the waiver."""
    found = []
    for gate in gates:
        for side, other in (SIDES, SIDES[::-1]):
            trace = gate.coverage
            if trace.side_name(side) == level and (side == "source" or gate.requires_links(side)):
                why = pl.when(state="waived").then("waived: " + pl.col("note")).otherwise("note")
                lack = pl.lit(f"no {trace.side_name(other)}")
                text = pl.concat_str(lack, "(" + why + ")", separator=" ", ignore_nulls=True)
                is_linked = pl.col("id").is_in(trace.all_links.filter("covers")[side].implode())
                found.append(trace.states(side).filter(~is_linked).select("id", gaps=text))
    return pl.concat(found).group_by("id").agg("gaps")


def strip_level_prefix(column: str, level: str | None = None) -> pl.Expr:
    """Under a heading that names the level, its ids need not."""
    return pl.col(column).str.strip_prefix(f"{level or column}:")


# MERGED:
# What exactly a report was made from, so that it can be told from a later one.

_ProvenanceRow = tuple[str, str, str | None, str | None]


def build_provenance(report: AuditReport) -> pl.DataFrame:
    """`input`, `path`, `revision` and `sha256`."""
    readings = [gate.coverage.loaded for gate in report.relations]
    rows = [_describe_input(part, report.ranges) for part in distinct_inputs(readings)]
    others = [("config", report.config_path), ("decisions", readings[0].decisions)]
    for role, path in [*others, *(("test results", path) for path in report.result_files)]:
        if path and path.is_file():
            rows.append(_describe_files(role, path, [path]))
    columns = dict.fromkeys(("input", "path", "revision", "sha256"), pl.String)
    return pl.DataFrame(rows, columns, orient="row")


def git_blob_id(data: bytes, like: str) -> str:
    """What git calls this content, in a repository whose hashes are as long as `like`."""
    blob = b"blob %d\0%b" % (len(data), data)
    return hashlib.new("sha1" if len(like) == 40 else "sha256", blob).hexdigest()


def _describe_input(part: Input, ranges: NamedRanges) -> _ProvenanceRow:
    role = part.name or part.option
    if part.is_repository:
        own = [revisions for name, revisions in ranges if name in (None, part.name)]
        return role, str(part.path), "\n".join(_resolve_ranges(part.path, own)), None
    if not part.path.is_dir():
        return _describe_files(role, part.path, [part.path])
    if part.option in ("sources", "targets") and "paths" in part.rows.columns:
        files = [part.path / name for name in part.rows["paths"].list.first().drop_nulls().unique()]
    else:
        files = list(part.path.rglob("*"))
    return _describe_files(role, part.path, files)


def _resolve_ranges(repository: Path, ranges: Sequence[str]) -> Iterator[str]:
    for revisions in (*ranges, "HEAD"):
        hashes = (
            run_git(repository, "rev-parse", "--revs-only", revisions, "--").stdout.decode().split()
        )
        yield f"{revisions} = {' '.join(hashes)}"


def _describe_files(role: str, place: Path, files: Sequence[Path]) -> _ProvenanceRow:
    """A folder's hash is that of the list which `sha256sum` prints for its files, by name."""
    folder = place if place.is_dir() else place.parent
    names = sorted(file.relative_to(folder).as_posix() for file in files if file.is_file())
    head, committed = _committed_blobs(place)
    digests, is_changed = [], not all(os.path.lexists(folder / name) for name in committed)
    for name in names:
        data = (folder / name).read_bytes()
        digests.append(hashlib.sha256(data).hexdigest())
        # `git status` would tell too, but it runs the filter programs that a repository names.
        forms = (data, data.replace(b"\r\n", b"\n"))
        is_changed |= all(git_blob_id(form, head) != committed.get(name) for form in forms)
    if place.is_dir():
        listing = "".join(f"{d}  {name}\n" for d, name in zip(digests, names, strict=True))
        digests = [hashlib.sha256(os.fsencode(listing)).hexdigest()]
    revision = head + " with uncommitted changes" * is_changed if committed else None
    return role, str(place), revision, next(iter(digests), None)


def _committed_blobs(place: Path) -> tuple[str, dict[str, str]]:
    """The commit that is checked out around a file or a folder, and its blobs there by path."""
    folder, name = (place, ".") if place.is_dir() else (place.parent, place.name)
    if not find_work_tree(folder):
        return "", {}
    head = run_git(folder, "rev-parse", "--verify", "--quiet", "HEAD").stdout.decode().strip()
    listed = run_git(folder, "--literal-pathspecs", "ls-tree", "-rz", "HEAD", "--", name).stdout
    entries = (entry.partition("\t") for entry in os.fsdecode(listed).split("\0") if entry)
    return head, {path: about.split()[-1] for about, _, path in entries}
