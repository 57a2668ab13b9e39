"""The options that choose a model and a learner, for all the commands that take them."""

from typing import Annotated, Any

from typer import Option

from tracemend.core.options import (
    Architecture,
    Device,
    Learner,
    Learning,
    Pairing,
    Representation,
    Tokens,
)

SIMILARITIES = (
    "tfidf, bm25, lsi, jensen-shannon, wmd, soft-cosine, doc2vec-cosine, doc2vec-euclidean"
)
TRAINABLE = f"evidence, tbert, btlink, {SIMILARITIES}"
_MODELS = f"{TRAINABLE}, sentence-encoder, or a saved model."

ModelOption = Annotated[str, Option(help=_MODELS, metavar="NAME|FILE")]
PairingOption = Annotated[Pairing, Option(help="Which pairs may be suggested.")]
LearnerOption = Annotated[Learner, Option(help="How to learn from this project.")]
Seed = Annotated[int, Option(help="Seed of all that is random.")]


def count_or_word(top: str | None) -> Any:
    """`--top` as the verbs take it. They check it."""
    return int(top) if top and top.isdecimal() else top


def _similarity(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Similarities", show_default=False)


def _deep(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Deep models", show_default=False)


TokensOption = Annotated[Tokens | None, _similarity("Stems of words (the default), or BPE pieces.")]


def representation(
    tokens: TokensOption = None,
    vectors: Annotated[
        str | None, _similarity("Vectors from word2vec or from train.", "FILE")
    ] = None,
    encoder: Annotated[
        str | None, _deep("The encoder of tbert, btlink or sentence-encoder.", "NAME|FOLDER")
    ] = None,
    code_encoder: Annotated[
        str | None, _deep("btlink's encoder for code, if not --encoder.", "NAME|FOLDER")
    ] = None,
    architecture: Annotated[Architecture | None, _deep("tbert's, if not siamese.")] = None,
    max_tokens: Annotated[int | None, _deep("Longest input, if not 512.", "N")] = None,
    updates: Annotated[int | None, _deep("Updates in a round, if not 50.", "N")] = None,
    batch_size: Annotated[int | None, _deep("Pairs in an update, if not 64.", "N")] = None,
    learning_rate: Annotated[float | None, _deep("If not the paper's.", "RATE")] = None,
    frozen_layers: Annotated[int | None, _deep("Lowest layers to leave untrained.", "N")] = None,
    warm_start: Annotated[
        int | None, _deep("First learn from the commits' messages and diffs.", "UPDATES")
    ] = None,
    device: Annotated[Device | None, _deep("If not the GPU where there is one.")] = None,
) -> Representation:
    return Representation(**locals())


def _setting(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="Learning")


def learning(
    threshold: Annotated[
        float, _setting("Self-training's bar for a pseudo-link.")
    ] = Learning.threshold,
    unlabelled_weight: Annotated[
        float, _setting("Weight of the pseudo-labelled loss.", "--lambda")
    ] = Learning.unlabelled_weight,
    neighbours: Annotated[
        int, _setting("Neighbours of a pair in label propagation.", "--neighbours", "-k")
    ] = Learning.neighbours,
    alpha: Annotated[float, _setting("How far labels propagate.")] = Learning.alpha,
    rounds: Annotated[int, _setting("Rounds after pre-training.")] = Learning.rounds,
    batch_ratio: Annotated[
        int, _setting("Pseudo-labelled pairs for each labelled one.")
    ] = Learning.batch_ratio,
    pool: Annotated[Pairing | None, _setting("Pairing for learning, if not --pairing.")] = None,
    pool_size: Annotated[
        int, _setting("Most unlabelled pairs to learn from. A larger pool is filled.")
    ] = Learning.pool_size,
    inherit: Annotated[
        float, _setting("Links that tracefun adds for each known one.")
    ] = Learning.inherit,
) -> Learning:
    return Learning(**locals())
