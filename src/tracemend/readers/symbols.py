"""Write as plain text what office formats show by a font: Symbol, exponents and subscripts."""

import re

# What the Symbol font shows for the codes from 0x20 and from 0xA0. A space stands for a piece of a
# tall bracket.
_SYMBOL_LOW = (
    " !∀#∃%&∋()*+,-./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"
    "‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"  # noqa: RUF001
)
_SYMBOL_HIGH = (
    "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉"  # noqa: RUF001
    "∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑           ⟩∫"  # noqa: RUF001
)
_SYMBOL = dict(enumerate(_SYMBOL_LOW, 0x20)) | dict(enumerate(_SYMBOL_HIGH, 0xA0))
_WINGDINGS = {
    0x6C: "●", 0x6E: "■", 0x6F: "☐", 0x71: "☐", 0x76: "❖", 0xA7: "▪", 0xA8: "☐", 0xD8: "➢",
    0xDF: "←", 0xE0: "→", 0xE1: "↑", 0xE2: "↓", 0xE7: "←", 0xE8: "→", 0xEF: "⇦", 0xF0: "⇨",
    0xF3: "⇔", 0xFB: "✗", 0xFC: "✓", 0xFD: "☒", 0xFE: "☑",
}  # fmt: skip

# Word stores the characters of these fonts either at their codes or this far above them.
PRIVATE_OFFSET = 0xF000
_FONTS = {
    name: codes | {code + PRIVATE_OFFSET: shown for code, shown in codes.items()}
    for name, codes in {"symbol": _SYMBOL, "wingdings": _WINGDINGS}.items()
}

_SCRIPT_CHARACTERS = "0123456789+-\u2212\u2013=()"
_RAISED = str.maketrans(_SCRIPT_CHARACTERS, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans(_SCRIPT_CHARACTERS, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")
# Word raises these as people type `1st` or `2ème`, and they mean the same on the line.
_ORDINAL_ENDING = re.compile(r"st|nd|rd|th|[eè]re?|[eè]me|e|[oa]|TM")


def from_symbol_font(text: str, font: str) -> str:
    """Return the characters that a font shows for a text: Symbol shows `m` as `μ`."""
    return text.translate(codes) if (codes := _FONTS.get(font.lower())) else text


def superscript(text: str, before: str = "") -> str:
    """Write raised text as `⁻³` or `^n`. `before` is the text that it follows."""
    if _ORDINAL_ENDING.fullmatch(text.strip()) and (before[-1:].isdecimal() or "TM" in text):
        return text
    return _script(text, _RAISED, "^")


def subscript(text: str) -> str:
    """Write lowered text as `₂` or `_max`."""
    return _script(text, _LOWERED, "_")


def _script(text: str, characters: dict[int, int], mark: str) -> str:
    core = text.strip()
    if not any(map(str.isalnum, core)) and not core.endswith(("+", "-", "\u2212", "\u2013")):
        return text  # such as a footnote's star
    if set(core) <= set(_SCRIPT_CHARACTERS):
        return text.translate(characters)
    return text.replace(core, mark + (core if core.isalnum() else f"({core})"))
