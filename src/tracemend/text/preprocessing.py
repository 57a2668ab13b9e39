"""Split texts into sequences of terms in TraceXplainer's two ways: stems, or BPE pieces."""

import io
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Self, TypeAlias

import polars as pl

from tracemend.core.artifacts import STRING_LIST, Artifacts
from tracemend.core.errors import InputError, import_optional
from tracemend.core.linalg import build_in_row_blocks
from tracemend.core.options import Tokens
from tracemend.text.fields import DOCUMENT_TEXT, MAX_BODY_LENGTH
from tracemend.text.term_matrix import BagsOfWords, Corpus
from tracemend.text.tokens import COMPOUND_PREFIX, UNSPACED_SCRIPTS, extract_terms, tokenise

_STEM_LENGTHS = (3, 20)
BPE_VOCABULARY_SIZES = {"bpe-8k": 8_000, "bpe-32k": 32_000}

_TEXTS_AT_ONCE = 2000

_MESSAGE = pl.col("title"), pl.col("body").str.head(MAX_BODY_LENGTH)
_CHANGES = pl.col("paths").list.join("\n"), pl.col("diff")


@dataclass(frozen=True)
class StemSplitter:
    """Splits texts into the stems of their words, in prose and inside identifiers."""

    language: str

    def split(self, texts: pl.Series) -> pl.Series:
        """Return each text's terms, in order."""
        parts = texts.to_frame("text").iter_slices(_TEXTS_AT_ONCE)
        return pl.concat([pl.Series("terms", [], STRING_LIST), *map(self._split, parts)])

    def count(self, sources: Artifacts, targets: Artifacts) -> BagsOfWords:
        """Count the terms that `split` gives, which takes far less room and can be cached."""
        fields = {"whole source": artifact_texts(sources)} | _target_fields(targets)
        corpus = Corpus.from_fields(fields, self.language, targets.scope)
        kept = pl.select(_is_kept(pl.lit(corpus.vocabulary))).to_series().arg_true().to_numpy()
        left, *parts = corpus.counts.values()
        right = build_in_row_blocks(
            lambda rows: reduce(add, (p[rows] for p in parts))[:, kept], len(targets)
        )
        return BagsOfWords(
            vocabulary=corpus.vocabulary[kept],
            sources=left[:, kept],
            targets=right,
            words=corpus.words[kept],
        )

    def _split(self, texts: pl.DataFrame) -> pl.Series:
        rows = texts.select(token=tokenise(pl.col("text"))).with_row_index()
        tokens = rows.explode("token", empty_as_null=False)
        term = pl.col("term")
        terms = extract_terms(tokens["token"].unique(), self.language).filter(_is_kept(term))
        found = tokens.join(terms, "token", maintain_order="left_right").group_by("index").agg(term)
        return rows.join(found, "index", "left", maintain_order="left")["term"].fill_null([])


@dataclass(frozen=True)
class BpeSplitter:
    """Splits texts, with their case and punctuation, by SentencePiece's byte-pair encoding."""

    model: bytes  # as SentencePiece saves it

    @classmethod
    def train(cls, texts: pl.Series, size: int) -> Self:
        """Learn at most `size` pieces. A small corpus has fewer."""
        lines = (line for text in texts for line in text.splitlines() if line.strip())
        model = io.BytesIO()
        try:
            import_optional("sentencepiece").SentencePieceTrainer.train(
                sentence_iterator=lines,
                model_writer=model,
                model_type="bpe",
                vocab_size=size,
                hard_vocab_limit=False,
                max_sentence_length=1 << 15,
                num_threads=1,
                minloglevel=2,
            )
        except RuntimeError:
            raise InputError(
                f"{size:,} pieces cannot be learnt from these texts; use --tokens conventional"
            ) from None
        return cls(model.getvalue())

    @property
    def size(self) -> int:
        return int(self._processor().vocab_size())

    def split(self, texts: pl.Series) -> pl.Series:
        """Return each text's pieces, in order."""
        encode = self._processor().encode
        return pl.Series("terms", [encode(text, out_type=str) for text in texts], STRING_LIST)

    def _processor(self) -> Any:
        try:
            return import_optional("sentencepiece").SentencePieceProcessor(model_proto=self.model)
        except RuntimeError:
            raise InputError("the model's BPE pieces are damaged; train it again") from None


Splitter: TypeAlias = StemSplitter | BpeSplitter


def make_splitter(tokens: Tokens | None, texts: pl.Series, language: str) -> Splitter:
    """Return the splitter that `--tokens` names. A BPE one is trained on `texts`."""
    if tokens in BPE_VOCABULARY_SIZES:
        return BpeSplitter.train(texts, BPE_VOCABULARY_SIZES[tokens])
    return StemSplitter(language)


def artifact_texts(artifacts: Artifacts) -> pl.Series:
    """Return one text for each artifact. A commit's has its message, paths and changed lines."""
    joined = _join_lines(*_MESSAGE, *_CHANGES)
    text = pl.when(pl.col("kind") == "document").then(DOCUMENT_TEXT).otherwise(joined)
    return artifacts.table.select(text=text).to_series()


def _join_lines(*parts: pl.Expr) -> pl.Expr:
    return pl.concat_str(parts, separator="\n", ignore_nulls=True)


def _target_fields(targets: Artifacts) -> dict[str, pl.Series]:
    """Return the texts of `artifact_texts` by field.

    A commit's large fields are named as in `build_commit_corpus`, so that they are never copied,
    and are tokenised once for both.
    """
    if not (targets["kind"] == "commit").all():
        return {"whole target": artifact_texts(targets)}
    return targets.table.select(_join_lines(*_MESSAGE).alias("whole target"), *_CHANGES).to_dict()


def _is_kept(term: pl.Expr) -> pl.Expr:
    is_sized = term.str.len_chars().is_between(*_STEM_LENGTHS)
    is_unspaced = term.str.contains(f"^[{UNSPACED_SCRIPTS}]")
    return ~term.str.starts_with(COMPOUND_PREFIX) & (is_sized | is_unspaced)
