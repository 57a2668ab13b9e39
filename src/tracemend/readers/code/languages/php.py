"""PHP, with the tests of PHPUnit."""

import re

from tracemend.readers.code.syntax import (
    Definition,
    Grammar,
    Site,
    child_of_type,
    named,
    operands,
    package,
    simple_name,
)

_TEST_ATTRIBUTE = re.compile(r"[\[,\\]\s*Test\s*[\],]")
_TEST_COMMENT = re.compile(r"@test\b")


def _class(site: Site) -> Definition:
    body = site.child("body")
    lists = child_of_type(site.node, "base_clause"), child_of_type(body, "use_declaration")
    bases = [simple_name(site.text(base)) for names in lists for base in operands(names)]
    return Definition("class", [site.field("name")], body, bases=bases)


def _method(site: Site) -> Definition:
    name = site.field("name")
    classes = (*site.owner.name, *site.owner.bases) if site.owner else ()
    is_test = (
        (name.startswith("test") and (site.is_test_file or any("Test" in c for c in classes)))
        or any(map(_TEST_ATTRIBUTE.search, site.attributes))
        or _TEST_COMMENT.search(site.text(site.comment))
    )
    return Definition("test" if is_test else "function", [name])


PHP = Grammar(
    loader="tree_sitter_php.language_php",
    rules={
        "namespace_definition": package,
        **{f"{kind}_declaration": _class for kind in ("class", "interface", "trait", "enum")},
        "method_declaration": _method,
        "function_definition": named("function"),
    },
    containers={"if_statement", "else_clause", "compound_statement"},
    attributes={"attribute_list"},
)
