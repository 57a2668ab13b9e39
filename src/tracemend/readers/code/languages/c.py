"""C and C++, with the tests of GoogleTest, Catch2, doctest, Unity and macros like theirs."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from tracemend.readers.code.languages.preprocessor import prepare_c
from tracemend.readers.code.syntax import (
    STRING,
    Definition,
    Grammar,
    Site,
    child_of_type,
    children_of_type,
    join_types,
    operands,
    simple_name,
    string_value,
    without_arguments,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_MACRO_CALL = re.compile(r"(_*[A-Z][A-Z0-9_]{2,}|__[a-z_]+)\s*\((.*)\)\s*", re.DOTALL)
_TEST_MACRO = re.compile(r"(?:^|_)(?:[A-Z]?TEST|TESTCASE|SCENARIO)(?:_|$)")
_FIXTURE_MACRO = re.compile(r"INIT|CLEANUP|SET_?UP|TEAR_?DOWN|RUNNER|SUITE|GROUP|MAIN")
_FIRST_STRING = re.compile(rf"(?:{STRING}\s*)+")
_TEST_NAME = re.compile(r"test|spec_|should_")
_ASSERTION = re.compile(rb"\b(?:TEST_(?:ASSERT|FAIL|IGNORE)|CU_ASSERT|assert_\w+\()")
_HAS_FUNCTION = re.compile(rb"\)[^;()]*\{")
_NO_PARAMETERS = ("", "void", "void**")  # the last is the state that cmocka passes
_KEYWORDS = frozenset({"if", "for", "while", "switch", "catch", "return", "sizeof"})
_NAMES = ("identifier", "field_identifier")


def _function(site: Site) -> Definition | None:
    body = site.child("body") or child_of_type(site.node, "try_statement")
    declarator = _function_declarator(site.child("declarator"))
    if not body or not declarator:
        return None
    if site.field("type").isupper() and (macro := _macro_call(site, declarator)):
        return _macro_definition(site, *macro)
    name = _qualified_name(site, declarator)
    if name[-1] in _KEYWORDS:
        return None
    signature = _signature(site, declarator)
    is_test = (
        _TEST_NAME.match(name[-1])
        and len(name) == 1
        and not site.owner
        and signature in _NO_PARAMETERS
        and site.field("type") == "void"
        and (site.is_test_file or site.mentions(_ASSERTION))
    )
    return Definition("test" if is_test else "function", name, signature=signature)


def _function_declarator(node: Node | None) -> Node | None:
    """Find the innermost declarator with parameters, as a function may return a function."""
    found = None
    while node:
        if node.type.endswith("function_declarator"):
            found = node
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
        is_wrapper = node.type.endswith("_declarator")
        node = inner or (next(iter(operands(node)), None) if is_wrapper else None)
    return found


def _qualified_name(site: Site, declarator: Node) -> list[str]:
    name = declarator.child_by_field_name("declarator")
    text = site.text(name) if name else site.field("declarator").partition("(")[0]
    owners, *operator = re.split(r"\b(?=operator\b)", text.strip("(* "), maxsplit=1)
    parts = re.findall(r"~?[\w$]+", without_arguments(owners))
    return [*parts, *(join_types([symbol]) for symbol in operator)] or [""]


def _signature(site: Site, declarator: Node) -> str:
    """Join the parameters without their names and defaults, and what qualifies the function."""
    types = []
    for parameter in operands(declarator.child_by_field_name("parameters")):
        inner = parameter.child_by_field_name("declarator")
        last = inner or parameter.child_by_field_name("type") or parameter
        while inner and inner.type not in _NAMES:
            inner = inner.child_by_field_name("declarator") or next(iter(operands(inner)), None)
        cut = (inner.start_byte, inner.end_byte) if inner else (last.end_byte, last.end_byte)
        text = site.source[parameter.start_byte : cut[0]] + site.source[cut[1] : last.end_byte]
        types.append(text.decode(errors="replace"))
    types += map(site.text, children_of_type(declarator, "type_qualifier", "ref_qualifier"))
    return join_types(types)


def _macro_call(site: Site, head: Node | None) -> tuple[str, str] | None:
    """Return the name and the arguments of a macro that `prepare_c` turned into this head."""
    text = site.source[site.node.start_byte : head.end_byte] if head else b""
    call = _MACRO_CALL.fullmatch(text.decode(errors="replace"))
    return (call[1], call[2]) if call else None


def _macro_definition(site: Site, macro: str, arguments: str) -> Definition:
    """Read a function that a macro defines, such as `TEST(Motor, Starts)` or `ISR(TIMER)`."""
    if site.owner and site.owner.name[-1] == macro:  # the constructor of a class such as `URL`
        return Definition("function", [macro], signature=join_types([arguments]))
    if not _TEST_MACRO.search(macro) or _FIXTURE_MACRO.search(macro):
        return Definition("function", [f"{macro}({join_types([arguments])})"])
    if title := _FIRST_STRING.search(arguments):
        prefix = "Scenario: " if "SCENARIO" in macro else ""
        return Definition("test", [prefix + string_value(title[0])])
    words = re.findall(r"\w+", without_arguments(re.sub(r"//.*|/\*.*?\*/", "", arguments)))
    return Definition("test", words[: 1 if macro.startswith("BOOST") else 2] or [macro])


def _class(site: Site) -> Definition | None:
    name, body = site.child("name"), site.child("body")
    if not body:
        return None
    if macro := _macro_call(site, name):
        return Definition("class", re.findall(r"\w+", macro[1])[:1], body)
    is_plain_data = site.node.type != "class_specifier" and not site.mentions(_HAS_FUNCTION)
    if not name or is_plain_data:
        return None
    *owners, own = re.findall(r"\w+", without_arguments(site.text(name))) or [""]
    bases = operands(child_of_type(site.node, "base_class_clause"))
    return Definition(
        "class",
        [*owners, own + join_types([site.field("arguments", name)])],  # of a specialisation
        body,
        bases=[simple_name(site.text(base)) for base in bases if base.type != "access_specifier"],
    )


def _namespace(site: Site) -> Definition:
    if macro := _macro_call(site, site.child("name")):  # doctest's `TEST_SUITE("…")`
        return Definition("class", [string_value(macro[1])], site.child("body"))
    return Definition("namespace", re.findall(r"\w+", site.field("name")), site.child("body"))


C = Grammar(
    loader="tree_sitter_c.language",
    rules={"function_definition": _function},
    containers={"linkage_specification", "declaration_list"},
    prepare=prepare_c,
    has_gaps=True,
)
CPP = replace(
    C,
    loader="tree_sitter_cpp.language",
    rules={
        **C.rules,
        **{f"{kind}_specifier": _class for kind in ("class", "struct", "union")},
        "namespace_definition": _namespace,
    },
    containers={
        *C.containers,
        *("template_declaration", "friend_declaration", "declaration", "field_declaration"),
        "type_definition",
    },
    attributes={"template_parameter_list", "requires_clause", "attribute_declaration"},
)
