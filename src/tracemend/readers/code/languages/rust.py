"""Rust, with its inline tests. A module, a trait and an `impl` block count as classes."""

import re

from tracemend.readers.code.syntax import (
    Definition,
    Grammar,
    Kind,
    Prepared,
    Site,
    attribute_names,
    join_types,
    named,
    simple_name,
)

_TEST_ATTRIBUTE = re.compile(r"(?:\w+_)?test|rstest|test_case|test_matrix|proptest|quickcheck")
_CONDITIONAL_TEST = re.compile(r"#\[cfg_attr\(.*,\s*(?:[\w:]*[:_])?test\s*\)\]", re.DOTALL)
# The grammar leaves the arguments of a macro unparsed. These macros hold ordinary items.
_MACRO_OF_ITEMS = re.compile(rb"(?m)^([ \t]*)((?:proptest|cfg_(?!if)\w+)! *)(?=\{)")


def _function(site: Site) -> Definition:
    is_test = any(map(_TEST_ATTRIBUTE.fullmatch, attribute_names(site.attributes))) or any(
        map(_CONDITIONAL_TEST.match, site.attributes)
    )
    name = site.field("name").removeprefix("r#")
    signature = site.owner.signature if site.owner else None
    kind: Kind = "test" if is_test else "function"
    return Definition(kind, [name], signature=None if signature == "impl" else signature)


def _impl(site: Site) -> Definition:
    """Name a block after its type. Its trait tells it, and its functions, from the others."""
    trait, type = (re.sub(r"\w+::|'\w+ ?", "", site.field(part)) for part in ("trait", "type"))
    name = simple_name(re.sub(r"\b(?:mut|const|dyn)\b|[;+].*", "", type))
    signature = trait or "impl"
    if type != name:  # as in `&Pump` or `Pump<u8>`
        signature = f"{trait} for {type}" if trait else type
    return Definition("class", [name], site.child("body"), join_types([signature]))


def _module(site: Site) -> Definition | None:
    return named("class")(site) if site.child("body") else None


def _open_macros(source: bytes) -> Prepared:
    """Turn macros that hold items into `extern` blocks, and property tests into plain functions."""
    if b"proptest!" in source:
        source = re.sub(rb"\bfn \w+\((?:mut )?\w+ in [^{]*\)(?=\s*\{)", _drop_parameters, source)
    return Prepared(_MACRO_OF_ITEMS.sub(lambda m: m[1] + b"extern".ljust(len(m[2])), source))


def _drop_parameters(head: re.Match[bytes]) -> bytes:
    return (head[0].partition(b"(")[0] + b"()").ljust(len(head[0]))


RUST = Grammar(
    loader="tree_sitter_rust.language",
    rules={
        "function_item": _function,
        "function_signature_item": _function,
        "impl_item": _impl,
        "mod_item": _module,
        "trait_item": named("class"),
        **dict.fromkeys(["struct_item", "enum_item", "union_item"], named("class", body="")),
    },
    containers={"foreign_mod_item", "declaration_list"},
    attributes={"attribute_item"},
    prepare=_open_macros,
    has_gaps=True,
)
