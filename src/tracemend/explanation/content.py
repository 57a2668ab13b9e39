"""Find the sources that are no requirement, that leave a field empty, or that are about everything.

These faults show in a text's form and phrases. Headings and phrases are known in English only.
"""

from collections.abc import Iterator
from enum import Enum

import polars as pl

from tracemend.core.artifacts import IS_FIXED, Artifacts, is_whole_file
from tracemend.explanation.faults import Fault, FoundFault
from tracemend.explanation.words import extract_encoded
from tracemend.text.fields import DOCUMENT_TEXT
from tracemend.text.tokens import UNSPACED_SCRIPTS

# The verbs with which a requirement is stated. One in quotes is only spoken of.
STATEMENT_VERB = (
    r"""(?i)(?:^|[^"\w])(?:shall|must|should|deve|devono|dovrà|debe|deberá|doit|doivent|devra"""
    r"""|muss|müssen|soll|sollen)(?:$|[^"\w])"""
)

_TEXT = pl.col("text")
_WORD = r"\p{L}{2,}"
_WORD_COUNT = _TEXT.str.count_matches(_WORD)
_HEADING = _TEXT.str.extract(r"\S.*", 0).fill_null("").str.strip_chars()
_STATES_NOTHING = ~_TEXT.str.contains(STATEMENT_VERB)

_YEAR = r"[ (](?:19|20)\d\d[a-z]?(?:[.,;:)]|\s*\n|$)"
_CITATION_MARK = (
    r"(?m)^[-*\s]*\[[\w .+-]{1,20}\]|\p{Lu}\p{Ll}+, \p{Lu}\.|\b\p{Lu}\. \p{Lu}\p{Ll}+"
    r"|\bet al\b|\b(?:pp|[Vv]ol|ed)\.|\b(?:ISBN|doi|DOI|Proc|Proceedings|Press|IEEE|ISO|IEC)\b"
)
_MAX_WORDS_A_CITATION = 40
_DEFINITION = (
    r"(?m)(?:^|\. )[-*|\s]*[\p{L}`\"][^\n:.|]{0,40}?"
    r"(?::\**|\s[-–—|]|\s(?:means|refers to|stands for|is defined as))\s+\S"  # noqa: RUF001
)
_MIN_DATA_LENGTH = 100
_PROSE = r"(?:\p{L}+[,;]?\s){4,}\p{L}+"
_RECORD_MARK = r'"\w+"\s*:|</\w+>'  # a key in JSON, or an element of XML
_SHORT_PHRASE = r"^\W*(?:[\w.-]*\d[\d.:]*\W+|\w+ \d+:\s+)?(?:\p{L}[\p{L}'-]*(?:[ ,/&]+|$)){1,6}$"

# A label starts a line, as in `Description:`.
_LABEL = r"^[-*#\s]*(\p{L}[\p{L} '/-]{1,40}?)[*\s]*:[*\s]*"
_PLACEHOLDER = r"(?i)^\W*(?:tb[abcd]|to ?do|to be (?:defined|determined|done|written)|xxx+)?\W*$"
_MIN_FILLED = 0.8  # a field that more sources leave empty is optional
_MIN_SOURCES = 3

_WHOLE = "(?:system|application|software|product|platform|project|library|code ?base|source code)"
_ALL_PARTS = (
    rf"(?:all|every|each)(?: of)?(?: the| its)?(?: {_WHOLE}(?:'s)?)? (?:modules?|components?"
    "|subsystems?|layers?|services?|screens?|features?|classes|functions|operations?"
    "|(?:source )?code)"
)
_SYSTEM_WIDE = (
    rf"(?i)\b(?:{_ALL_PARTS} (?:shall|must|should|of the {_WHOLE})"
    rf"|(?:in|across|by|for) {_ALL_PARTS}"
    rf"|(?:throughout|across|everywhere in) the (?:\w+ )?{_WHOLE}|(?:entire|whole) {_WHOLE}"
    rf"|{_WHOLE}[- ](?:wide|as a whole)|(?:all|every|any) parts? of the {_WHOLE}"
    r"|be (?:\w+ly )?(?:maintainable|portable|reliable|scalable|user-friendly)"
    r"|response times?|up-?time|(?:be|remain) available (?:for |at least )*[\d.]+"
    r"|be easy to (?:use|learn|maintain)|coding (?:standard|style|convention|guideline)s?"
    r"|be (?:written|implemented) in (?:ANSI )?(?:C|Java|Python|Rust|Go|Ada))\b"
)


class _TextKind(Enum):
    """A kind of text that is no requirement: its name, and its plural."""

    BIBLIOGRAPHY = "a bibliography", "bibliographies"
    GLOSSARY = "a glossary", "glossaries"
    FRONT_MATTER = "front matter", "front matter"
    DATA = "data or an example", "data and examples"
    HEADING = "a bare heading", "bare headings"


def find_content_faults(sources: Artifacts) -> Iterator[FoundFault]:
    """Yield the faults in the form of documents, and the fields that issues leave empty."""
    table = sources.table.with_row_index()
    documents = table.filter(kind="document").select(
        "index",
        "body",
        text=DOCUMENT_TEXT,
        is_item=pl.col("type").is_not_null(),  # a requirement tool's, with a field for its text
        # A list item or a row: its few words are its text, and no heading above one.
        is_listed=pl.col("paths").is_not_null() & ~is_whole_file() & (pl.col("title") == ""),
    )
    if documents.height:
        yield from _find_non_requirements(documents)
        yield from _find_empty_labels(documents)
        yield from _find_empty_statements(documents)
        yield from _find_system_wide(documents)
    yield from _find_empty_issue_fields(table.filter(pl.col("kind") != "document"))


def _find_non_requirements(documents: pl.DataFrame) -> Iterator[FoundFault]:
    rules = {
        _TextKind.BIBLIOGRAPHY: _describe_bibliography(),
        _TextKind.GLOSSARY: _describe_glossary(_find_template_labels(documents)),
        _TextKind.FRONT_MATTER: _describe_front_matter(),
        _TextKind.DATA: _describe_data(),
        _TextKind.HEADING: _describe_heading(),
    }
    signs = documents.select("index", **{kind.name: rule for kind, rule in rules.items()})
    for kind in rules:
        name, plural = kind.value
        remedy = "Move it out of the sources, or waive it."
        if kind is _TextKind.HEADING:
            remedy = "Write what it asks for, or move it out of the sources."
        for index, sign in signs.select("index", kind.name).drop_nulls().iter_rows():
            yield FoundFault(
                index=index,
                fault=Fault.NO_REQUIREMENT,
                evidence=f"It is {name}: {sign}.",
                remedy=remedy,
                action=f"Keep {plural} out of the sources",
            )
        signs = signs.filter(pl.col(kind.name).is_null())


def _is_headed(words: str) -> pl.Expr:
    """Select whether the heading is one of these, after any number, id or qualifier."""
    return _HEADING.str.contains(rf"(?i)^(?:[^.]{{0,30}}[\d:.#]\W*)?(?:{words})\W*$")


def _describe_bibliography() -> pl.Expr:
    years, marks = (_TEXT.str.count_matches(pattern) for pattern in (_YEAR, _CITATION_MARK))
    is_dense = (years >= 2) & (marks >= years / 2) & (years * _MAX_WORDS_A_CITATION >= _WORD_COUNT)
    is_headed = _is_headed(
        "(?:\\w+ )?references|bibliography|literature|(?:referenced|applicable) documents"
    )
    return pl.when(_STATES_NOTHING & (is_dense | (is_headed & (marks + years >= 2)))).then(
        pl.lit("it cites other works, and asks for nothing")
    )


def _describe_glossary(template: pl.Series) -> pl.Expr:
    lines = _TEXT.str.split("\n").list.eval(
        pl.element().filter(~_select_label(pl.element()).is_in(template.implode()).fill_null(False))
    )
    terms = lines.list.join("\n").str.count_matches(_DEFINITION)
    is_headed = _is_headed(
        "(?:glossary|terminology|definitions|abbreviations|acronyms)(?: (?:and|of) \\w+)?"
        "|terms and \\w+"
    )
    # Without a heading, it must be definitions from start to end.
    is_list = (terms >= 4) & (terms >= 0.8 * _TEXT.str.count_matches(r"(?m)^\s*\S"))
    return (
        pl.when(_STATES_NOTHING & (is_headed | is_list) & (terms >= 2))
        .then(pl.lit("it defines terms, and asks for nothing"))
        .when(_STATES_NOTHING & is_headed)
        .then(pl.format("it is headed '{}', and asks for nothing", _HEADING))
    )


def _describe_front_matter() -> pl.Expr:
    is_headed = _is_headed(
        "table of contents|(?:revision|document) history|acknowledge?ments?|authors' addresses"
    )
    return pl.when(_STATES_NOTHING & is_headed).then(pl.format("it is headed '{}'", _HEADING))


def _describe_data() -> pl.Expr:
    size = _TEXT.str.len_chars()
    encoded = extract_encoded(_TEXT).str.len_chars()
    prose = _TEXT.str.extract_all(_PROSE).list.join("").str.len_chars()
    is_numeric = _TEXT.str.count_matches("[0-9]") > _TEXT.str.count_matches(r"\S") / 4
    is_records = is_numeric | (_TEXT.str.count_matches(_RECORD_MARK) >= 4)
    return (
        pl.when((encoded >= _MIN_DATA_LENGTH) & (encoded > size / 2))
        .then(pl.format("{}% of it is base64 or hexadecimal digits", 100 * encoded // size))
        .when((encoded >= _MIN_DATA_LENGTH) & _STATES_NOTHING)
        .then(pl.lit("it shows encoded data, and asks for nothing"))
        .when(_STATES_NOTHING & is_records & (prose < size / 20) & (size >= _MIN_DATA_LENGTH))
        .then(pl.lit("it lists values, with hardly a sentence"))
    )


def _describe_heading() -> pl.Expr:
    is_heading = _TEXT.str.strip_chars().str.contains(_SHORT_PHRASE) & _STATES_NOTHING
    is_heading &= ~_TEXT.str.contains(f"[{UNSPACED_SCRIPTS}]")  # a sentence would pass for a word
    # Where most sources are short phrases, as in a list of features, those are the requirements.
    is_statement = pl.col("is_item") | pl.col("is_listed")
    return pl.when(is_heading & ~is_statement & (is_heading.mean() < 0.5)).then(
        pl.format("the text under '{}' is empty", _HEADING)
    )


def _select_label(line: pl.Expr) -> pl.Expr:
    return line.str.extract(_LABEL)


def _split_lines(documents: pl.DataFrame) -> pl.DataFrame:
    lines = documents.select("index", line=_TEXT.str.split("\n")).explode("line")
    return lines.with_columns(label=_select_label(pl.col("line")))


def _find_template_labels(documents: pl.DataFrame) -> pl.Series:
    """Find the labels that most sources have, such as those of a use case."""
    uses = _split_lines(documents).drop_nulls().group_by("label").agg(pl.n_unique("index"))
    return uses.filter(pl.col("index") >= max(_MIN_SOURCES, documents.height / 2))["label"]


def _find_empty_labels(documents: pl.DataFrame) -> Iterator[FoundFault]:
    """Find the template's fields that have no text before the next one starts."""
    starts_field = pl.col("label").is_in(_find_template_labels(documents).implode())
    line = pl.col("line")
    fields = (
        _split_lines(documents)
        .select(
            "index",
            label=pl.when(starts_field).then("label").forward_fill().over("index"),
            line=pl.when(starts_field).then(line.str.replace(_LABEL, "")).otherwise(line),
        )
        .drop_nulls("label")
        .group_by("index", "label", maintain_order=True)
        .agg(is_empty=line.str.join(" ").str.contains(_PLACEHOLDER))
        .with_columns(
            filled=(~pl.col("is_empty")).sum().over("label"), total=pl.len().over("label")
        )
        .filter("is_empty", pl.col("filled") >= (_MIN_FILLED * pl.col("total")).floor())
    )
    for index, label, filled in fields.select("index", "label", "filled").iter_rows():
        yield _make_empty_field(index, f"field '{label}'", filled, "sources")


def _find_empty_statements(documents: pl.DataFrame) -> Iterator[FoundFault]:
    is_empty = pl.col("body").str.contains(_PLACEHOLDER)
    # A title that is a whole statement needs no text below it.
    is_missed = pl.col("is_item") | (pl.col("body").str.strip_chars() != "") | (_WORD_COUNT == 0)
    filled = documents.remove(is_empty).height
    if filled >= documents.height / 2:
        for index in documents.filter(is_empty, is_missed, _STATES_NOTHING)["index"]:
            yield _make_empty_field(index, "text", filled, "sources")


def _find_empty_issue_fields(issues: pl.DataFrame) -> Iterator[FoundFault]:
    without_text = issues.filter(pl.col("body").str.contains(_PLACEHOLDER))["index"]
    for index in without_text:
        yield _make_empty_field(index, "description", issues.height - len(without_text), "issues")
    is_resolved = IS_FIXED | pl.col("resolution").is_null().all() & pl.col("closed").is_null().all()
    for index in issues.filter(is_resolved, pl.col("closed").is_null())["index"]:
        yield FoundFault(
            index=index,
            fault=Fault.EMPTY_FIELD,
            evidence="Its closing time is empty, and a fix mostly lands just before that time.",
            remedy="Export the column that says when an issue was resolved.",
            action="Export the issues with their closing times",
        )


def _make_empty_field(index: int, field: str, filled: int, others: str) -> FoundFault:
    elsewhere = f", though {filled:,} other {others} fill it in" if filled > 1 else ""
    return FoundFault(
        index=index,
        fault=Fault.EMPTY_FIELD,
        evidence=f"Its {field} is empty{elsewhere}.",
        remedy="Fill it in, and name the things and actions concerned.",
        action=f"Fill in the empty {field}",
    )


def _find_system_wide(documents: pl.DataFrame) -> Iterator[FoundFault]:
    # In a long text, such a phrase is only an aside.
    opening = _TEXT.str.replace_all(r"\s+", " ").str.head(300)
    found = documents.select("index", opening.str.extract(_SYSTEM_WIDE, 0)).drop_nulls()
    for index, phrase in found.iter_rows():
        yield make_cross_cutting(index, f"It is about the whole system: it says '{phrase}'.")


def make_cross_cutting(index: int, evidence: str, words: list[str] | None = None) -> FoundFault:
    return FoundFault(
        index=index,
        fault=Fault.CROSS_CUTTING,
        evidence=evidence,
        remedy="Name the component that is responsible for it, or link it by hand.",
        action="Name a component in the sources that fit too many, or link them by hand",
        words=words or (),
    )
