"""The markers that requirement tools define for code. Any id can stand in one."""

import re
from collections.abc import Iterator

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.links import DECLARED
from tracemend.read.tools.items import meaning
from tracemend.read.tools.recognition import OFT_ID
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
_SIGN = r"@relation|@sdoc|@need-ids|:need:`|~[0-9]"
_NAME = re.compile(rf"{OFT_ID}|{_ID}")
_MASKED = [*_PATTERNS, re.compile(rf"(?<![A-Za-z]){OFT_ID}")]


def find_tags(sources: Artifacts, targets: Artifacts) -> Declarations:
    """The sources are documents. A tag for an earlier revision of an item dangles."""
    tagged = targets.table.filter(
        ~is_item(), pl.any_horizontal(pl.col("title", "body").str.contains(_SIGN))
    ).select("id", "kind", "collection", "line", "title", "body", relation=usual_relation())
    names, links, cited = Names(sources), [], []
    for target, kind, collection, first, title, body, usual in tagged.iter_rows():
        for line, name, role in sorted(_tags(f"{title}\n{body}"), key=lambda tag: tag[0]):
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


def _tags(text: str) -> Iterator[tuple[int, str, str | None]]:
    """Each id in a tag, with the tag's line, from 0, and its role."""
    for pattern in _PATTERNS:
        line = counted_to = 0
        for found in pattern.finditer(text):
            line += text.count("\n", counted_to, found.start())
            counted_to = found.start()
            for name in _NAME.findall(found["ids"]):
                yield line, name.rstrip("."), found.groupdict().get("role")
