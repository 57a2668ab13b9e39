"""What a language's module declares, and what its rules are given and return."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from tree_sitter import Node

# A namespace and a package get no id. A namespace is part of its members' ids, and a package only
# of the names in test reports. `disabled` is code that has been switched off.
Kind: TypeAlias = Literal["function", "class", "test", "namespace", "package", "disabled"]
Span: TypeAlias = tuple[int, int]  # a first byte, and the byte after the last
Rule: TypeAlias = "Callable[[Site], Definition | None]"

STRING = r'"(?:[^"\\]|\\.)*"'

_ESCAPE = re.compile(r"\\(u\{[0-9a-fA-F]{1,5}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_SPACE_BY_PUNCTUATION = re.compile(r" (?!\w)|(?<!\w) ")
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>|\[[^\[\]]*\]|\([^()]*\)")
_MAX_TYPE_DEPTH = 10


@dataclass(slots=True)
class Definition:
    """What a rule says about a node."""

    kind: Kind
    name: Sequence[str]  # several parts where it names its owner, as `Pump::stop` does
    body: Node | None = None  # where its members are; a package without one lasts to the end
    signature: str | None = None  # tells it from others of that name
    display_names: Sequence[str] = ()  # what a test runner may print in place of the name
    bases: Sequence[str] = ()  # the classes that it inherits from
    attributes: Sequence[str] = ()  # a class's own, for the rules of its members
    replaces: bool = False  # an earlier definition of this name no longer exists


@dataclass(slots=True)
class Site:
    """A node that may be a definition, and where it stands."""

    node: Node
    source: bytes
    is_test_file: bool  # going by its path
    owners: tuple[Definition, ...]  # the outermost first
    attributes: Sequence[str]  # the text of its decorators or annotations
    comment: Node | None  # the one straight above it

    @property
    def owner(self) -> Definition | None:
        """The class that the node is a member of."""
        return self.owners[-1] if self.owners and self.owners[-1].kind == "class" else None

    def child(self, field: str) -> Node | None:
        return self.node.child_by_field_name(field)

    def text(self, node: Node | None) -> str:
        """Return a node's text, or nothing if there is no node."""
        return self.source[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def field(self, name: str, of: Node | None = None) -> str:
        """Return the text of a field of this node, or of another."""
        return self.text((of or self.node).child_by_field_name(name))

    def mentions(self, pattern: re.Pattern[bytes]) -> bool:
        """Tell whether the pattern occurs in the node's text."""
        return bool(pattern.search(self.source, self.node.start_byte, self.node.end_byte))


class Prepared(NamedTuple):
    """A copy of a file that its grammar can parse. Each byte is where it was."""

    source: bytes
    comments: Sequence[Span] = ()  # those that were removed
    disabled: Sequence[Span] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Grammar:
    """How to find the definitions of one language. The collections hold types of node."""

    loader: str  # the function that returns the tree-sitter grammar, as `module.function`
    rules: Mapping[str, Rule]
    containers: Collection[str] = ()  # searched for definitions, unless a rule finds one
    attributes: Collection[str] = ()  # what stands before a definition and belongs to it
    prepare: Callable[[bytes], Prepared] = Prepared
    has_gaps: bool = False  # valid code often fails to parse, so what did parse is kept


class Found(NamedTuple):
    """A definition and its place."""

    definition: Definition
    owners: tuple[Definition, ...]
    span: Span
    own_start: int  # the first byte after its attributes


@dataclass
class Scan:
    """What was found in a file, in its order. Nothing inside a function is listed."""

    definitions: list[Found] = field(default_factory=list)
    comments: list[Span] = field(default_factory=list)
    attributes: list[Span] = field(default_factory=list)  # those outside their definition's span


def child_of_type(node: Node | None, *types: str) -> Node | None:
    """Return a node's first child of one of these types."""
    return next(iter(children_of_type(node, *types)), None)


def children_of_type(node: Node | None, *types: str) -> list[Node]:
    return [child for child in node.named_children if child.type in types] if node else []


def operands(node: Node | None) -> list[Node]:
    """List a node's children, without punctuation and comments."""
    return [child for child in node.named_children if not child.is_extra] if node else []


def join_types(types: Iterable[str]) -> str:
    """Write types as a signature, in a way that does not depend on their layout."""
    return _SPACE_BY_PUNCTUATION.sub("", " ".join(",".join(filter(None, types)).split()))


def without_arguments(text: str) -> str:
    """Remove all that stands in brackets: `a::Map<K, V>` gives `a::Map`."""
    for _ in range(_MAX_TYPE_DEPTH):
        text, count = _TYPE_ARGUMENTS.subn("", text)
        if not count:
            break
    return text


def simple_name(type: str) -> str:
    """Return a type's own name: `&a::Map<K, V>` gives `Map`."""
    words = re.findall(r"\w+", without_arguments(type)) or re.findall(r"\w+", type)
    return words[-1] if words else type


def unescape(text: str) -> str:
    """Return the value of what stands between a string literal's quotes."""

    def replace(escape: re.Match[str]) -> str:
        if len(escape[1]) == 1:
            return {"n": "\n", "t": "\t", "r": "\r", "\n": ""}.get(escape[1], escape[1])
        return chr(int(escape[1].strip("ux{}"), 16))

    # Two escapes may spell the halves of one character.
    halves = _ESCAPE.sub(replace, text).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "replace")


def string_value(text: str) -> str:
    """Join the values of the double-quoted strings in an expression."""
    return "".join(unescape(literal[1:-1]) for literal in re.findall(STRING, text))


def attribute_names(attributes: Iterable[str]) -> set[str]:
    """Return the own names of decorators or annotations: `@a.b.Test(x)` gives `Test`."""
    names: set[str] = set()
    for attribute in attributes:
        listed = without_arguments(re.sub(STRING, "", attribute).strip("@#[] "))
        names.update(map(simple_name, listed.split(",")))
    return names


def named(kind: Kind, body: str = "body") -> Rule:
    """Make the rule for a node with a field `name`. Any but a function has its members read."""

    def rule(site: Site) -> Definition:
        members = None if kind == "function" else site.child(body)
        return Definition(kind, [site.field("name")], members)

    return rule


def package(site: Site) -> Definition:
    """Read a package or a namespace that is no part of its members' ids."""
    name = site.child("name") or child_of_type(
        site.node, "identifier", "scoped_identifier", "qualified_identifier"
    )
    # Some versions of the C# grammar nest the rest of the file in `namespace A;`.
    has_members = any(child.type.endswith("_declaration") for child in site.node.named_children)
    body = site.node if has_members else site.child("body")
    return Definition("package", re.findall(r"\w+", site.text(name)), body)
