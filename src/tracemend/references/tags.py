"""The markers that requirement tools define for code. Any id can stand in one."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.core.links import DECLARED
from tracemend.read.tools.items import meaning
from tracemend.read.tools.recognition import OFT_ID, OFT_NAME
from tracemend.references.declared import Declarations
from tracemend.references.names import Names, dangling
from tracemend.references.roles import is_item, usual_relation

_ID = r"[A-Za-z][\w./-]*+"
_GAP = r"[\s#*/!]*+"  # a marker may go on in the next line of its comment
_TAGS = [
    # StrictDoc: @relation(REQ-1, REQ-2, scope=file, role=Test), and the older @sdoc[REQ-1]
    rf"@(?:relation|sdoc)[(\[{{]{_GAP}(?P<ids>{_ID}(?:,{_GAP}{_ID}(?!=))*+)"
    rf"(?:,{_GAP}scope=\w+)?(?:,{_GAP}role=(?P<role>[\w-]+))?{_GAP}[)\]}}]",
    # OpenFastTrace: [impl->dsn~login~1], [dsn~lock~2->req~login~1>>impl,utest]
    rf"\[ *(?P<role>[A-Za-z]+)(?:~[\w.-]*~\d+)? *-> *(?P<ids>{OFT_ID}(?: *, *{OFT_ID})*+) *"
    r"(?:>>[A-Za-z, ]+)?\]",
    # sphinx-needs: the marker of sphinx-codelinks, and the role in a docstring
    rf"@need-ids: *(?P<ids>{_ID}(?: *, *{_ID})*+)",
    rf":need:`(?:[^`<\n]*<)?(?P<ids>{_ID})>?`",
]
_PATTERNS = [re.compile(tag) for tag in _TAGS]
_SHORT_TAG = re.compile(rf"\[\[ *({OFT_NAME}):(\d+)\]\]")  # OpenFastTrace: [[login:1]]
_SIGN = r"@relation|@sdoc|@need-ids|:need:`|~[0-9]|:[0-9]+\]\]"
_NAME = re.compile(rf"{OFT_ID}|{_ID}")
_MASKED = [*_PATTERNS, _SHORT_TAG, re.compile(rf"(?<![A-Za-z]){OFT_ID}")]


def find_tags(sources: Artifacts, targets: Artifacts) -> Declarations:
    """The sources are documents. A tag for an earlier revision of an item dangles."""
    tagged = targets.table.filter(
        ~is_item(), pl.any_horizontal(pl.col("title", "body").str.contains(_SIGN))
    ).select("id", "kind", "collection", "line", "title", "body", relation=usual_relation())
    names, links, cited = Names(sources), [], []
    in_full = _by_short_name(sources) if tagged.height else {}
    for target, kind, collection, first, title, body, usual in tagged.iter_rows():
        text = _spelt_out(f"{title}\n{body}", in_full)
        for line, name, role in sorted(_tags(text), key=lambda tag: tag[0]):
            cited.append((target, name))
            if source := names.find(name, collection):
                origins = ("title", f"line {(first or 1) + line - 1}")
                origin = (("subject", "message") if kind == "commit" else origins)[line > 0]
                relation = usual if usual == "reverts" else meaning(role) or usual
                links.append((source, target, relation, origin, False))
    others = Names(targets.filter(pl.col("kind") == "document"))
    return Declarations(pl.DataFrame(links, DECLARED, orient="row"), dangling(cited, names, others))


def mask_tags(artifacts: Artifacts) -> Artifacts:
    """Without tags and OpenFastTrace ids, whose words name the item. Lines stay in place."""

    def blanked(text: str) -> str:
        for pattern in _MASKED:
            text = pattern.sub(lambda found: " " + "\n" * found[0].count("\n"), text)
        return text

    def masked(texts: pl.Series) -> pl.Series:
        rows = texts.str.contains(_SIGN).arg_true()
        return texts.clone().scatter(
            rows, pl.Series(map(blanked, texts.gather(rows)), dtype=pl.String)
        )

    return artifacts.with_columns(*(masked(artifacts[name]) for name in ("title", "body", "diff")))


def _by_short_name(sources: Artifacts) -> dict[str, str]:
    """`type~name` for each name that a short tag can only mean in one way.

    The tag leaves the type and a prefix of the name to OpenFastTrace's configuration. Of several
    types it means the one that needs code, which is whatever no item is.
    """
    items = sources.table.select(unqualified_ids(), "attributes").filter(
        pl.first().str.contains(f"^{OFT_ID}$")
    )
    types = {identifier.partition("~")[0] for identifier in items.to_series()}
    fitting: dict[str, dict[str, bool]] = defaultdict(dict)
    for identifier, attributes in items.iter_rows():
        needs = " ".join(field["value"] for field in attributes or () if field["name"] == "Needs")
        needs_code = not types.issuperset(re.findall(r"\w+", needs))
        kind, name, _ = identifier.split("~")
        parts = name.split(".")
        for at in range(len(parts)):
            fitting[".".join(parts[at:])][f"{kind}~{name}"] = needs_code
    meant = {
        short: [name for name, needs_code in fits.items() if needs_code or len(fits) == 1]
        for short, fits in fitting.items()
    }
    return {short: names[0] for short, names in meant.items() if len(names) == 1}


def _spelt_out(text: str, in_full: Mapping[str, str]) -> str:
    """With short tags as long ones, whose role says nothing."""
    return _SHORT_TAG.sub(
        lambda tag: f"[any->{in_full[tag[1]]}~{tag[2]}]" if tag[1] in in_full else tag[0], text
    )


def _tags(text: str) -> Iterator[tuple[int, str, str | None]]:
    """Each id in a tag, with the tag's line, from 0, and its role."""
    for pattern in _PATTERNS:
        line = counted_to = 0
        for found in pattern.finditer(text):
            line += text.count("\n", counted_to, found.start())
            counted_to = found.start()
            for name in _NAME.findall(found["ids"]):
                yield line, name.rstrip("."), found.groupdict().get("role")
