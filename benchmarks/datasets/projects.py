"""Lay out every requirement set as a task in a work folder. Tasks that are there are kept.

A tagged project becomes a repository with its history and without its tags. The tags are the
true links.
"""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.datasets.blinding import Tag, copy_without_tags
from benchmarks.datasets.clones import find_clone, make_parser
from benchmarks.datasets.documents import SETS, lay_out_documents
from benchmarks.datasets.tagged import TAGGED_SETS, TaggedSet
from benchmarks.datasets.tasks import Task, task_path
from tracemend.core.options import InputOptions
from tracemend.decisions.known_links import find_known_links
from tracemend.readers.project import LoadedInputs, read_inputs


def lay_out_project(tagged: TaggedSet, clones: Path, work: Path, *, by_function: bool) -> Task:
    """Make the task of one set. Its sources are the files that hold a linked requirement."""
    name, head = tagged.snapshot.split("@")
    repository = work / "repositories" / f"{name.split('/')[1]}-{tagged.syntax.name}"
    tags = copy_without_tags(find_clone(clones, name), head, tagged.syntax, repository)
    options: InputOptions = {
        "sources": [str(repository / path) for path in _expand(repository, tagged.sources)],
        "targets": str(repository),
        "include": [f"/{glob}" for glob in tagged.targets],
    }
    loaded = read_inputs(options)
    target_paths = set(_expand(repository, tagged.targets))
    tags = [tag for tag in tags if tag.path in target_paths]
    if by_function:
        options["unit"] = "function"
        ends = _find_functions(tags, loaded)
    elif tagged.to_requirements:
        ends = [_find_requirement(tag, tagged, repository) for tag in tags]
    else:
        ends = [tag.path for tag in tags]
    source_ids = set(loaded.sources["id"])
    target_ids = set((loaded.functions.units() if by_function else loaded.targets)["id"])
    links = {
        (tag.id, end)
        for tag, end in zip(tags, ends, strict=True)
        if tag.id in source_ids and end and end in target_ids
    }
    linked = pl.Series([source for source, _ in links]).implode()
    options["sources"] = [
        str(input.path)
        for input in loaded.inputs
        if input.option == "sources" and input.rows["id"].is_in(linked).any()
    ]
    return Task(_task_name(tagged, by_function), tagged.family, options, sorted(links))


def _task_name(tagged: TaggedSet, by_function: bool) -> str:
    return f"{tagged.name}-functions" if by_function else tagged.name


def _expand(repository: Path, globs: Iterable[str]) -> list[str]:
    files = {file for glob in globs for file in repository.glob(glob)}
    return sorted(file.relative_to(repository).as_posix() for file in files)


def _find_functions(tags: list[Tag], loaded: LoadedInputs) -> list[str | None]:
    """Return the function that each tag is in or above, or None."""
    owners = loaded.functions.locate([tag.path for tag in tags], [tag.line for tag in tags])
    return [None if owner == tag.path else owner for tag, owner in zip(tags, owners, strict=True)]


def _find_requirement(tag: Tag, tagged: TaggedSet, repository: Path) -> str | None:
    """Return the last requirement that starts above a tag."""
    assert tagged.syntax.definition is not None
    above = (repository / tag.path).read_text().split("\n")[: tag.line - 1]
    ids: list[str] = re.findall(tagged.syntax.definition, "\n".join(above))
    return ids[-1] if ids else None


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
    for tagged in TAGGED_SETS:
        for by_function in (False, True) if tagged.by_function else (False,):
            build = partial(lay_out_project, tagged, clones, work, by_function=by_function)
            builders[_task_name(tagged, by_function)] = build
    for name in arguments.names or builders:
        if not task_path(work, name).exists():
            task = builders[name]()
            print(f"{name}: {_check_and_describe(task)}", flush=True)
            task.save(work)


if __name__ == "__main__":
    main()
