"""Check the tables of a TOML file with pydantic, and word the first mistake as one line.

Import this only once a file has been read, since pydantic is slow to import. The schemas are those
of pydantic's core, which are built many times faster than its models.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any, get_args

from pydantic_core import CoreSchema, SchemaValidator, ValidationError
from pydantic_core import core_schema as core

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import OptionSpec, dashed, literal_values


def _expect(description: str, *forms: CoreSchema) -> CoreSchema:
    """Make a schema that takes any of the forms, and otherwise fails with the description."""
    any_form = core.union_schema(list(forms))
    return core.custom_error_schema(any_form, "value", custom_error_message=description)


_ANY_TEXT = core.str_schema()
_TEXT = core.str_schema(pattern=r"^[^\x00]*[^\x00\s][^\x00]*$")  # not blank, and without NUL
_TEXT_OR_LIST = "a string or a list of strings, in quotes and not empty"

ANYTHING = core.any_schema()  # for a value that is checked on its own
STRING = _expect("a string, in quotes and not empty", _TEXT)
STRINGS = _expect(_TEXT_OR_LIST, _TEXT, core.list_schema(_TEXT))
NAMED_STRINGS = _expect(
    _TEXT_OR_LIST, _TEXT, core.list_schema(_TEXT), core.dict_schema(values_schema=_TEXT)
)
ANY_STRING = _expect("a string in quotes", _ANY_TEXT)
ANY_STRINGS = _expect(
    "a string in quotes, or a list of them", _ANY_TEXT, core.list_schema(_ANY_TEXT)
)
COUNT = _expect("a whole number from 0", core.int_schema(ge=0))


def one_of(choices: Collection[str]) -> CoreSchema:
    return core.custom_error_schema(
        core.literal_schema(list(choices)),
        "choice",
        custom_error_message=f"one of {', '.join(choices)}",
    )


def parsed_by(parse: Callable[[Any], object], description: str) -> CoreSchema:
    """Make a schema that converts a value with a function, which raises ValueError to refuse it."""
    return _expect(description, core.no_info_plain_validator_function(parse))


def schema_for_type(annotation: Any) -> CoreSchema:
    """Make the schema of a single value from its Python annotation."""
    types, choices = {annotation, *get_args(annotation)}, literal_values(annotation)
    if bool in types:
        return _expect("true or false, without quotes", core.bool_schema())
    if float in types:
        return _expect("a number, without quotes", core.int_schema(), core.float_schema())
    if int in types and choices:
        words = " or ".join(f'"{choice}"' for choice in choices)
        return _expect(f"a whole number, or {words}", core.int_schema(), one_of(choices))
    if int in types:
        return _expect("a whole number, without quotes", core.int_schema())
    return one_of(choices) if choices else STRING


def schema_for_option(spec: OptionSpec) -> CoreSchema:
    """Make the schema of an input option from its declaration."""
    if spec.repeatable:
        return NAMED_STRINGS if spec.named else STRINGS
    return schema_for_type(spec.type)


def validate_table(
    table: object,
    schemas: Mapping[str, CoreSchema],
    place: str,
    *,
    required: Collection[str] = (),
    quote_values: bool = True,
    advise: Callable[[str, object], str] | None = None,
) -> dict[str, Any]:
    """Return a table's checked values, or raise an InputError that starts with `place`.

    A key may be written with underscores for its dashes. An unknown key is refused, as it would
    have no effect; `advise` gives the remedy for it, which by default is the list of keys.
    """
    if not isinstance(table, dict):
        what = quoted(table) if quote_values else "it"
        raise InputError(f"{place}: {what} is not a table; give keys with their values")
    values = dict.fromkeys(required)  # TOML has no null, so None stands for a missing key
    for written, value in table.items():
        key = dashed(written) if written not in schemas and dashed(written) in schemas else written
        if values.get(key) is not None:
            raise InputError(f"{place}: {key} stands twice, in two spellings; keep one")
        values[key] = value
    # Only the schemas of the keys that are present are built.
    fields = {key: core.typed_dict_field(schemas[key]) for key in values if key in schemas}
    validator = SchemaValidator(core.typed_dict_schema(fields, extra_behavior="forbid"))
    try:
        checked: dict[str, Any] = validator.validate_python(values, strict=True)
    except ValidationError as error:
        advise = advise or (lambda _key, _value: f"use {', '.join(schemas)}")
        raise InputError(f"{place}: {_describe(error, quote_values, advise)}") from None
    return checked


def _describe(
    error: ValidationError, quote_values: bool, advise: Callable[[str, object], str]
) -> str:
    """Word the first mistake. Unknown keys come first, as one may be a missing key misspelt."""
    mistake = min(error.errors(), key=lambda mistake: mistake["type"] != "extra_forbidden")
    key, value, expected = str(mistake["loc"][0]), mistake["input"], mistake["msg"]
    if mistake["type"] == "extra_forbidden":
        return f"unknown key {quoted(key)}; {advise(key, value)}"
    if value is None or not quote_values:
        return f"{key} must be {expected}"
    if mistake["type"] == "choice":
        return f"{key} must be {expected}, not {quoted(value)}"
    return f"{key} cannot be {quoted(value)}; give {expected}"
