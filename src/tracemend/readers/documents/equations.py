"""Write one of Word's equations (OMML) as a line of text, such as `t≤(a+b)/2` or `√(x²+1)`."""

import re
from collections.abc import Callable

from tracemend.readers.files import XmlElement
from tracemend.readers.symbols import subscript, superscript

MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"

_SINGLE_TERM = re.compile(r"\d+(?:[.,]\d+)?|[^\W\d]+|.|\([^()]*\)")


def equation_text(element: XmlElement, read_children: Callable[[XmlElement], str]) -> str:
    """Return the text of one construct. `read_children` gives the text inside any element."""

    def parts(name: str) -> list[str]:
        return [read_children(child) for child in element.iterfind(MATH + name)]

    def part(name: str) -> str:
        return "".join(parts(name))

    def setting(name: str, default: str) -> str:
        found = element.find(f"{element.tag}Pr/{MATH}{name}")
        return default if found is None else str(found.get(f"{MATH}val", ""))

    def scripts() -> str:
        return _attach(part("sub"), subscript, "_") + _attach(part("sup"), superscript, "^")

    match element.tag.removeprefix(MATH):
        case "f" if setting("type", "bar") == "noBar":
            return f"{part('num')}; {part('den')}"
        case "f":
            fraction = f"{_group(part('num'))}/{_group(part('den'))}"
            return f"({fraction})" if _touches_a_factor(element) else fraction
        case "sSup" | "sSub" | "sSubSup":
            return _group(part("e")) + scripts()
        case "sPre":
            return scripts() + _group(part("e"))
        case "rad":
            return f"{_attach(part('deg'), superscript, '^')}√({part('e')})"
        case "d":
            return (
                setting("begChr", "(")
                + setting("sepChr", "|").join(parts("e"))
                + setting("endChr", ")")
            )
        case "nary":
            return f"{setting('chr', '∫')}{scripts()} {part('e')}"
        case "func":
            argument = part("e")
            return part("fName") + (argument if argument.startswith("(") else f"({argument})")
        case "limLow":
            return f"{part('e')}_{_group(part('lim'))}"
        case "limUpp":
            return f"{part('e')}^{_group(part('lim'))}"
        case "acc":
            return _group(part("e")) + setting("chr", "\u0302")
        case "bar":
            return _group(part("e")) + ("\u0305" if setting("pos", "bot") == "top" else "\u0332")
        case "m":
            return f"[{'; '.join(parts('mr'))}]"
        case "mr":
            return ", ".join(parts("e"))
        case "eqArr":
            return "; ".join(parts("e"))
        case "oMathPara":
            return "\n".join(parts("oMath")) or read_children(element)
        case _:
            return read_children(element)


def _group(text: str) -> str:
    return text if not text or _SINGLE_TERM.fullmatch(text) else f"({text})"


def _attach(text: str, write: Callable[[str], str], mark: str) -> str:
    """Write a script. One without letters or digits, such as `∞`, needs its mark too."""
    written = write(text)
    return mark + _group(text) if text and written == text else written


def _touches_a_factor(fraction: XmlElement) -> bool:
    """Whether `1/2` needs brackets, as before `x` or after `3`."""
    before, after = (
        "" if neighbour is None else "".join(neighbour.itertext(f"{MATH}t"))
        for neighbour in (fraction.getprevious(), fraction.getnext())
    )
    return before[-1:].isalnum() or after[:1].isalnum()
