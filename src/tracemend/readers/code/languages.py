"""The languages that are parsed, by the extensions of their files."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tracemend.readers.code.syntax import Context, Definition, Language

if TYPE_CHECKING:
    from tree_sitter import Node


def _python_function(node: Node, context: Context) -> Definition:
    name = context.field(node, "name")
    is_test = name.startswith("test") and context.is_test_file
    return Definition("test" if is_test else "function", [name])


def _python_class(node: Node, context: Context) -> Definition:
    return Definition("class", [context.field(node, "name")], node.child_by_field_name("body"))


def _c_function(node: Node, context: Context) -> Definition:
    while inner := node.child_by_field_name("declarator"):
        node = inner
    name = context.text(node).strip("()")
    is_test = name.startswith("test") and context.is_test_file
    return Definition("test" if is_test else "function", [name])


LANGUAGES = {
    "python": Language(
        extensions=["py"],
        grammar="tree_sitter_python.language",
        rules={"function_definition": _python_function, "class_definition": _python_class},
        containers={"decorated_definition", "block"},
        attributes={"decorator"},
    ),
    "c": Language(
        extensions=["c", "h"],
        grammar="tree_sitter_c.language",
        rules={"function_definition": _c_function},
        containers={"preproc_if", "preproc_ifdef", "preproc_else"},
    ),
}
