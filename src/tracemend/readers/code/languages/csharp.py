"""C#, with the tests of xUnit, NUnit and MSTest."""

import re

from tracemend.readers.code.languages.preprocessor import resolve_conditions
from tracemend.readers.code.syntax import (
    STRING,
    Definition,
    Grammar,
    Site,
    attribute_names,
    child_of_type,
    join_types,
    operands,
    package,
    simple_name,
    string_value,
)

# Projects derive attributes of their own, such as `[WindowsOnlyFact]`.
_TEST_ATTRIBUTE = re.compile(
    r"(?:\w*(?:Fact|Theory|TestMethod)|(?:Unity)?Test|TestCase|TestCaseSource)(?:Attribute)?"
)
_DISPLAY_NAME = re.compile(rf"(?:\b(?:Display|Test)Name\s*[=:]|TestMethod\()\s*({STRING})")
_OPERATOR = re.compile(r"\boperator\b[^(]*")
_CODE = re.compile(rb"=>|\b(?:get|set|init|add|remove)\s*\{")


def _class(site: Site) -> Definition:
    bases = operands(child_of_type(site.node, "base_list"))
    return Definition(
        "class",
        [site.field("name")],
        site.child("body"),
        signature=site.text(child_of_type(site.node, "type_parameter_list"))[1:-1] or None,
        bases=[simple_name(site.text(base)) for base in bases if base.type != "argument_list"],
    )


def _method(site: Site) -> Definition:
    name = site.field("name") or "this"
    if site.node.type == "destructor_declaration":
        name = f"~{name}"
    elif "operator" in site.node.type and (operator := _OPERATOR.search(site.text(site.node))):
        name = join_types([operator[0]])
    interface = site.text(child_of_type(site.node, "explicit_interface_specifier"))
    is_test = any(map(_TEST_ATTRIBUTE.fullmatch, attribute_names(site.attributes)))
    return Definition(
        "test" if is_test else "function",
        [simple_name(interface), name] if interface else [name],
        signature=join_types(_parameter_types(site)),
        display_names=list(map(string_value, _DISPLAY_NAME.findall("".join(site.attributes)))),
    )


def _parameter_types(site: Site) -> list[str]:
    types = [site.text(child_of_type(site.node, "type_parameter_list"))]
    for parameter in operands(site.child("parameters")):
        if parameter.type == "parameter":
            modifier = site.text(child_of_type(parameter, "modifier"))
            types.append(f"{modifier} {site.field('type', parameter)}")
        elif parameter.type not in ("identifier", "attribute_list"):  # the type after `params`
            types.append(site.text(parameter))
    return types


def _property(site: Site) -> Definition | None:
    """Read a property as a function, unless it only stores a value."""
    return Definition("function", [site.field("name")]) if site.mentions(_CODE) else None


CSHARP = Grammar(
    loader="tree_sitter_c_sharp.language",
    rules={
        "namespace_declaration": package,
        "file_scoped_namespace_declaration": package,
        **{f"{kind}_declaration": _class for kind in ("class", "struct", "interface", "record")},
        **{
            f"{kind}_declaration": _method
            for kind in ("method", "constructor", "destructor", "indexer")
        },
        "operator_declaration": _method,
        "conversion_operator_declaration": _method,
        "local_function_statement": _method,
        "property_declaration": _property,
    },
    containers={"global_statement"},
    attributes={"attribute_list"},
    prepare=resolve_conditions,
    has_gaps=True,
)
