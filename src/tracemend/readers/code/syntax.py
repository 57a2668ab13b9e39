"""What a language declares about itself, and small tools for reading its syntax tree."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from tree_sitter import Node

Kind: TypeAlias = Literal["function", "class", "test", "namespace"]


@dataclass(slots=True)
class Definition:
    """What a rule says about a node: a function, a test case, a class or a namespace."""

    kind: Kind
    name: Sequence[str]  # several parts where it names its owner, as `Pump::stop` does
    body: Node | None = None  # where its members are
    signature: str | None = None  # tells it from others of that name
    display_name: str | None = None  # what a test runner may print in place of the name


@dataclass(frozen=True, slots=True)
class Context:
    """Where a node stands."""

    source: bytes
    is_test_file: bool  # going by its path
    owners: tuple[Definition, ...] = ()  # the outermost first

    def text(self, node: Node | None) -> str:
        """Return a node's text on one line, or nothing if there is no node."""
        if node is None:
            return ""
        return " ".join(self.source[node.start_byte : node.end_byte].decode().split())

    def field(self, node: Node, name: str) -> str:
        """Return the text of one of a node's fields."""
        return self.text(node.child_by_field_name(name))


Rule: TypeAlias = "Callable[[Node, Context], Definition | None]"


@dataclass(frozen=True, kw_only=True, eq=False)
class Language:
    """How to find the definitions of one language. The collections hold types of node."""

    extensions: Sequence[str]
    grammar: str  # the function that returns it, as `module.function`
    rules: Mapping[str, Rule] = field(default_factory=dict)
    containers: Collection[str] = ()  # searched for definitions, and no part of their names
    attributes: Collection[str] = ()  # decorators and annotations
