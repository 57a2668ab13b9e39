"""One project of a batch, in plain values that can be sent to another process."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, Self, cast

from tracemend.core.options import Inputs, Learning, Representation, Settings

Kind = Literal["path", "url", "tracker"]

MODEL_FILES = ("model", "vectors", "encoder", "code_encoder")  # each may also be a name


@dataclass(frozen=True)
class Source:
    """A file, a folder, a repository or a live tracker that a project reads."""

    option: str
    name: str | None
    kind: Kind
    place: str  # as it may be shown: a URL has lost its credentials
    location: str  # an absolute path, a whole URL, or the path of a tracker's snapshot
    revision: str | None = None  # the one asked of a URL


@dataclass(frozen=True)
class Project:
    name: str
    sources: tuple[Source, ...]
    options: Mapping[str, Any]  # those of `link` that name no source, under their names in Python

    @classmethod
    def of(cls, plain: Mapping[str, Any]) -> Self:
        """The reverse of `asdict`."""
        return cls(plain["name"], tuple(Source(**s) for s in plain["sources"]), plain["options"])

    def inputs(self) -> Inputs:
        """The input options, once every source is a path."""
        inputs = {key: self.options[key] for key in self.options.keys() & Inputs.__annotations__}
        for source in self.sources:
            if source.option not in MODEL_FILES:
                place = f"{source.name}={source.location}" if source.name else source.location
                inputs.setdefault(source.option, []).append(place)
        return cast(Inputs, inputs)

    def path(self, option: str) -> Path | None:
        return next((Path(s.location) for s in self.sources if s.option == option), None)

    def absent(self) -> Source | None:
        """The first of its paths that this machine lacks."""
        paths = (source for source in self.sources if source.kind == "path")
        return next((source for source in paths if not os.path.lexists(source.location)), None)

    def model(self) -> str | Path:
        return self.path("model") or str(self.options.get("model", "evidence"))

    def settings(self) -> Settings:
        return Settings(**self._fields_of(Settings), learning=Learning(**self._fields_of(Learning)))

    def representation(self) -> Representation:
        return Representation(**self._fields_of(Representation))

    def _fields_of(self, kind: Any) -> dict[str, Any]:
        given = {**self.options, **{source.option: source.location for source in self.sources}}
        return {field.name: given[field.name] for field in fields(kind) if field.name in given}
