"""Store and load tasks: the inputs that tracemend gets, and the true links that it does not."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.options import InputOptions
from tracemend.core.pairs import Pairs


@dataclass(frozen=True)
class Task:
    """One set of sources and targets on disk, in which no link is declared."""

    name: str
    family: str  # sets of one family share authors or texts, and are left out of training together
    options: InputOptions  # for `read_inputs` or `tracemend.link`
    links: list[tuple[str, str]]  # the ids of a source and a target

    def link_pairs(self, sources: Artifacts, targets: Artifacts) -> Pairs:
        """Return the true links as rows of the two sides, which must hold all their ends."""
        source_ids, target_ids = map(pl.Series, zip(*self.links, strict=True))
        pairs = Pairs(sources.indices(source_ids), targets.indices(target_ids))
        if min(pairs.sources.min(), pairs.targets.min()) < 0:
            raise ValueError(f"{self.name}: a link has an end that was not read; lay it out again")
        return pairs.unique()

    def save(self, work: Path) -> None:
        """Write the task in one step, so that an interrupted run leaves no part of it."""
        draft = task_path(work, self.name).with_suffix(".draft")
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(task_path(work, self.name))


def task_path(work: Path, name: str) -> Path:
    return work / f"{name}.json"


def load_task(work: Path, name: str) -> Task:
    fields = json.loads(task_path(work, name).read_text())
    return Task(**fields | {"links": [tuple(link) for link in fields["links"]]})


def load_tasks(work: Path) -> list[Task]:
    """Load every task of a work folder, by name."""
    return [load_task(work, name) for name in sorted(path.stem for path in work.glob("*.json"))]
