"""Go, with its tests, examples and fuzz tests, and the suites of testify."""

import re

from tracemend.readers.code.syntax import Definition, Grammar, Site, named, operands, simple_name

_TEST_NAME = re.compile(r"(?:Test|Fuzz)(?![a-z])")
_TEST_PARAMETER = re.compile(r"\*(?:\w+\.)?[TFC],?\s*\)")
_EXAMPLE_OUTPUT = re.compile(rb"//\s*(?:[Uu]nordered o|O)utput:")  # without it, it is not run


def _function(site: Site) -> Definition:
    name, parameters = site.field("name"), site.field("parameters")
    receivers = [simple_name(site.field("type", r)) for r in operands(site.child("receiver"))]
    is_in_suite = receivers and parameters == "()" and site.is_test_file
    is_test = (_TEST_NAME.match(name) and (is_in_suite or _TEST_PARAMETER.search(parameters))) or (
        name.startswith("Example") and site.mentions(_EXAMPLE_OUTPUT)
    )
    return Definition("test" if is_test else "function", [*receivers, name])


GO = Grammar(
    loader="tree_sitter_go.language",
    rules={
        "function_declaration": _function,
        "method_declaration": _function,
        "type_spec": named("class"),
    },
    containers={"type_declaration"},
)
