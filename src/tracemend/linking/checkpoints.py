"""The state of a long training run, kept after each lesson so that a killed run can go on."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tracemend.core.errors import InputError, printable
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
        with suppress(InputError), saved_model(self.path) as (about, _):
            if (state := about["checkpoint"])["run"] == self.run:
                restored = model.restored(self.path)
                learnt = Learnt(restored, tuple(state["pseudo_links"]), state["lessons"])
                rng.bit_generator.state = state["random"]
                notice(f"Resuming from {printable(str(self.path))}.")
                return learnt
        notice(f"Starting afresh: {printable(str(self.path))} is damaged, or from another run.")
        return None
