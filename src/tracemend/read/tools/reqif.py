"""ReqIF: a requirement for each object, with the relations that it takes part in."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from tracemend.read.documents.outline import Cite, Document
from tracemend.read.layout import Layout
from tracemend.read.tools.items import FILE, STAND_IN, ToolFile, item, meaning
from tracemend.read.tools.reqif_files import reqif_roots
from tracemend.read.tools.reqif_objects import Content, SpecObject, SpecRelation

# The names of the ProSTEP implementation guide, then those that tools used before it.
ATTRIBUTES = Layout(
    {
        "id": ["ReqIF.ForeignID", "IE PUID", "UID", "ID", "Object Identifier", "Requirement ID"],
        "title": ["ReqIF.Name", "ReqIF.ChapterName", "Object Heading", "Title", "Name", "Summary"],
        "body": ["ReqIF.Text", "Object Text", "Text", "Statement", "ReqIF.Description",
                 "Description", "DESC"],
    },
    required=[],
)  # fmt: skip
_CHAPTER = ("ReqIF.ChapterName", "Object Heading")
_STRUCTURE = re.compile(r"(?i:heading|section|chapter|folder)|TEXT")


def read_reqif(file: ToolFile) -> list[Document]:
    contents = [Content(root) for root in reqif_roots(file.path, file.data).values()]
    # The documents of an archive repeat the objects that they share.
    objects = list({o.identifier: o for c in contents for o in c.objects()}.values())
    relations = [relation for content in contents for relation in content.relations()]
    fields = _fields(objects, ATTRIBUTES.choosing(file.columns))
    ids = _ids(objects, fields)
    cites = _cites(relations, objects, ids, file.skipped)
    linked = {end for relation in relations for end in (relation.source, relation.target)}
    documents: list[tuple[Document, bool, bool]] = []
    for found, own in zip(objects, fields, strict=True):
        document = _document(found, own, ids[found.identifier], cites[found.identifier])
        is_chapter = own.get("title") in _CHAPTER and not document.body
        is_heading = is_chapter or bool(_STRUCTURE.fullmatch(found.type))
        if dict(document.attributes).get("ReqIF.ForeignDeleted") in ("true", "1"):
            file.skipped["deleted objects"] += 1
        elif not (document.title or document.body or found.identifier in linked):
            file.skipped["objects without text"] += 1
        elif found.type != STAND_IN:
            documents.append((document, is_heading, found.identifier in linked))
    # A heading counts where something is linked to it, or where there is nothing else.
    are_all_headings = all(is_heading for _, is_heading, _ in documents)
    kept = [
        d
        for d, is_heading, is_linked in documents
        if are_all_headings or is_linked or not is_heading
    ]
    file.skipped["headings"] += len(documents) - len(kept)
    return kept


def _document(
    found: SpecObject, own: Mapping[str, str], identifier: str, cites: Sequence[Cite]
) -> Document:
    texts = {name: value.text for name, value in found.values.items()}
    title = texts[own["title"]] if "title" in own else found.name
    # Where no attribute has a name that tells, whatever is prose is the text.
    prose = [own["body"]] if "body" in own else [] if "title" in own else _prose(found, own)
    others = [pair for pair in texts.items() if pair[0] not in (*own.values(), *prose)]
    return item(
        *(identifier, title, "\n".join(texts[name] for name in prose)),
        type=found.type,
        place=f"line {found.line}",
        cites=cites,
        attributes=[*others, ("IDENTIFIER", found.identifier)],
    )


def _fields(objects: Sequence[SpecObject], layout: Layout) -> list[dict[str, str]]:
    """For each object, the attribute that holds each of our fields."""

    @cache
    def among(names: tuple[str, ...]) -> dict[str, str]:
        return {field: names[at] for field, at in layout.match(names).items()}

    return [among(tuple(name for name, v in o.values.items() if v.text)) for o in objects]


def _prose(found: SpecObject, own: Mapping[str, str]) -> list[str]:
    return [
        name
        for name, (text, is_prose) in found.values.items()
        if text and is_prose and name not in own.values() and not name.startswith("ReqIF.")
    ]


def _ids(objects: Sequence[SpecObject], fields: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """The id that the tool shows. Numbers start again in each DOORS module, so where ids
    repeat, the module's name goes before them; failing that, the internal id serves."""
    shown = [
        o.values[own["id"]].text if "id" in own else o.identifier
        for o, own in zip(objects, fields, strict=True)
    ]
    shown = [o.prefix * id.isdecimal() + id for o, id in zip(objects, shown, strict=True)]
    counts = Counter(shown)
    clashing = {o.specification for o, id in zip(objects, shown, strict=True) if counts[id] > 1}
    if len(clashing) > 1:
        shown = [
            f"{o.specification}/{id}" if o.specification in clashing - {""} else id
            for o, id in zip(objects, shown, strict=True)
        ]
        counts = Counter(shown)
    pairs = zip(objects, shown, strict=True)
    return {o.identifier: id if counts[id] == 1 else o.identifier for o, id in pairs}


def _cites(
    relations: Sequence[SpecRelation],
    objects: Sequence[SpecObject],
    ids: Mapping[str, str],
    skipped: Counter[str],
) -> Mapping[str, list[Cite]]:
    """A relation belongs to its source, unless only its target is a requirement of this file."""
    stand_ins = {o.identifier: o for o in objects if o.type == STAND_IN}
    cites = defaultdict(list)
    for source, target, kind in relations:
        holder, other = (source, target)
        if source not in ids or source in stand_ins:
            holder, other = target, source
        if holder not in ids:
            skipped["relations between objects of other files"] += 1
        elif other in stand_ins:
            stand_in = stand_ins[other]
            is_file = "DESC" in stand_in.values and stand_in.values["DESC"].text == FILE
            cites[holder].append(Cite(stand_in.name, FILE if is_file else meaning(kind)))
        else:
            cites[holder].append(Cite(ids.get(other, other), meaning(kind)))
    return cites
