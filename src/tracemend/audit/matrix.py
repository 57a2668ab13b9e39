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

from tracemend.audit.checks import Gate, Ranges, Report
from tracemend.audit.coverage import natural
from tracemend.core.artifacts import Artifacts
from tracemend.core.errors import quoted
from tracemend.core.options import SIDES
from tracemend.readers.config import config_error
from tracemend.readers.git.repository import ask, top_of
from tracemend.readers.input import Input
from tracemend.readers.project import distinct_inputs

# MERGED:
# The trace matrix.
#
# A row is one chain through the levels that have links of their own, such as a risk and one of its
# requirements. The last levels, such as code and tests, are lists within the row, so that files and
# tests do not multiply each other.

GAPS = "missing links"

_OF_ISSUES = ("type", "resolution", "versions")


def matrix(report: Report) -> pl.DataFrame:
    leaving: dict[str, list[Gate]] = {}
    for gate in report.gates:
        leaving.setdefault(gate.trace.name("source"), []).append(gate)
    wanted = report.policy.attributes
    _refuse_unknown(
        wanted or (), [gates[0].trace.artifacts("source") for gates in leaving.values()]
    )

    rows = _chains(leaving)
    columns, attributes, gaps = [], [], []
    for level, gates in leaving.items():
        about = _described(level, gates[0].trace.artifacts("source"), wanted)
        attributes += about.columns[2:]
        for gate in gates:
            if (target := gate.trace.name("target")) not in leaving:
                is_shared = sum(g.trace.name("target") == target for g in report.gates) > 1
                about = _with_ends(about, gate, f"{target} of {level}" if is_shared else target)
        about = _with_verdicts(about, level, gates)
        columns += [level, *(name for name in about.columns[1:] if name not in attributes)]
        gaps.append(f"{level} gaps")
        about = about.join(_gaps(level, report.gates).rename({"gaps": gaps[-1]}), "id", "left")
        rows = rows.join(about, left_on=level, right_on="id", how="left")
    return rows.sort([natural(level) for level in leaving], nulls_last=True).select(
        *(within_level(name) if name in leaving else name for name in columns),
        pl.concat_list(pl.col(gaps).fill_null([])).alias(GAPS),
        *attributes,  # last, as long ones would push the links off the screen
    )


def _chains(leaving: dict[str, list[Gate]]) -> pl.DataFrame:
    """Every artifact starts a chain unless one leads to it, and ends one unless it leads on."""
    arriving: dict[str, list[pl.DataFrame]] = {level: [] for level in leaving}
    complete = []
    for level, gates in leaving.items():
        starts = pl.concat(gate.trace.states("source")["id"] for gate in gates).unique()
        for chains in arriving[level]:
            starts = starts.filter(~starts.is_in(chains[level].implode()))
        here = ending = pl.concat([*arriving[level], starts.to_frame(level)], how="diagonal")
        for gate in gates:
            if (target := gate.trace.name("target")) in leaving:
                links = gate.trace.links.filter("covers").select(
                    pl.col("source").alias(level), pl.col("target").alias(target)
                )
                arriving[target].append(here.join(links, level))
                ending = ending.join(links, level, "anti")
        complete.append(ending)
    return pl.concat(complete, how="diagonal")


def _described(level: str, artifacts: Artifacts, wanted: Sequence[str] | None) -> pl.DataFrame:
    about = artifacts.table.select("id", pl.col("title").alias(f"{level} title"))
    for name, values in _attributes(artifacts):
        if wanted is None or _key(name) in map(_key, wanted):
            about = about.join(values.rename({"value": f"{level}: {name}"}), "id", "left")
    return about


def _attributes(artifacts: Artifacts) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each attribute's name, as it is first spelt, and its `value` by `id`."""
    table = artifacts.table.with_columns(pl.col("versions").list.join(", "))
    pairs = pl.concat(
        [
            *(table.select("id", name=pl.lit(name), value=name) for name in _OF_ISSUES),
            table.select("id", "attributes")
            .explode("attributes", empty_as_null=False)
            .unnest("attributes"),
        ]
    ).filter(pl.col("value") != "")
    keys = {name: _key(name) for name in pairs["name"].unique()}
    by_key = pairs.with_columns(key=pl.col("name").replace(keys))
    for own in by_key.partition_by("key", maintain_order=True):
        yield own["name"][0], own.group_by("id").agg(pl.col("value").str.join(", "))


def _refuse_unknown(wanted: Sequence[str], sides: Sequence[Artifacts]) -> None:
    known = dict.fromkeys(name for side in sides if wanted for name, _ in _attributes(side))
    for name in wanted:
        if _key(name) not in map(_key, known):
            remedy = f"use {', '.join(known)}" if known else "leave it out"
            raise config_error("[check]", f"nothing has the attribute {quoted(name)}; {remedy}")


def _key(name: str) -> str:
    return re.sub(r"[\s_]", "", name).lower()


def _with_ends(about: pl.DataFrame, gate: Gate, heading: str) -> pl.DataFrame:
    ends = gate.trace.all_links.filter("covers").join(gate.tests, ["source", "target"], "left")
    result = pl.format("({})", "result") if gate.results.height else pl.lit(None)
    is_reported = pl.col("target").is_in(gate.trace.states("target")["id"].implode())
    remark = pl.when(is_reported).then(result).otherwise(pl.lit("(outside the range)"))
    end = within_level("target", gate.trace.name("target"))
    lists = (
        ends.sort(~is_reported, natural("target"))
        .group_by(id="source")
        .agg(pl.concat_str(end, remark, separator=" ", ignore_nulls=True).alias(heading))
    )
    return about.join(lists, "id", "left")


def _with_verdicts(about: pl.DataFrame, level: str, gates: Sequence[Gate]) -> pl.DataFrame:
    verifying = [(gate, gate.verdicts) for gate in gates if gate.verdicts is not None]
    for gate, verdicts in verifying:
        by = f" by {gate.trace.name('target')}" * (len(verifying) > 1)
        heading = f"{level} verification{by}"
        about = about.join(verdicts.select("id", pl.col("result").alias(heading)), "id", "left")
    return about


def _gaps(level: str, gates: Sequence[Gate]) -> pl.DataFrame:
    """For each artifact of a level, the links that it lacks, with why or with the waiver."""
    found = []
    for gate in gates:
        for side, other in (SIDES, SIDES[::-1]):
            trace = gate.trace
            if trace.name(side) == level and (side == "source" or gate.requires(side)):
                why = pl.when(state="waived").then("waived: " + pl.col("note")).otherwise("note")
                lack = pl.lit(f"no {trace.name(other)}")
                text = pl.concat_str(lack, "(" + why + ")", separator=" ", ignore_nulls=True)
                is_linked = pl.col("id").is_in(trace.all_links.filter("covers")[side].implode())
                found.append(trace.states(side).filter(~is_linked).select("id", gaps=text))
    return pl.concat(found).group_by("id").agg("gaps")


def within_level(column: str, level: str | None = None) -> pl.Expr:
    """Under a heading that names the level, its ids need not."""
    return pl.col(column).str.strip_prefix(f"{level or column}:")


# MERGED:
# What exactly a report was made from, so that it can be told from a later one.

_Pin = tuple[str, str, str | None, str | None]


def pins(report: Report) -> pl.DataFrame:
    """`input`, `path`, `revision` and `sha256`."""
    readings = [gate.trace.reading for gate in report.gates]
    rows = [_of_input(part, report.ranges) for part in distinct_inputs(readings)]
    others = [("config", report.config), ("decisions", readings[0].decisions)]
    for role, path in [*others, *(("test results", path) for path in report.result_files)]:
        if path and path.is_file():
            rows.append(_of_files(role, path, [path]))
    columns = dict.fromkeys(("input", "path", "revision", "sha256"), pl.String)
    return pl.DataFrame(rows, columns, orient="row")


def blob_id(data: bytes, like: str) -> str:
    """What git calls this content, in a repository whose hashes are as long as `like`."""
    blob = b"blob %d\0%b" % (len(data), data)
    return hashlib.new("sha1" if len(like) == 40 else "sha256", blob).hexdigest()


def _of_input(part: Input, ranges: Ranges) -> _Pin:
    role = part.name or part.option
    if part.is_repository:
        own = [revisions for name, revisions in ranges if name in (None, part.name)]
        return role, str(part.path), "\n".join(_resolved(part.path, own)), None
    if not part.path.is_dir():
        return _of_files(role, part.path, [part.path])
    if part.option in ("sources", "targets") and "paths" in part.rows.columns:
        files = [part.path / name for name in part.rows["paths"].list.first().drop_nulls().unique()]
    else:
        files = list(part.path.rglob("*"))
    return _of_files(role, part.path, files)


def _resolved(repository: Path, ranges: Sequence[str]) -> Iterator[str]:
    for revisions in (*ranges, "HEAD"):
        hashes = (
            ask(repository, "rev-parse", "--revs-only", revisions, "--").stdout.decode().split()
        )
        yield f"{revisions} = {' '.join(hashes)}"


def _of_files(role: str, place: Path, files: Sequence[Path]) -> _Pin:
    """A folder's hash is that of the list which `sha256sum` prints for its files, by name."""
    folder = place if place.is_dir() else place.parent
    names = sorted(file.relative_to(folder).as_posix() for file in files if file.is_file())
    head, committed = _committed(place)
    digests, is_changed = [], not all(os.path.lexists(folder / name) for name in committed)
    for name in names:
        data = (folder / name).read_bytes()
        digests.append(hashlib.sha256(data).hexdigest())
        # `git status` would tell too, but it runs the filter programs that a repository names.
        forms = (data, data.replace(b"\r\n", b"\n"))
        is_changed |= all(blob_id(form, head) != committed.get(name) for form in forms)
    if place.is_dir():
        listing = "".join(f"{d}  {name}\n" for d, name in zip(digests, names, strict=True))
        digests = [hashlib.sha256(os.fsencode(listing)).hexdigest()]
    revision = head + " with uncommitted changes" * is_changed if committed else None
    return role, str(place), revision, next(iter(digests), None)


def _committed(place: Path) -> tuple[str, dict[str, str]]:
    """The commit that is checked out around a file or a folder, and its blobs there by path."""
    folder, name = (place, ".") if place.is_dir() else (place.parent, place.name)
    if not top_of(folder):
        return "", {}
    head = ask(folder, "rev-parse", "--verify", "--quiet", "HEAD").stdout.decode().strip()
    listed = ask(folder, "--literal-pathspecs", "ls-tree", "-rz", "HEAD", "--", name).stdout
    entries = (entry.partition("\t") for entry in os.fsdecode(listed).split("\0") if entry)
    return head, {path: about.split()[-1] for about, _, path in entries}
