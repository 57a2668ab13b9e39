"""JavaScript and TypeScript, with the blocks of Jest, Mocha, Vitest and runners like them."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from tracemend.readers.code.syntax import (
    Definition,
    Grammar,
    Site,
    child_of_type,
    named,
    operands,
    simple_name,
    unescape,
    without_arguments,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_WRAPPERS = ("parenthesized_expression", "as_expression", "satisfies_expression")
_MODIFIERS = (
    "(?:\\.(?:only|skip|todo|each|for|concurrent|sequential|serial|parallel|failing|fails?|fixme"
    "|skipIf|runIf|shuffle))*"
)
_SUITE = re.compile(rf"(?:test\.)?(?:[xf]?describe|x?context|suite){_MODIFIERS}")
_TEST = re.compile(rf"(?:Deno\.|QUnit\.)?(?:[xf]?it|x?test|x?specify){_MODIFIERS}")
# A test that runs under a condition: `itIf(isLinux)(…)`, `(isLinux ? it : it.skip)(…)`.
_CONDITION = re.compile(
    r"(?:\(.*\?\s*)?\b(it|test|describe)(?:[._]?(?i:if|unless)(?![a-z])|(?:\.skip)?\s*:)"
)
_HOOK = re.compile(r"(?:test\.)?((?:before|after)(?:Each|All)?)")
_HAS_TESTS = re.compile(
    rb"""(?<![\w.])(?:it|test|describe)(?:\.\w+)*\(\s*(['"`]).{0,300}?\1,\s*(?:async|function|\()"""
)
_HAS_FUNCTION = re.compile(rb"=>|\)\s*[{:]")
_DOTTED_NAME = re.compile(r"[\w$#.]+")
_NOT_A_NAME = frozenset({"module", "exports", "prototype", "this", "window", "globalThis"})
_MAX_CALLS_IN_A_CHAIN = 3


def _function(site: Site, name: list[str], node: Node, signature: str | None = None) -> Definition:
    """Describe a function. One that defines tests is searched for them instead."""
    if site.mentions(_HAS_TESTS):
        return Definition("namespace", name, node)
    return Definition("function", name, signature=signature)


def _declaration(site: Site) -> Definition:
    words = {child.type for child in site.node.children}
    signature = " ".join(word for word in ("static", "set") if word in words) or None
    return _function(site, [site.field("name").strip("'\"")], site.node, signature)


def _class(site: Site, name: list[str] | None = None, node: Node | None = None) -> Definition:
    node = node or site.node
    heritage = site.text(child_of_type(node, "class_heritage")).partition("implements")[0]
    return Definition(
        "class",
        name or [site.field("name", node) or "default"],
        node.child_by_field_name("body"),
        bases=[simple_name(heritage)] if heritage else [],
    )


def _binding(site: Site) -> Definition | None:
    """Read a variable, a property or an assignment, which gives its name to its value."""
    key = next(filter(None, map(site.child, ("name", "key", "property", "left"))), None)
    value = _unwrap(site.child("value") or site.child("right"))
    if not key or not value or not site.mentions(_HAS_FUNCTION):
        return None
    while value.type == "assignment_expression" and (right := value.child_by_field_name("right")):
        value = right
    if key.type == "string":
        return _value(site, [_title(site, key)], value)
    if not _DOTTED_NAME.fullmatch(text := site.text(key)):
        return None
    return _value(site, [part for part in text.split(".") if part not in _NOT_A_NAME], value)


def _export(site: Site) -> Definition | None:
    value = _unwrap(site.child("value"))
    return _value(site, [], value) if value else None


def _value(site: Site, name: list[str], value: Node) -> Definition | None:
    if value.type in _FUNCTIONS:
        return _function(site, name or [site.field("name", value) or "default"], value)
    if value.type == "class":
        return _class(site, name, value)
    if value.type == "object":
        return Definition("namespace", name, value)
    if value.type not in ("call_expression", "new_expression"):
        return None
    # A function that is wrapped, as in `memo(() => {…})`, unlike a short callback to `map`.
    arguments = value.child_by_field_name("arguments")
    wrapped = child_of_type(arguments, *_FUNCTIONS)
    if name and wrapped and "\n" in site.text(wrapped):
        return _function(site, name, wrapped)
    return Definition("namespace", name, value)


def _unwrap(node: Node | None) -> Node | None:
    while node and node.type in _WRAPPERS:
        node = next(iter(operands(node)), None)
    return node


def _call(site: Site) -> Definition | None:
    """Read a call that defines a suite, a test or a hook."""
    callee, arguments = _callee(site), operands(site.child("arguments"))
    callback = child_of_type(site.child("arguments"), *_FUNCTIONS)
    if callback and (hook := _HOOK.fullmatch(callee)):
        return Definition("function", [hook[1]])
    if not arguments or arguments[0].type in _FUNCTIONS:
        return None
    has_title = site.source[arguments[0].start_byte] in b"'\"`"
    if _SUITE.fullmatch(callee) and callback:
        return Definition("class", [_title(site, arguments[0])], callback)
    is_pending = len(arguments) == 1 and callee != "test"
    if _TEST.fullmatch(callee) and (callback or (has_title and (arguments[1:] or is_pending))):
        return Definition("test", [_title(site, arguments[0])])
    return None


def _callee(site: Site) -> str:
    """Return what is called, without the table of `it.each(table)(…)`."""
    node = site.child("function")
    for _ in range(_MAX_CALLS_IN_A_CHAIN):
        if node and node.type == "call_expression":
            node = node.child_by_field_name("function")
    if not node or node.end_byte - node.start_byte > 100:
        return ""
    if conditional := _CONDITION.match(site.text(node)):
        return conditional[1]
    return "".join(without_arguments(site.text(node)).split())


def _title(site: Site, node: Node) -> str:
    """Return the value of a title, with `${}` for each part that is computed."""
    parts, pending = [], [node]
    while pending:
        node = pending.pop()
        if node.type in ("string", "template_string"):
            parts.append(unescape(site.text(node)[1:-1]))
        elif node.type == "binary_expression" and site.field("operator", node) == "+":
            pending += reversed(operands(node))
        else:
            parts.append("${}")
    return "".join(parts)


JAVASCRIPT = Grammar(
    loader="tree_sitter_javascript.language",
    rules={
        "function_declaration": _declaration,
        "generator_function_declaration": _declaration,
        "method_definition": _declaration,
        "abstract_method_signature": _declaration,
        "class_declaration": _class,
        "abstract_class_declaration": _class,
        "interface_declaration": named("class", body=""),
        "internal_module": named("namespace"),
        "variable_declarator": _binding,
        "assignment_expression": _binding,
        "pair": _binding,
        "field_definition": _binding,
        "public_field_definition": _binding,
        "export_statement": _export,
        "call_expression": _call,
    },
    containers={
        *("export_statement", "expression_statement", "lexical_declaration"),
        *("variable_declaration", "statement_block", "if_statement", "else_clause"),
        *("try_statement", "for_statement", "for_in_statement", "return_statement"),
        *("call_expression", "member_expression", "arguments", "object", "unary_expression"),
        *("await_expression", "sequence_expression", *_WRAPPERS, *_FUNCTIONS),
    },
    # The signatures of overloads stand above the one function that implements them.
    attributes={"decorator", "function_signature", "method_signature"},
    has_gaps=True,
)
TYPESCRIPT = replace(JAVASCRIPT, loader="tree_sitter_typescript.language_typescript")
TSX = replace(JAVASCRIPT, loader="tree_sitter_typescript.language_tsx")
