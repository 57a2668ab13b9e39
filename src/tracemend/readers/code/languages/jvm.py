"""Java and Kotlin, with the tests of JUnit, TestNG and kotlin.test."""

import re
from collections.abc import Sequence

from tracemend.readers.code.syntax import (
    STRING,
    Definition,
    Grammar,
    Prepared,
    Site,
    attribute_names,
    child_of_type,
    children_of_type,
    join_types,
    named,
    operands,
    package,
    simple_name,
    string_value,
    without_arguments,
)

# Projects compose annotations of their own, such as `@IntegrationTest`.
_TEST_ANNOTATION = re.compile(r"(?!Before|After)\w*(?<!For)Test|TestFactory|TestTemplate|Theory")
_FIXTURE_ANNOTATION = re.compile(r"(?:Before|After)\w*|DataProvider|Factory")
_DISPLAY_NAME = re.compile(r"@(?:[\w.]+\.)?DisplayName\b")
_PUBLIC = re.compile(r"\bpublic\b")

_KOTLIN_ANNOTATION = re.compile(
    rf'(?m)^@(?!file:)[\w.:]{{3,}}+(?:\((?:[^()"]|{STRING}|\((?:[^()"]|{STRING})*+\))*+\))?'.encode()
)
_KOTLIN_CONSTRUCTOR = re.compile(
    rb"class \w[^\n{(]{0,200}+\n\s*+(?:(?:@\w+|[a-z]+)\s++){0,3}constructor"
)
_KOTLIN_BODY = re.compile(  # as told by its indentation
    rb"(?m)^([ \t]*+)(?:[\w@]++ )*?fun [^\n{]*+\{\n((?:\1[ \t].*+\n|[ \t]*+\n)*+)(?=\1\})"
)
_KOTLIN_CODE = re.compile(rb"\b(?:fun |get\(\)|set\(\w)")
_KOTLIN_ONE_LINE_CLASS = re.compile(rb"(?m)^(?=.*\b(?:class|object|interface)\b).*\}")


def _method(site: Site, name: str, types: Sequence[str]) -> Definition:
    return Definition(
        "test" if _is_test(site, name, types) else "function",
        [name],
        signature=join_types(types),
        display_names=_display_names(site),
    )


def _is_test(site: Site, name: str, types: Sequence[str]) -> bool:
    annotations = attribute_names(site.attributes)
    if any(map(_TEST_ANNOTATION.fullmatch, annotations)):
        return True
    if not site.owner or any(map(_FIXTURE_ANNOTATION.fullmatch, annotations)):
        return False
    is_public = _PUBLIC.search(site.text(child_of_type(site.node, "modifiers")))
    if "Test" in attribute_names(site.owner.attributes):  # TestNG
        return bool(is_public) and site.field("type") == "void"
    # JUnit 3. In a file with annotated tests, such a method has had its annotation removed.
    is_test_case = any("Test" in base for base in site.owner.bases)
    return name.startswith("test") and not types and is_test_case and b"@Test" not in site.source


def _display_names(site: Site) -> list[str]:
    return [string_value(text) for text in site.attributes if _DISPLAY_NAME.match(text)]


def _class(site: Site) -> Definition:
    lists = children_of_type(
        site.node, "superclass", "super_interfaces", "extends_interfaces", "delegation_specifiers"
    )
    bases = without_arguments(",".join(map(site.text, lists))).split(",")
    return Definition(
        "class",
        [site.field("name").strip("`")],
        site.child("body") or child_of_type(site.node, "class_body", "enum_class_body"),
        display_names=_display_names(site),
        bases=[simple_name(base.partition(" by ")[0]) for base in bases if base],
        attributes=site.attributes,
    )


def _java_method(site: Site) -> Definition:
    types = [
        site.field("type", parameter) + site.field("dimensions", parameter)
        or site.text(operands(parameter)[-2]) + "..."
        for parameter in children_of_type(
            site.child("parameters"), "formal_parameter", "spread_parameter"
        )
        if len(operands(parameter)) > 1
    ]
    return _method(site, site.field("name"), types)


def _kotlin_function(site: Site) -> Definition:
    parameters = children_of_type(
        child_of_type(site.node, "function_value_parameters"), "parameter"
    )
    types = [site.text(parameter).partition(":")[2] for parameter in parameters]
    name = site.child("name")
    found = _method(site, site.text(name).strip("`") or "constructor", types)
    receiver = child_of_type(site.node, "user_type", "nullable_type")
    if name and receiver and receiver.start_byte < name.start_byte:
        found.name = [simple_name(site.text(receiver)), *found.name]
    return found


def _kotlin_property(site: Site) -> Definition | None:
    """Read a property as a function, unless it only stores a value."""
    name = child_of_type(child_of_type(site.node, "variable_declaration"), "identifier")
    return Definition("function", [site.text(name)]) if site.mentions(_KOTLIN_CODE) else None


def _prepare_kotlin(source: bytes) -> Prepared:
    """Mend what the grammar misreads.

    It takes an unindented annotation for an expression. It needs a primary constructor on its
    class's line, and a semicolon after the last member of a one-line class.
    A variable named `by` or `final` can cost it a whole class, so functions are emptied.
    """
    source = _KOTLIN_BODY.sub(_empty_body, source)
    source = _KOTLIN_ANNOTATION.sub(_hide_annotation, source)
    source = _KOTLIN_CONSTRUCTOR.sub(_join_lines, source)
    return Prepared(_KOTLIN_ONE_LINE_CLASS.sub(_end_members, source))


def _hide_annotation(found: re.Match[bytes]) -> bytes:
    """Make it a comment or, as one before code would be misread too, drop its arguments."""
    if found.string.startswith(b"\n", found.end()):
        return b"/*".ljust(len(found[0]) - 2) + b"*/"
    return b"@".ljust(len(found[0]), b"A")


def _empty_body(function: re.Match[bytes]) -> bytes:
    return function[0].removesuffix(function[2]).ljust(len(function[0]))


def _join_lines(lines: re.Match[bytes]) -> bytes:
    return re.sub(rb"(?://.*)?\n", lambda end: b" " * len(end[0]), lines[0])


def _end_members(line: re.Match[bytes]) -> bytes:
    return re.sub(rb"(?<![{;\s]) \}", b";}", line[0])


JAVA = Grammar(
    loader="tree_sitter_java.language",
    rules={
        "package_declaration": package,
        **{
            f"{kind}_declaration": _class
            for kind in ("class", "interface", "enum", "record", "annotation_type")
        },
        **{
            f"{kind}_declaration": _java_method
            for kind in ("method", "constructor", "compact_constructor")
        },
        "enum_constant": named("namespace"),
    },
    containers={"enum_body_declarations"},
    attributes={"annotation", "marker_annotation"},
)

KOTLIN = Grammar(
    loader="tree_sitter_kotlin.language",
    rules={
        "package_header": package,
        "class_declaration": _class,
        "object_declaration": _class,
        "function_declaration": _kotlin_function,
        "secondary_constructor": _kotlin_function,
        "property_declaration": _kotlin_property,
    },
    containers={"companion_object", "class_body"},
    attributes={"annotation"},
    prepare=_prepare_kotlin,
    has_gaps=True,
)
