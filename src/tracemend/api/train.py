"""`tracemend.train`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import polars as pl

from tracemend.api.inputs import all_protected_paths, load_inputs, resolve_representation
from tracemend.core.errors import InputError, printable
from tracemend.core.files import check_writable
from tracemend.core.options import (
    InapplicableOptionError,
    InputOptions,
    Learner,
    Learning,
    LinkSettings,
    NamedPaths,
    Pairing,
    Representation,
    StrPath,
    Tokens,
    require,
)
from tracemend.git_hook import remember_model
from tracemend.linking.fit import checkpoint_beside, fit
from tracemend.linking.pipeline import prepare
from tracemend.linking.summary import format_choice
from tracemend.models.base import Savable
from tracemend.models.registry import DEEP_MODELS, load_model
from tracemend.models.similarity.techniques import TECHNIQUES, pretrain
from tracemend.output.terminal import format_count
from tracemend.readers.input import parse_named_paths
from tracemend.readers.project import SOURCE_OPTIONS, TARGET_OPTIONS, LoadedInputs, read_inputs
from tracemend.text.preprocessing import BpeSplitter, artifact_texts

_MODELS = (*TECHNIQUES, "evidence", *DEEP_MODELS)


@dataclass(frozen=True)
class Training:
    """What was learnt, and where it is."""

    model: str
    path: Path
    texts: int
    pieces: int = 0  # 0 for conventional tokens
    vectors: int = 0  # one for each term; 0 for a model that uses none
    links: int = 0  # known ones; 0 for a similarity
    summary: str = ""

    def __str__(self) -> str:
        return f"{self.summary}\nNext: tracemend link --model {printable(str(self.path))}"


def train(
    *,
    model: str,
    out: StrPath,
    corpus: NamedPaths | None = None,
    tokens: Tokens | None = None,
    representation: Representation | None = None,
    pairing: Pairing = "retrieval",
    learner: Learner = "auto",
    learning: Learning | None = None,
    seed: int = 0,
    **inputs: Unpack[InputOptions],
) -> Training:
    """Fit a model to a project, or a similarity to `corpus`, and save it for `link(model=out)`.

    If the training of a deep model is cut off, the same call goes on with it.
    Raises `InputError` for input or settings that cannot be used.
    """
    require("model", model, model in _MODELS, "one of " + ", ".join(_MODELS))
    settings = LinkSettings(
        pairing=pairing, learner=learner, learning=learning or Learning(), seed=seed
    )
    options = resolve_representation(inputs, representation)
    options = replace(options, tokens=tokens or options.tokens)
    if model in TECHNIQUES:
        return _train_on_texts(model, Path(out), corpus, options, settings, inputs)
    if corpus:
        raise InapplicableOptionError("corpus", model)
    return _train_on_links(model, Path(out), options, settings, inputs)


def _train_on_links(
    name: str, path: Path, options: Representation, settings: LinkSettings, inputs: InputOptions
) -> Training:
    bind = load_model(name, options, settings.seed)
    problem = prepare(load_inputs(inputs, path, both_sides=True, check=check_writable))
    project = problem.project
    with checkpoint_beside(path) as checkpoint:
        fitted = fit(project, bind, problem.linked, settings, checkpoint=checkpoint)
        assert fitted.choice
        assert isinstance(fitted.model, Savable)
        fitted.model.save(path)
    if name == "evidence" and path.is_file():  # a pipe keeps no model
        remember_model(path, problem.loaded.inputs)
    texts, links = len(project.sources) + len(project.targets), len(project.known)
    summary = (
        f"{format_choice(fitted.choice, fitted.pseudo_links)}\n"
        f"Saved {name}, from {format_count(links, 'known link')} among {format_count(texts, 'text')}."
    )
    return Training(name, path, texts, links=links, summary=summary)


def _train_on_texts(
    name: str,
    path: Path,
    corpus: NamedPaths | None,
    options: Representation,
    settings: LinkSettings,
    inputs: InputOptions,
) -> Training:
    options.allow_only(f"the training of {name}", "tokens")
    if settings.learner not in ("auto", "none"):
        raise InapplicableOptionError("learner", name)
    if not (options.is_bpe or TECHNIQUES[name].train):
        raise InputError(f"{name} has only BPE pieces to learn; add --tokens bpe-8k or bpe-32k")
    readings = _load_corpus(corpus, inputs)
    check_writable(path, all_protected_paths(path, inputs, readings))
    texts = pl.concat(artifact_texts(side) for r in readings for side in (r.sources, r.targets))
    trained = pretrain(name, texts, options.tokens, settings.seed)
    trained.save(path)
    pieces = trained.splitter.size if isinstance(trained.splitter, BpeSplitter) else 0
    vectors = len(trained.embedding.terms) if trained.embedding else 0
    learnt = {"BPE piece": pieces, "term vector": vectors}
    what = " and ".join(format_count(count, noun) for noun, count in learnt.items() if count)
    summary = f"Learnt {what} for {name} from {format_count(len(texts), 'text')}."
    return Training(name, path, len(texts), pieces, vectors, summary=summary)


def _load_corpus(corpus: NamedPaths | None, inputs: InputOptions) -> list[LoadedInputs]:
    if not corpus:
        return [load_inputs(inputs, None, both_sides=False)]
    if any(inputs.get(side) for side in (*SOURCE_OPTIONS, *TARGET_OPTIONS)):
        raise InputError("--corpus takes the place of a project's sides; give one or the other")
    # Each is read alone, so that two folders may have files of the same name.
    return [
        read_inputs(inputs | {"targets": Path(place)}) for _, place in parse_named_paths(corpus)
    ]
