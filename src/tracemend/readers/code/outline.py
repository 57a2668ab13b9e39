"""List the definitions in one file's text."""

from __future__ import annotations

from collections import Counter
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from tracemend.readers.code.languages import LANGUAGES
from tracemend.readers.code.syntax import Context, Definition

if TYPE_CHECKING:
    import tree_sitter


class Entry(NamedTuple):
    """One definition. Lines count from 1."""

    name: str
    kind: str
    parent: str | None
    start: int
    first: int
    last: int
    signature: str | None
    report_names: list[list[str]] | None


def outline(text: str, language: str, is_test_file: bool) -> list[Entry]:
    """List a file's definitions in the order of their lines."""
    from tree_sitter import Parser

    declared, source = LANGUAGES[language], text.encode()
    entries: list[Entry] = []
    leading: dict[int, int] = {}
    seen: Counter[str] = Counter()

    def visit(node: tree_sitter.Node, owners: tuple[Definition, ...], parent: str | None) -> None:
        for child in node.named_children:
            first, last = child.start_point[0] + 1, child.end_point[0] + 1
            if child.type == "comment" or child.type in declared.attributes:
                leading[last] = leading.get(first - 1, first)
            elif child.type in declared.containers:
                visit(child, owners, parent)
            elif (rule := declared.rules.get(child.type)) and (
                found := rule(child, Context(source, is_test_file, owners))
            ):
                parts = [part for owner in (*owners, found) for part in owner.name]
                seen[name := ".".join(parts)] += 1
                name += f"#{seen[name]}" if seen[name] > 1 else ""
                reported = [parts] if found.kind == "test" else None
                start = leading.get(first - 1, first)
                entries.append(Entry(name, found.kind, parent, start, first, last, None, reported))
                if found.body:
                    visit(child, (*owners, found), name)

    visit(Parser(_load_grammar(declared.grammar)).parse(source).root_node, (), None)
    return entries


@cache
def _load_grammar(name: str) -> tree_sitter.Language:
    from tree_sitter import Language

    module, function = name.split(".")
    return Language(getattr(import_module(module), function)())
