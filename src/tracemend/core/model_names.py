"""The names that `--model` takes. Nothing is imported here, so that `--help` starts at once."""

EVIDENCE = "evidence"
THOROUGH = "thorough"  # the evidence model, with a sentence encoder's evidence added
SENTENCE_ENCODER = "sentence-encoder"
DEEP_MODELS = ("tbert", "btlink")
# The similarities that `train` can fit to a corpus. Each has an entry in `TECHNIQUES`.
SIMILARITIES = (
    "tfidf",
    "bm25",
    "lsi",
    "jensen-shannon",
    "wmd",
    "soft-cosine",
    "doc2vec-cosine",
    "doc2vec-euclidean",
)

DEFAULT_MODEL = EVIDENCE
TRAINABLE_MODELS = (EVIDENCE, THOROUGH, *DEEP_MODELS, *SIMILARITIES)
ALL_MODELS = (*TRAINABLE_MODELS, SENTENCE_ENCODER)
