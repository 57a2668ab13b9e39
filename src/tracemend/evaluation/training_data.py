"""Find out whether a model may have seen the data that it is evaluated on."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from tracemend.core.model_names import ALL_MODELS, EVIDENCE, THOROUGH
from tracemend.linking.task import LinkingTask
from tracemend.models.registry import pretrained_weights_path
from tracemend.models.storage import open_saved_model

_WORD = re.compile(r"[^\W_]+")
_NAMING_FOLDERS = 4  # the last parts of an input's path, of which one may name its project


class TrainingData(NamedTuple):
    """What a model had learnt from before the evaluation."""

    model: str
    sets: list[str]  # public ones, by name
    suspected: list[str]  # those of them whose name the inputs have
    is_adapted: bool  # to the links of some project

    @classmethod
    def from_model(cls, model: str, task: LinkingTask) -> Self:
        if model not in (EVIDENCE, THOROUGH) and model in ALL_MODELS:
            return cls(model, [], [], is_adapted=False)
        path = (
            pretrained_weights_path(task.project.kind, model)
            if model in ALL_MODELS
            else Path(model)
        )
        with open_saved_model(path) as (about, _):
            sets, is_adapted = about.get("trained_on", []), about.get("adapted", False)
        own = set(_split_words(_list_names(task)))
        # A set is named after its project first, as in `pump-tests`.
        suspected = [name for name in sets if own.intersection(_split_words([name])[:1])]
        return cls(model, sets, suspected, is_adapted)

    def list_warnings(self) -> Iterator[str]:
        if self.suspected:
            yield (
                f"The inputs' names suggest {', '.join(self.suspected)}, on which {self.model} was "
                "trained. If that is so, its figures are too good."
            )
        if self.is_adapted:
            yield (
                f"{self.model} has learnt from a project's links. If that is this project, it has "
                "seen the hidden links, and its figures are too good."
            )


def _list_names(task: LinkingTask) -> Iterator[str]:
    """Yield what may name the project: the inputs' paths, its repository and its issues' keys."""
    for input in task.loaded.inputs:
        yield from (input.name or "", *input.path.resolve().parts[-_NAMING_FOLDERS:])
    yield from task.loaded.targets["projects"].explode(empty_as_null=False).drop_nulls().unique()
    issues = task.loaded.sources.table.filter(kind="issue")
    yield from issues["id"].str.extract(r"(\w+)-\d+$").drop_nulls().unique()


def _split_words(names: Iterable[str]) -> list[str]:
    return _WORD.findall(" ".join(names).lower())
