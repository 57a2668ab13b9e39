"""Parse a file with tree-sitter, and walk its tree as far as the functions."""

from __future__ import annotations

import re
import time
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from tracemend.readers.code.syntax import Definition, Found, Grammar, Scan, Site, children_of_type

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_COMMENTS = frozenset({"comment", "line_comment", "block_comment", "documentation_comment"})
_MAX_DEPTH = 100  # of nodes; deeper ones are not searched
# Recovery from errors can take quadratic time. Code takes about a twentieth of this limit.
_MAX_SECONDS_PER_BYTE = 4e-6
_ALWAYS_QUICK_BYTES = 50_000
_CHUNK_BYTES = 1024
# Such nesting takes gigabytes at the end of the file, where no time limit can stop the parser.
_ENDLESS_TYPE_ARGUMENTS = re.compile(rb"<(?:\s*+\w[\w\s.,?:]*+<){200}")
_INDENT = re.compile(rb"[ \t]*")


class _DoesNotParseError(Exception):
    """The file has a syntax error outside the bodies of its functions, or is no code at all."""


def scan_tree(grammar: Grammar, source: bytes, is_test_file: bool) -> Scan:
    """Find the definitions and the comments in a file. One that does not parse has none."""
    prepared = grammar.prepare(source)
    walker = _Walker(grammar, source, is_test_file)
    try:
        # Some grammars need a line end after the last statement.
        walker.visit(_parse(grammar.loader, prepared.source + b"\n"), (), 0)
    except _DoesNotParseError:
        return Scan()
    scan = walker.scan
    scan.comments = sorted([*scan.comments, *prepared.comments])
    for span in prepared.disabled:
        scan.definitions.append(Found(Definition("disabled", ()), (), span, span[0]))
    scan.definitions.sort(key=lambda found: found.span[0])
    return scan


def _parse(loader: str, source: bytes) -> Node:
    """Parse a text, giving up on a large one that takes far longer than any code does."""
    from tree_sitter import Parser

    if _ENDLESS_TYPE_ARGUMENTS.search(source):
        raise _DoesNotParseError
    parser = Parser(_load_language(loader))
    if len(source) < _ALWAYS_QUICK_BYTES:
        return parser.parse(source).root_node
    deadline = time.thread_time() + 1 + len(source) * _MAX_SECONDS_PER_BYTE

    def read(start: int, _: object) -> bytes:
        return source[start : start + _CHUNK_BYTES] if time.thread_time() < deadline else b""

    root = parser.parse(read).root_node
    if time.thread_time() >= deadline:
        raise _DoesNotParseError
    return root


@cache
def _load_language(loader: str) -> Language:
    from tree_sitter import Language

    module, function = loader.split(".")
    return Language(getattr(import_module(module), function)())


class _Walker:
    """Applies a grammar's rules to the nodes outside of functions."""

    def __init__(self, grammar: Grammar, source: bytes, is_test_file: bool) -> None:
        self.scan = Scan()
        self._grammar, self._source, self._is_test_file = grammar, source, is_test_file

    def visit(self, node: Node, owners: tuple[Definition, ...], depth: int) -> None:
        """Search a node's children."""
        grammar, is_error = self._grammar, node.is_error
        if is_error and not grammar.has_gaps:
            raise _DoesNotParseError
        if depth > _MAX_DEPTH:
            return
        attributes: list[Node] = []
        comment = None
        for child in node.named_children:
            type = child.type
            is_comment = type in _COMMENTS
            if is_comment and child.child_by_field_name("inner"):
                continue  # Rust's `//!` is about the module around it
            if is_comment and self._source[child.start_byte] != ord("@"):
                self.scan.comments.append((child.start_byte, child.end_byte))
                comment = child
                continue
            if is_comment or type in grammar.attributes:  # `prepare` may hide one as a comment
                self.scan.attributes.append((child.start_byte, child.end_byte))
                attributes.append(child)
                continue
            # What is indented within an error may be a member of a class that did not parse.
            if not (is_error and self._indent_at(child.start_byte)):
                found = self._read(child, owners, attributes, comment)
                if not found:
                    if type in grammar.containers or type == "ERROR":
                        self.visit(child, owners, depth + 1)
                elif found.body:
                    if found.body != child:  # Python has the first member's comments out here
                        comments = children_of_type(child, *_COMMENTS)
                        self.scan.comments += [(c.start_byte, c.end_byte) for c in comments]
                    self.visit(found.body, (*owners, found), depth + 1)
                elif found.kind == "package":
                    owners = (*(owner for owner in owners if owner.kind != "package"), found)
            attributes, comment = [], None

    def _read(
        self, node: Node, owners: tuple[Definition, ...], before: list[Node], comment: Node | None
    ) -> Definition | None:
        """Apply the node's rule, if it has one, and record the definition if it parsed soundly."""
        if not (rule := self._grammar.rules.get(node.type)):
            return None
        inside, own_start = self._split_attributes(node)
        site = Site(node, self._source, self._is_test_file, owners, (), comment)
        site.attributes = [site.text(attribute) for attribute in (*before, *inside)]
        found = rule(site)
        if not found or found.kind in ("namespace", "package"):
            return found
        if node.has_error and not self._is_closed(node):
            if not self._grammar.has_gaps:
                raise _DoesNotParseError
        elif found.kind == "disabled" or (found.name and found.name[-1]):
            span = node.start_byte, node.end_byte
            self.scan.definitions.append(Found(found, owners, span, own_start))
        return found

    def _split_attributes(self, node: Node) -> tuple[list[Node], int]:
        """Return the attributes that are part of a node, and the byte at which the rest starts."""
        attributes, own_start = [], None
        for child in node.children:
            type = child.type
            for part in child.children if type == "modifiers" else (child,):
                if part.type in self._grammar.attributes:
                    attributes.append(part)
                elif own_start is None and not part.is_extra:
                    own_start = part.start_byte
            if own_start is not None:
                break
        return attributes, node.start_byte if own_start is None else own_start

    def _is_closed(self, node: Node) -> bool:
        """Tell whether a node with an error in it ends where it should: in line with its start."""
        last = node.end_byte - 1
        is_bracket = self._source[last : last + 1] in (b"}", b")")
        return is_bracket and self._indent_at(last) == self._indent_at(node.start_byte)

    def _indent_at(self, byte: int) -> bytes:
        indent = _INDENT.match(self._source, self._source.rfind(b"\n", 0, byte) + 1)
        return indent[0] if indent else b""
