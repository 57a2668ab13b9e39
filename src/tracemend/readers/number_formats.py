"""Show a cell's value as its number format does, such as `"REQ-"000`, `0.00%` or `d mmm yyyy`."""

import re
from datetime import datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

# The formats that a workbook names by number alone. Those that follow the reader's locale are ISO.
BUILT_IN = {
    1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00",
    14: "yyyy-mm-dd", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd hh:mm", 37: "#,##0;(#,##0)",
    38: "#,##0;(#,##0)", 39: "#,##0.00;(#,##0.00)", 40: "#,##0.00;(#,##0.00)", 45: "mm:ss",
}  # fmt: skip

_TOKEN = re.compile(
    r'(?i)"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|e[+-]0+|y+|m+|d+|h+|s+|.', re.DOTALL
)
_PADDED_ID = re.compile(r'(?:"([^"]*)")?(0+)')
_DIGITS = ("0", "#", "?")
_DATE_LETTERS = ("y", "m", "d", "h", "s")
_MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
)  # fmt: skip
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MAX_FORMAT_LENGTH = 255  # Excel's own limit
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)


@lru_cache(1024)
def is_date_format(code: str) -> bool:
    return any(token.lower().startswith(_DATE_LETTERS) for token in _sections(code)[0])


def format_text(text: str, code: str) -> str:
    """Show a text. Only a section with `@` applies to it."""
    section = _sections(code)[-1]
    if "@" not in section:
        return text
    return "".join(text if token == "@" else _literal(token) for token in section)


def format_number(text: str, code: str) -> str:
    """Show a number. It stays as it is under a format with conditions or a fraction."""
    if text.isdecimal() and (padded := _PADDED_ID.fullmatch(code)):  # a whole column may be so
        return (padded[1] or "") + text.zfill(len(padded[2]))
    sections, number = _sections(code), _EXACT.create_decimal(f"{float(text):.15g}")
    at = 1 if number < 0 else 2 if number == 0 else 0
    has_own_section = at < len(sections) and "@" not in sections[at]
    tokens = sections[at if has_own_section else 0]
    is_fraction = "/" in tokens and "?" in tokens
    if is_fraction or not number.is_finite() or re.search(r"\[[<>=]", code):
        return text
    sign = "-" if number < 0 and not has_own_section else ""
    number = abs(number) * 100 ** tokens.count("%")
    if any(token in _DIGITS for token in tokens):
        return sign + _fill_digits(number, tokens)
    plain = text.removeprefix("-")
    return sign + "".join(plain if t.lower() in ("general", "@") else _literal(t) for t in tokens)


def format_date(text: str, code: str) -> str:
    """Show a date and time that is given in ISO 8601."""
    moment, tokens = datetime.fromisoformat(text), _sections(code)[0]
    fields = [(at, t.lower()) for at, t in enumerate(tokens) if t.lower().startswith(_DATE_LETTERS)]
    letters = f" {''.join(field[0] for _, field in fields)} "
    hour = (moment.hour % 12 or 12) if "am/pm" in map(str.lower, tokens) else moment.hour
    half = "AM" if moment.hour < 12 else "PM"
    shown = [half if token.lower() == "am/pm" else _literal(token) for token in tokens]
    for index, (at, field) in enumerate(fields):
        letter, width = field[0], len(field)
        if letter == "y":
            shown[at] = f"{moment.year}"[-2 if width < 3 else 0 :]
        elif letter in "md" and width > 2:
            name = _MONTHS[moment.month - 1] if letter == "m" else _WEEKDAYS[moment.weekday()]
            shown[at] = name[:3] if width == 3 else name
        else:
            # `m` is the minute after an hour or before a second, and elsewhere the month.
            is_minute = letters[index] == "h" or letters[index + 2] == "s"
            values = {"m": moment.minute if is_minute else moment.month, "d": moment.day}
            shown[at] = f"{(values | {'h': hour, 's': moment.second})[letter]:0{width}}"
    return "".join(shown)


@lru_cache(1024)
def _sections(code: str) -> list[list[str]]:
    """Return the tokens of the parts for positive numbers, negative ones, zero and text."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code[:_MAX_FORMAT_LENGTH]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency with its locale, as in `[$€-407]`
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*":  # a colour, or padding
        return ""
    return token.strip('"') if token[0] == '"' else token.removeprefix("\\")


def _fill_digits(number: Decimal, tokens: list[str]) -> str:
    """Put a number's digits in the places of `0`, `#` and `?`."""
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole_places = [at for at in places if at < point]
    decimal_places = [at for at in places if at > point]
    shown = [_literal(token) if token != "," else "" for token in tokens]
    # A comma between places groups the digits. After them, it divides by a thousand.
    commas = [at for at, token in enumerate(tokens) if token == "," and at > places[0]]
    number = number.scaleb(-3 * sum(at > places[-1] for at in commas))
    for at, token in enumerate(tokens):
        if token[:2].lower() in ("e+", "e-"):
            power = Context(len(decimal_places) + 1, ROUND_HALF_UP).plus(number).adjusted()
            number, shown[at] = number.scaleb(-power), f"E{power:+0{len(token) - 1}}"
    rounded = _EXACT.quantize(number, Decimal(1).scaleb(-len(decimal_places)))
    whole, _, decimals = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(sum(tokens[at] == "0" for at in whole_places))
    if whole and any(at < places[-1] for at in commas):
        whole = f"{int(whole):,}"
    for at in reversed(whole_places):
        shown[at], whole = whole[-1:], whole[:-1]
    first = min(places[0], point)
    shown[first] = whole + shown[first]
    decimals = decimals.rstrip("0").ljust(sum(tokens[at] == "0" for at in decimal_places), "0")
    for index, at in enumerate(decimal_places):
        shown[at] = decimals[index : index + 1]
    return "".join(shown)
