"""What each measure is called in charts and tables, and what it means."""

MEASURES = {
    "h_source": ("source entropy", "H(x): the paper's self-information of the source."),
    "h_target": ("target entropy", "H(y): the same of the target."),
    "h_pooled": ("pooled entropy", "H(x + y): the entropy of both texts' counts added up."),
    "mi_pooled": (
        "paper's MI",
        "H(x) + H(y) − H(x + y). It is no mutual information: it mostly follows the shorter "
        "text's entropy, and is high for texts with no word in common.",
    ),
    "loss_pooled_minus_source": (
        "paper's loss",
        "H(x + y) − H(x). It grows with what the target adds, which the paper's text calls noise.",
    ),
    "noise_pooled_minus_target": (
        "paper's noise",
        "H(x + y) − H(y). It grows with what the source adds, which the paper's text calls loss.",
    ),
    "msi_entropy": ("shared entropy", "The entropy of min(x, y). Undefined with no shared token."),
    "msi_extropy": ("shared extropy", "The extropy of min(x, y). Likewise."),
    "shared_terms": ("shared terms", "How many different tokens both have."),
    "lost_bits": ("lost bits", "The part of the source's entropy in words that the target lacks."),
    "extra_bits": (
        "extra bits",
        "The part of the target's entropy in words that the source lacks.",
    ),
    "cross_entropy": (
        "cross-entropy",
        "Bits a word to write the source in a code made for the target. The code is half the "
        "target's distribution and half the project's.",
    ),
    "cross_entropy_reverse": ("reverse cross-entropy", "The same, with the sides swapped."),
    "kl_divergence": ("KL divergence", "The cross-entropy less the source's own entropy."),
    "kl_divergence_reverse": ("reverse KL divergence", "The same, with the sides swapped."),
    "js_divergence": ("JS divergence", "0 for the same distribution, 1 for no shared word."),
    "pointwise_bits": (
        "pointwise bits",
        "log₂ of how many times likelier this target is once the source has been read.",
    ),
    "bits_given": ("bits given", "How much the source says about which target is its own."),
    "bits_needed": ("bits needed", "log₂ of the number of targets: what singles one out."),
}


def label(column: str) -> str:
    return MEASURES[column][0] if column in MEASURES else column.replace("_", " ")
