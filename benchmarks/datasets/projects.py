"""Lay out every requirement set as a task in a work folder. Tasks that are there are kept.

A tagged project becomes a repository with its history and without its tags. The tags are the
true links.
"""

import random
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.datasets.blinding import Tag, copy_without_tags
from benchmarks.datasets.clones import find_clone, make_parser
from benchmarks.datasets.documents import SETS, lay_out_documents
from benchmarks.datasets.tagged import TAGGED_SETS, TaggedSet
from benchmarks.datasets.tarot import TAROT_SETS, lay_out_tarot
from benchmarks.datasets.tasks import Task, task_path
from tracemend.core.errors import InputError
from tracemend.core.options import InputOptions
from tracemend.decisions.known_links import find_known_links
from tracemend.readers.documents.reader import read_documents
from tracemend.readers.input import Input
from tracemend.readers.project import LoadedInputs, read_inputs

MIN_LINKS = 15  # a set with fewer says little, and is left out

# An id as StrictDoc and OpenFastTrace define it.
_DEFINITION = re.compile(r"(?m)(?<=^UID: )\S+|(?<=^`)\w+~[^`]+")
_QUOTED_LINE = re.compile(r"(?m)^[ /*]*#(.*)")
_NOT_MET = re.compile(r"= ?type=(?:exception|todo)", re.IGNORECASE)


def lay_out_project(tagged: TaggedSet, clones: Path, work: Path, *, by_function: bool) -> Task:
    """Make the task of one set. Its sources are the files that hold a linked requirement."""
    name, head = tagged.snapshot.split("@")
    repository = work / "repositories" / f"{name.split('/')[1]}-{tagged.syntax.name}"
    tags = copy_without_tags(find_clone(clones, name), head, tagged.syntax, repository)
    target_paths = set(_expand(repository, tagged.targets))
    tags = [tag for tag in tags if tag.path in target_paths]
    if tagged.sources:
        files = (repository / path for path in _expand(repository, tagged.sources))
        sources = list(filter(_has_requirements, files))
        cited = [re.findall(tagged.syntax.id, tag.text) for tag in tags]
    else:
        sources = [work / "documents" / f"{tagged.name}.csv"]
        cited = _write_quotes(tags, sources[0])
    options: InputOptions = {
        "sources": list(map(str, sources)),
        "targets": str(repository),
        "include": [f"/{glob}" for glob in tagged.targets],
    }
    if by_function:
        options["unit"] = "function"
    loaded = read_inputs(options)
    links = {
        (source, end)
        for ids, end in zip(cited, _find_ends(tags, tagged, repository, loaded), strict=True)
        for source in ids
        if end
    }
    chosen = _choose_source_files(loaded, {source for source, _ in links}, tagged.max_sources)
    options["sources"] = sorted(str(file.path) for file in chosen)
    kept = {id for file in chosen for id in file.rows["id"]}
    links = {link for link in links if link[0] in kept}
    return Task(_task_name(tagged, by_function), tagged.family, options, sorted(links))


def _task_name(tagged: TaggedSet, by_function: bool) -> str:
    return f"{tagged.name}-functions" if by_function else tagged.name


def _expand(repository: Path, globs: Iterable[str]) -> list[str]:
    files = {file for glob in globs for file in repository.glob(glob)}
    return sorted(file.relative_to(repository).as_posix() for file in files)


def _write_quotes(tags: list[Tag], out: Path) -> list[list[str]]:
    """Write each passage that tags quote as a requirement, and return the ids for each tag.

    The ids follow the alphabetical order of the passages, and so say nothing about their files.
    """
    quotes = [" ".join(" ".join(_QUOTED_LINE.findall(tag.text)).split()) for tag in tags]
    ids = {quote: f"QUOTE-{number}" for number, quote in enumerate(sorted(set(quotes) - {""}), 1)}
    out.parent.mkdir(exist_ok=True)
    pl.DataFrame({"id": list(ids.values()), "text": list(ids)}).write_csv(out)
    return [
        [ids[quote]] if quote and not _NOT_MET.search(tag.text) else []
        for tag, quote in zip(tags, quotes, strict=True)
    ]


def _find_ends(
    tags: list[Tag], tagged: TaggedSet, repository: Path, loaded: LoadedInputs
) -> list[str | None]:
    """Return the target that each tag belongs to, or None if it belongs to none."""
    paths = [tag.path for tag in tags]
    if loaded.unit == "function":
        ends = loaded.functions.locate(paths, [tag.line for tag in tags]).to_list()
        targets = set(loaded.functions.units()["id"]) - set(paths)
    else:
        ends = paths
        if tagged.to_requirements:
            ends = [_find_requirement(tag, repository) for tag in tags]
        targets = set(loaded.targets["id"])
    return [end if end in targets else None for end in ends]


def _find_requirement(tag: Tag, repository: Path) -> str:
    """Return the last id that is defined above a tag. Without one, the file's name is the id."""
    above = (repository / tag.path).read_text().split("\n")[: tag.line - 1]
    ids: list[str] = _DEFINITION.findall("\n".join(above))
    return ids[-1] if ids else Path(tag.path).stem


def _has_requirements(file: Path) -> bool:
    try:
        return len(read_documents(file).rows) > 0
    except InputError:
        return False


def _choose_source_files(loaded: LoadedInputs, linked: set[str], limit: int | None) -> list[Input]:
    """Return the files with a linked source, or a seeded sample of them that is within `limit`."""
    sources = (input for input in loaded.inputs if input.option == "sources")
    files = [input for input in sources if not linked.isdisjoint(input.rows["id"])]
    if limit is None:
        return files
    random.Random(0).shuffle(files)
    chosen = []
    for file in files:
        if len(file.rows) <= limit:
            chosen.append(file)
            limit -= len(file.rows)
    return chosen


def _check_and_describe(task: Task) -> str:
    """Refuse a task that gives a link away or has one without an end. Return its sizes."""
    loaded = read_inputs(task.options)
    if declared := len(find_known_links(loaded).links):
        raise SystemExit(f"{task.name}: {declared} links are still declared")
    targets = loaded.functions.units() if loaded.unit == "function" else loaded.targets
    links = task.link_pairs(loaded.sources, targets)
    return f"{len(loaded.sources)} sources, {len(targets)} targets, {len(links)} links"


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="the folder for the tasks")
    parser.add_argument("names", nargs="*", help="the sets to lay out; all by default")
    arguments = parser.parse_args()
    clones, work = arguments.clones.resolve(), arguments.work.resolve()
    builders: dict[str, Callable[[], Task]] = {
        name: partial(lay_out_documents, name, clones, work) for name in SETS
    }
    builders |= {name: partial(lay_out_tarot, name, clones, work) for name in TAROT_SETS}
    for tagged in TAGGED_SETS:
        for by_function in (False, True) if tagged.by_function else (False,):
            build = partial(lay_out_project, tagged, clones, work, by_function=by_function)
            builders[_task_name(tagged, by_function)] = build
    for name in arguments.names or builders:
        if not task_path(work, name).exists():
            task = builders[name]()
            if len(task.links) < MIN_LINKS:
                print(f"{name}: left out, with {len(task.links)} links", flush=True)
                continue
            print(f"{name}: {_check_and_describe(task)}", flush=True)
            task.save(work)


if __name__ == "__main__":
    main()
