"""Find the requirements in the structure of any prose document.

Headings, tables and paragraphs each give candidates: passages with an id in a defining position.
Those that only mention, show or restate an id are dropped, and the rest are the requirements.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate

from tracemend.readers.documents.candidates import (
    HEADING_LAYOUT,
    Candidate,
    drop_restatements,
    group_by_series,
    series_name,
)
from tracemend.readers.documents.contexts import Context, find_contexts, is_summary_heading
from tracemend.readers.documents.files import DocumentFile, FileContents
from tracemend.readers.documents.labels import NORMATIVE, id_prefix, is_clause_of, is_other_name
from tracemend.readers.documents.leftovers import Leftovers
from tracemend.readers.documents.outline import Unread, distinctive_ids, file_stem
from tracemend.readers.documents.paragraphs import (
    Part,
    find_passages,
    split_at_late_ids,
    split_into_parts,
)
from tracemend.readers.documents.prose_tables import TableFindings, find_in_tables
from tracemend.readers.documents.sections import Sections
from tracemend.readers.documents.structure import Block, Kind, Structure

# With less of the text, and no other sign, the ids are those of a list of references or changes.
_MIN_TEXT_SHARE = 0.2
REQUIREMENT_PREFIX = re.compile(r"(?i)\w*REQ\w*|N?FR|RN?F|RQ|S[RWY]S?|[SH]WR|[HL]LR|U[CRS]|BR")
_CITED_DOCUMENT = re.compile(r"RD[-_.]?\d+")
_CHANGE_WORD = re.compile(
    r"(?i)\b(?:add|remov|delet|chang|updat|renam|reword|withdraw|fix)e?[dn]\b"
)
_CITED_ID = re.compile(r"\b[A-Z][A-Za-z_.-]{0,40}\d[\w.-]*", re.ASCII)
# `UC-12`, but not a document's version or date, as in `SRS_V2`.
_NAME_OF_ONE = re.compile(r"(?!.*V[\d._]+$|.*(?:19|20)\d\d)(?=.*[A-Z])[^a-z]*\d")


def find_requirements(file: DocumentFile, structure: Structure, format: str) -> FileContents | None:
    """Return the requirements that have ids, or None if the file is not divided by ids.

    What looks like a requirement and is not among them is appended to `file.unread`.
    """
    finder = _Finder(file, structure)
    found = finder.find()
    if not structure.items and not found:
        if file.split == "auto" and (file.is_explicit or not _is_named_for_one(file)):
            finder.leftovers(found).record_undivided(file)
        return None
    if not structure.items and _stays_whole(file, found):
        reason = "is in a file whose name makes it one requirement; rename the file"
        file.unread.extend(
            Unread(file.name, reason, each.document.location, each.id)
            for each in found
            if each.says_shall and not is_clause_of(each.id, file_stem(file.name))
        )
        return None
    finder.leftovers(found).record(file)
    ways = dict.fromkeys(["item"] * bool(structure.items) + [each.way for each in found])
    return FileContents(
        f"{format} by {' and '.join(ways)}",
        [*structure.items, *(each.document for each in found)],
        tables=list({id(each.source): each.source for each in found if each.source}.values()),
        is_split_by_heading="heading" in ways,
    )


def _stays_whole(file: DocumentFile, found: Sequence[Candidate]) -> bool:
    """Whether a file in a folder is one requirement, as `UC-12.docx` is, whatever it lists."""
    name = file_stem(file.name)
    if file.is_explicit or file.split == "heading" or any(each.is_requested for each in found):
        return False
    if headed := [each.id for each in found if each.layout == HEADING_LAYOUT]:
        return headed == [name]
    return _is_named_for_one(file) or [each.id for each in found] == [name]


def _is_named_for_one(file: DocumentFile) -> bool:
    return bool(_NAME_OF_ONE.fullmatch(file_stem(file.name)))


class _Finder:
    def __init__(self, file: DocumentFile, structure: Structure) -> None:
        self._file, self._structure = file, structure
        self._sections = Sections(structure)
        self._contexts = find_contexts(structure)
        self._heading_ids = {} if file.split == "row" else self._sections.heading_ids()
        self._owners = self._sections.owners(self._heading_ids)
        self._tables = TableFindings()
        self._passed_over: list[Candidate] = []  # in a defining position, and not taken

    def find(self) -> list[Candidate]:
        """Return the definitions in reading order."""
        structure, split = self._structure, self._file.split
        if split != "heading":
            self._tables = find_in_tables(self._file, structure)
        found = self._find_among(split_into_parts(structure) if split == "auto" else [])
        if not (found or structure.items) and split == "auto":
            found = self._find_among(parts) if (parts := split_at_late_ids(structure)) else []
        return found

    def _find_among(self, parts: list[Part]) -> list[Candidate]:
        structure = self._structure
        passages = find_passages(structure, parts, self._tables.blocks)
        others = self._tables.candidates + passages
        if groups := self._find_groups(others):
            self._heading_ids = {at: id for at, id in self._heading_ids.items() if at not in groups}
            self._owners = self._sections.owners(self._heading_ids)
        found = self._choose(self._find_headed(others), others)
        # The labels that were not chosen are ordinary text of the requirements around them.
        chosen = {(each.at, each.part) for each in found if each.label}
        if len(chosen) < len(passages):
            found = [each for each in found if not each.label]
            found += find_passages(structure, parts, self._tables.blocks, chosen)
        for each in found:
            headings = self._sections.paths[self._sections.of_block[each.at]]
            if each.layout == HEADING_LAYOUT:
                each.document = each.document._replace(headings=headings[:-1])
            else:
                each.document = structure.with_pictures(
                    each.document._replace(headings=headings), structure.lines_of(each.blocks)
                )
        return sorted(found, key=lambda each: (each.at, each.part))

    def leftovers(self, found: list[Candidate]) -> Leftovers:
        return Leftovers(
            structure=self._structure,
            sections=self._sections,
            owners=self._owners,
            contexts=self._contexts,
            tables=self._tables,
            found=found,
            passed_over=self._passed_over,
        )

    def _find_groups(self, others: Sequence[Candidate]) -> set[int]:
        """Return the sections whose ids only group requirements, as `FR-1` groups `FR-1.2`.

        A heading that demands something itself is a requirement, and those are its clauses.
        """
        members = defaultdict(list)
        for each in others:
            owner = self._owners[self._sections.of_block[each.at]]
            if owner is not None and self._contexts[each.at] is Context.BODY:
                outer = self._heading_ids[owner][0]
                if each.id != outer and is_clause_of(each.id, outer):
                    members[owner].append(each)
        taken = {at for own in members.values() for each in own for at in each.blocks}
        for at, block in enumerate(self._structure.blocks if members else ()):
            owner = self._owners[self._sections.of_block[at]]
            if owner is not None and at not in taken and NORMATIVE.search(block.full_text):
                members.pop(owner, None)
        statements = [sum(each.is_normative for each in own) for own in members.values()]
        is_usual = 2 * sum(statements) > sum(map(len, members.values()))
        return set(members) if is_usual and max(statements) > 1 else set()

    def _find_headed(self, others: Sequence[Candidate]) -> list[Candidate]:
        """Return the headings with ids. One alone, such as `RS-232 cables`, may be incidental."""
        sections = self._sections.all
        headed = [
            Candidate(document, list(sections[at].blocks), HEADING_LAYOUT)
            for at, document in self._sections.split_by_id(self._heading_ids).items()
        ]
        owned = sum(owner is not None for owner in self._owners)
        if len(self._heading_ids) == 1 and 3 * owned < len(sections) - 1:
            prefix = id_prefix(headed[0].id)
            has_relatives = any(id_prefix(each.id) == prefix for each in others)
            is_usual = REQUIREMENT_PREFIX.fullmatch(prefix) and (others or headed[0].is_normative)
            is_id = (has_relatives or is_usual) and not is_other_name(headed[0].id)
            if self._file.split == "heading" or not is_id:
                self._heading_ids, self._owners = {}, [None] * len(sections)
                return []
        return headed

    def _choose(self, headed: list[Candidate], others: list[Candidate]) -> list[Candidate]:
        others = self._drop_parts([each for each in others if self._has_own_text(each)])
        numbers = self._sections.outline_numbers((each.id, each.is_normative) for each in others)
        others = [each for each in others if each.is_requested or each.id not in numbers]
        defining = _drop_citations(headed, self._drop_listed(others))
        defining = self._drop_summaries(headed, defining)
        defining = _drop_other_names(headed, defining)
        blocks = self._structure.blocks
        passages = list(accumulate(map(_starts_section, blocks)))
        groups = defaultdict(list)
        for each in [*headed, *defining]:
            passage = passages[each.at] if each.label and not each.table else 0
            groups[each.layout, each.table, passage].append(each)
        found = drop_restatements(groups.values())
        if not (headed or self._structure.items or self._is_main_content(found)):
            return []
        ids = {each.id for each in found}
        self._passed_over = [each for each in others if each.id not in ids]
        return found

    def _owner_id(self, candidate: Candidate) -> str | None:
        """Return the id of the heading that a candidate lies under."""
        owner = self._owners[self._sections.of_block[candidate.at]]
        return None if owner is None else self._heading_ids[owner][0]

    def _has_own_text(self, candidate: Candidate) -> bool:
        """Whether there is more to it than ids and ticks, unlike a row of a trace matrix."""
        label = candidate.label
        if label and not label.rest and not candidate.table and self._owner_id(candidate):
            # `Requirement: SYS-1` in a test case says what it tests.
            return candidate.is_normative and not label.field
        if candidate.is_requested or candidate.is_normative:
            return True
        return bool(re.search(r"\w\w", _CITED_ID.sub("", candidate.text[:500])))

    def _drop_parts(self, candidates: list[Candidate]) -> list[Candidate]:
        """Drop a heading's own clauses, and steps that are numbered anew under each heading."""
        owners = defaultdict(set)
        own = []
        for each in candidates:
            if owner := self._owner_id(each):
                owners[each.id].add(owner)
            if not (owner and is_clause_of(each.id, owner)):
                own.append(each)
        local = {
            series_name(identifier)
            for identifier, above in owners.items()
            if len(above) > 1 and re.search(r"\D0*[01]$", identifier)
        }
        return [
            each for each in own if not (self._owner_id(each) and series_name(each.id) in local)
        ]

    def _drop_listed(self, candidates: list[Candidate]) -> list[Candidate]:
        """Drop those in examples and listings. `History` can also be a feature of the product."""
        in_body = [each for each in candidates if self._contexts[each.at] is Context.BODY]
        # A heading such as `References` may, by a slip in its level, have all the others under it.
        models = in_body or [each for each in candidates if each.is_normative]
        defined = {each.id for each in in_body}
        usual = {(each.layout, id_prefix(each.id)) for each in models}
        defined.update(identifier for identifier, _ in self._heading_ids.values())
        # A trace matrix may quote another document's statements, beside the ids of this one.
        matrices = {
            block.table
            for block, context in zip(self._structure.blocks, self._contexts, strict=True)
            if block.table and context is Context.LISTING
            if not defined.isdisjoint(re.findall(r"[\w.-]*\w", block.full_text))
        }

        def is_defining(each: Candidate) -> bool:
            context = self._contexts[each.at]
            if each.is_requested or context is Context.BODY:
                return True
            if context is not Context.LISTING or self._owner_id(each):
                return False
            if each.id in defined or _CHANGE_WORD.match(each.text):
                return False
            if each.says_shall and each.table not in matrices:
                return True
            is_change = not each.is_normative and _CHANGE_WORD.search(each.text)
            return (each.layout, id_prefix(each.id)) in usual and not is_change

        return list(filter(is_defining, candidates))

    def _drop_summaries(self, headed: list[Candidate], others: list[Candidate]) -> list[Candidate]:
        """Drop those under a heading such as `Summary` whose ids are defined elsewhere."""
        is_summary = [is_summary_heading(section.heading.text) for section in self._sections.all]
        listed = {each for each in others if is_summary[self._sections.of_block[each.at]]}
        defined = {each.id for each in [*headed, *others] if each not in listed}
        return [
            each
            for each in others
            if each not in listed or each.says_shall or each.id not in defined
        ]

    def _is_main_content(self, found: list[Candidate]) -> bool:
        """Whether the ids are what the document is about, where no heading has one."""
        usual = [each for each in found if REQUIREMENT_PREFIX.fullmatch(id_prefix(each.id))]
        statements = [each for each in found if each.is_normative]
        if len(usual) > 1 or len(statements) > 1 or any(each.is_requested for each in found):
            return True
        if statements and (statements == usual or statements[0].says_shall):
            return True
        for members in group_by_series(found).values():
            if {"1", "2", "3"} <= {re.sub(r"^(?:.*\D)?0*", "", each.id) for each in members}:
                return True
        size = sum(len(each.text) for each in found)
        whole = sum(len(block.full_text) for block in self._structure.blocks)
        return len({each.id for each in found}) > 1 and size >= _MIN_TEXT_SHARE * whole


def _starts_section(block: Block) -> bool:
    return block.kind is Kind.HEADING or (block.kind is Kind.BREAK and bool(block.text))


def _drop_citations(headed: list[Candidate], others: list[Candidate]) -> list[Candidate]:
    """Drop the sentences that start by citing an id, unless a whole series is written so."""
    citing = {each for each in others if each.label and each.label.continues_in_lower_case}
    for members in group_by_series([*headed, *others]).values():
        if len(members) > 2 and citing.issuperset(members):
            citing.difference_update(members)
    return [each for each in others if each not in citing]


def _drop_other_names(headed: list[Candidate], others: list[Candidate]) -> list[Candidate]:
    """Drop what is shaped like an id and names something else, such as `RS-232`."""
    known = distinctive_ids(each.id for each in [*headed, *others])
    relatives = Counter(map(id_prefix, known))

    def is_id(each: Candidate, labels_statements: bool) -> bool:
        if each.is_requested:
            return True
        if is_other_name(each.id):
            return False
        if _CITED_DOCUMENT.fullmatch(each.id) or not each.label:
            return each.is_normative or not _CITED_DOCUMENT.fullmatch(each.id)
        prefix, is_marked = id_prefix(each.id), each.label.is_marked
        # Without a separator, only capitals set UC7 apart from a name such as Vector3.
        is_plain = each.id[0].isupper() and (each.id[:-1].isupper() or not each.id.isalnum())
        if each.id in known and is_plain:
            is_set_off = is_marked and (each.is_normative or each.id.isupper())
            return relatives[prefix] > 1 or is_set_off or bool(REQUIREMENT_PREFIX.fullmatch(prefix))
        # `R1` or `REQ-LOGIN` is an id where statements are labelled with the like.
        if labels_statements:
            return is_marked or (each.id.isupper() and each.label.rest[:1].isupper())
        return is_marked and relatives[prefix] > 1 and each.is_normative

    kept = []
    for members in group_by_series(others).values():
        statements = sum(each.says_shall for each in members)
        kept += [each for each in members if is_id(each, 2 * statements > len(members) > 1)]
    return kept
