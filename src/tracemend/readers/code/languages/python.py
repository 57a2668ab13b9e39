"""Python, with the tests of pytest and unittest."""

import re

from tracemend.readers.code.syntax import (
    Definition,
    Grammar,
    Kind,
    Site,
    attribute_names,
    children_of_type,
    join_types,
    operands,
    simple_name,
)

_TEST_IMPORT = re.compile(rb"^(?:import|from) (?:pytest|unittest)\b", re.MULTILINE)
_ASSERTION = re.compile(rb"\bassert")
_REGISTRATION = re.compile(rb"@\w+\.(?!wraps)\w+\(")
_QUOTED_CODE = re.compile(
    rb"""[rR]?(?:'{3}|"{3})\s*(?:[#@].*\s*)*+(?:(?:async )?def \w+\(|class \w+[(:])"""
)


def _function(site: Site) -> Definition:
    name, decorators = site.field("name"), attribute_names(site.attributes)
    signature = next(iter(decorators & {"setter", "deleter"}), None)
    if decorators & {"overload", "register"}:
        parameters = operands(site.child("parameters"))
        signature = join_types(site.field("type", parameter) for parameter in parameters)
    is_test = name.startswith("test") and "fixture" not in decorators and _is_among_tests(site)
    if not is_test and _is_application_factory(site):
        return Definition("class", [name], site.child("body"))
    # A definition that is indented further than its owner's members stands under a condition.
    is_unconditional = is_test and site.node.start_point[1] == 4 * len(site.owners)
    kind: Kind = "test" if is_test else "function"
    return Definition(kind, [name], signature=signature, replaces=is_unconditional)


def _is_application_factory(site: Site) -> bool:
    """Tell whether a function is mainly the home of others, such as the routes of a web app."""
    if not site.mentions(_REGISTRATION):
        return False
    nested = children_of_type(site.child("body"), "decorated_definition")
    return sum(bool(_REGISTRATION.match(site.source, node.start_byte)) for node in nested) > 1


def _is_among_tests(site: Site) -> bool:
    """Tell a test from a function such as `test_connection` in the product's own code."""
    if site.is_test_file or site.mentions(_ASSERTION):
        return True
    if site.owner and any("Test" in name for name in (*site.owner.name, *site.owner.bases)):
        return True
    return bool(_TEST_IMPORT.search(site.source, 0, 10_000))


def _class(site: Site) -> Definition:
    arguments = operands(site.child("superclasses"))
    bases = [simple_name(site.text(base)) for base in arguments if base.type != "keyword_argument"]
    return Definition("class", [site.field("name")], site.child("body"), bases=bases)


def _statement(site: Site) -> Definition | None:
    """Find code that was switched off by putting it in a string."""
    is_quoted_code = _QUOTED_CODE.match(site.source, site.node.start_byte, site.node.end_byte)
    return Definition("disabled", ()) if is_quoted_code else None


PYTHON = Grammar(
    loader="tree_sitter_python.language",
    rules={
        "function_definition": _function,
        "class_definition": _class,
        "expression_statement": _statement,
    },
    containers={
        *("block", "decorated_definition", "if_statement", "elif_clause", "else_clause"),
        *("try_statement", "except_clause", "finally_clause", "with_statement"),
    },
    attributes={"decorator"},
)
