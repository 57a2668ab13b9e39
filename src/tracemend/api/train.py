"""`tracemend.train`: fit a model, and save it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import polars as pl

from tracemend.api.inputs import InputLoader
from tracemend.core.errors import InputError, printable
from tracemend.core.files import check_writable
from tracemend.core.model_names import DEEP_MODELS, EVIDENCE, SIMILARITIES, THOROUGH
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
from tracemend.linking.unused_options import warn_of_unused_options
from tracemend.models.base import Savable
from tracemend.models.registry import load_model
from tracemend.models.similarity.techniques import TECHNIQUES, pretrain
from tracemend.output.notebook import Result, ShownTable
from tracemend.output.terminal import format_count
from tracemend.readers.frames import wrap_value
from tracemend.readers.input import parse_named_inputs
from tracemend.readers.project import SOURCE_OPTIONS, TARGET_OPTIONS, LoadedInputs, read_inputs
from tracemend.text.preprocessing import BpeSplitter, artifact_texts

_MODELS = (*SIMILARITIES, EVIDENCE, THOROUGH, *DEEP_MODELS)


@dataclass(frozen=True, repr=False)
class Training(Result):
    """The result of `train`.

    Attributes
    ----------
    model : str
        The model's name.
    path : pathlib.Path
        The file that it was saved in.
    texts, links : int
        How many texts and known links it was trained on. A similarity uses no links.
    pieces, vectors : int
        How many BPE pieces and term vectors were learnt, if any.
    summary : str
        The same as text.
    """

    model: str
    path: Path
    texts: int
    pieces: int = 0
    vectors: int = 0
    links: int = 0
    summary: str = ""

    def __str__(self) -> str:
        return f"{self.summary}\nNext: tracemend link --model {printable(str(self.path))}"

    def _headline(self) -> str:
        return f"{self.model}, saved in {self.path}"

    def _display(self) -> list[str | ShownTable]:
        names = "texts", "links", "pieces", "vectors"
        counts = pl.DataFrame({name: [getattr(self, name) or None] for name in names})
        return [self.summary, ShownTable("Counts", counts)]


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
    """Fit a model to a project, or a similarity to a corpus, and save it for `link(model=out)`.

    If the training of a deep model is interrupted, the same call resumes it.

    Parameters
    ----------
    model : str
        The name of a model, such as "evidence", "wmd" or "tbert".
    out : str or path
        The safetensors file to write.
    corpus : str or path, or several, optional
        Files, folders or frames of text that a similarity learns from, in place of a project.
    tokens : {"conventional", "bpe-8k", "bpe-32k"}, optional
        Short for that field of `representation`.
    representation, pairing, learner, learning, seed
        As for `link`.
    **inputs
        The input options, such as `issues`, `commits`, `sources`, `targets` and `links`.
        `help(tracemend)` lists them all.

    Returns
    -------
    Training

    Raises
    ------
    InputError
        If the input or a setting cannot be used, or the model's extra is missing.

    Examples
    --------
    >>> shop = {"sources": "requirements.md", "targets": "src", "links": "answers.csv"}
    >>> tracemend.train(model="evidence", out="shop.safetensors", **shop).links
    6
    """
    require("model", model, model in _MODELS, "one of " + ", ".join(_MODELS))
    settings = LinkSettings(
        pairing=pairing, learner=learner, learning=learning or Learning(), seed=seed
    )
    loader = InputLoader(inputs)
    options = loader.resolve_representation(representation)
    corpus = wrap_value("corpus", corpus)
    options = replace(options, tokens=tokens or options.tokens)
    if model in SIMILARITIES:
        return _train_on_texts(model, Path(out), corpus, options, settings, loader)
    if corpus:
        raise InapplicableOptionError("corpus", model)
    return _train_on_links(model, Path(out), options, settings, loader)


def _train_on_links(
    name: str, path: Path, options: Representation, settings: LinkSettings, loader: InputLoader
) -> Training:
    make_model = load_model(name, options, settings.seed)
    warn_of_unused_options([name], [settings.learner], settings, options, only_trains=True)
    task = prepare(loader.load(path, both_sides=True, check=check_writable))
    project = task.project
    with checkpoint_beside(path) as checkpoint:
        fitted = fit(project, make_model, task.linked, settings, checkpoint=checkpoint)
        assert fitted.choice
        assert isinstance(fitted.model, Savable)
        fitted.model.save(path)
    if name == EVIDENCE and path.is_file():  # a pipe keeps no model
        remember_model(path, task.loaded.inputs)
    texts, links = len(project.sources) + len(project.targets), len(project.known)
    counts = f"{format_count(links, 'known link')} among {format_count(texts, 'text')}"
    summary = f"{format_choice(fitted.choice, fitted.pseudo_links)}\nSaved {name}, from {counts}."
    return Training(model=name, path=path, texts=texts, links=links, summary=summary)


def _train_on_texts(
    name: str,
    path: Path,
    corpus: NamedPaths | None,
    options: Representation,
    settings: LinkSettings,
    loader: InputLoader,
) -> Training:
    options.allow_only(f"the training of {name}", "tokens")
    if settings.learner not in ("auto", "none"):
        raise InapplicableOptionError("learner", name)
    if not (options.is_bpe or TECHNIQUES[name].train):
        raise InputError(f"{name} has only BPE pieces to learn; add --tokens bpe-8k or bpe-32k")
    warn_of_unused_options([name], [settings.learner], settings, options, only_trains=True)
    corpora = _load_corpus(corpus, loader)
    check_writable(path, loader.protected_paths(path, corpora))
    sides = (side for loaded in corpora for side in (loaded.sources, loaded.targets))
    texts = pl.concat(map(artifact_texts, sides))
    trained = pretrain(name, texts, options.tokens, settings.seed)
    trained.save(path)
    pieces = trained.splitter.size if isinstance(trained.splitter, BpeSplitter) else 0
    vectors = len(trained.embedding.terms) if trained.embedding else 0
    learnt = {"BPE piece": pieces, "term vector": vectors}
    what = " and ".join(format_count(count, noun) for noun, count in learnt.items() if count)
    summary = f"Learnt {what} for {name} from {format_count(len(texts), 'text')}."
    return Training(
        model=name, path=path, texts=len(texts), pieces=pieces, vectors=vectors, summary=summary
    )


def _load_corpus(corpus: NamedPaths | None, loader: InputLoader) -> list[LoadedInputs]:
    if not corpus:
        return [loader.load(None, both_sides=False)]
    if any(loader.given.get(side) for side in (*SOURCE_OPTIONS, *TARGET_OPTIONS)):
        raise InputError("--corpus takes the place of a project's sides; give one or the other")
    # Each is read alone, so that two folders may have files of the same name.
    paths = (frame or Path(path) for _, path, frame in parse_named_inputs(corpus))
    return [read_inputs(loader.given | {"targets": path}) for path in paths]
