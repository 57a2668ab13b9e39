"""The state of a long training run, kept after each lesson so that a killed run can go on."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from tracemend.core.errors import InputError, printable
from tracemend.core.files import remove_drafts
from tracemend.core.notices import notice
from tracemend.learn.loop import Course, Learnt
from tracemend.models.files import saved_model
from tracemend.models.protocol import Tunable


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    run: str  # a digest of all that the result depends on

    @classmethod
    def of(cls, path: Path, model: Tunable, course: Course, learner: str, seed: int) -> Self:
        digest = hashlib.sha256(f"{model.identity()} {course.settings} {learner} {seed}".encode())
        for pairs in (course.links, course.spared, course.rejected, course.pool):
            digest.update(np.r_[len(pairs), pairs.sources, pairs.targets].tobytes())
        return cls(path, digest.hexdigest())

    def keep(self, learnt: Learnt[Tunable], rng: np.random.Generator) -> None:
        state = {
            "run": self.run,
            "lessons": learnt.lessons,
            "pseudo_links": learnt.pseudo_links,
            "random": rng.bit_generator.state,
        }
        learnt.model.save(self.path, checkpoint=state)

    def resume(self, model: Tunable, rng: np.random.Generator) -> Learnt[Tunable] | None:
        """The state that was last kept for this run, with `rng` put back as it was then."""
        if not self.path.exists():
            return None
        state, name = _state(self.path), printable(str(self.path))
        if state["run"] != self.run:
            notice(f"Starting afresh, as {name} is from other inputs or options.")
            return None
        notice(f"Resuming from {name}.")
        rng.bit_generator.state = state["random"]
        return Learnt(model.restored(self.path), tuple(state["pseudo_links"]), state["lessons"])


@contextmanager
def checkpoint_beside(out: Path) -> Iterator[Path]:
    """Where to keep the state on the way to `out`. It is removed once the block has succeeded."""
    path = out.with_name(f"{out.name}.checkpoint")
    if path.exists():
        _state(path)  # any other file of that name would be lost
    yield path
    path.unlink(missing_ok=True)
    remove_drafts(path)


def _state(path: Path) -> dict[str, Any]:
    try:
        with saved_model(path) as (about, _):
            return dict(about["checkpoint"])
    except InputError:
        raise InputError(f"{path}: not a checkpoint, or damaged; move or delete it") from None
