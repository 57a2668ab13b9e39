"""`tracemend.train`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import polars as pl

from tracemend.api.inputs import read
from tracemend.core.errors import InputError, printable
from tracemend.core.files import check_writable
from tracemend.core.options import Inputs, Place, Places, Representation, Tokens, require
from tracemend.models.similarity.pretrained import Pretrained
from tracemend.models.similarity.techniques import TECHNIQUES, pretrain
from tracemend.read.inputs import Reading, read_inputs
from tracemend.read.parts import named_places
from tracemend.text.preprocessing import Pieces, texts_of
from tracemend.write.terminal import counted

_SIDES = ("issues", "commits", "sources", "targets")


@dataclass(frozen=True)
class Training:
    """What was learnt, and where it is."""

    model: str
    path: Path
    texts: int
    pieces: int  # 0 for conventional tokens
    vectors: int  # one for each term; 0 for a model that uses none

    def __str__(self) -> str:
        learnt = {"BPE piece": self.pieces, "term vector": self.vectors}
        what = " and ".join(counted(count, noun) for noun, count in learnt.items() if count)
        path = printable(str(self.path))
        return (
            f"Learnt {what} for {self.model} from {counted(self.texts, 'text')}.\n"
            f"Next: tracemend link --model {path}"
        )


def train(
    *,
    model: str,
    out: Place,
    corpus: Places | None = None,
    tokens: Tokens | None = None,
    seed: int = 0,
    **inputs: Unpack[Inputs],
) -> Training:
    """Fit a model to the texts of `corpus`, or of a project, and save it for `link(model=out)`.

    Raises `InputError` for input or settings that cannot be used.
    """
    require("model", model, model in TECHNIQUES, "one of " + ", ".join(TECHNIQUES))
    require("seed", seed, seed >= 0, "0 or more")
    if not (Representation(tokens).is_bpe or TECHNIQUES[model].train):
        raise InputError(f"{model} has only BPE pieces to learn; add --tokens bpe-8k or bpe-32k")
    path, readings = Path(out), _readings(corpus, inputs)
    check_writable(path, (part.path for reading in readings for part in reading.inputs))
    texts = pl.concat(texts_of(side) for r in readings for side in (r.sources, r.targets))
    trained = pretrain(model, texts, tokens, seed)
    trained.save(path)
    return Training(model, path, len(texts), *_sizes(trained))


def _readings(corpus: Places | None, inputs: Inputs) -> list[Reading]:
    if not corpus:
        return [read(inputs, None, both_sides=False)]
    if any(inputs.get(side) for side in _SIDES):
        raise InputError("--corpus takes the place of a project's sides; give one or the other")
    # Each is read alone, so that two folders may have files of the same name.
    return [read_inputs(inputs | {"targets": Path(place)}) for _, place in named_places(corpus)]


def _sizes(trained: Pretrained) -> tuple[int, int]:
    pieces = trained.splitter.size if isinstance(trained.splitter, Pieces) else 0
    return pieces, len(trained.embedding.terms) if trained.embedding else 0
