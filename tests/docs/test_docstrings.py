"""The docstrings of the public names are complete, and their examples run."""

import dataclasses
import doctest
import inspect
import re
import shutil
from functools import cached_property

import pytest

import tracemend
from tracemend.core.options import InputOptions

PUBLIC = {name: getattr(tracemend, name) for name in tracemend.__all__}
CLASSES = {name: value for name, value in PUBLIC.items() if inspect.isclass(value)}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if name not in CLASSES}
OPTION_CLASSES = {name: CLASSES[name] for name in ("Learning", "Representation")}
RESULT_CLASSES = {
    name: cls for name, cls in CLASSES.items() if name not in (*OPTION_CLASSES, "InputError")
}
METHODS = {
    f"{owner}.{name}": method
    for owner, cls in RESULT_CLASSES.items()
    for name, method in inspect.getmembers(cls, inspect.isroutine)
    if not name.startswith("_") and not isinstance(method, cached_property)
}
CALLABLES = FUNCTIONS | OPTION_CLASSES | METHODS


def sections(value):
    """Return the text under each heading of a numpy-style docstring."""
    _, *parts = re.split(r"(?m)^(\w+)\n-+$", inspect.getdoc(value) or "")
    return dict(zip(parts[::2], parts[1::2], strict=True))


def described_names(section):
    """Return the names of the entries `a, b : type` that have a description below them."""
    entries = re.findall(r"(?m)^(\S.*?)(?: : .*)?\n +\S", section)
    return sorted(name.lstrip("*") for entry in entries for name in entry.split(", "))


@pytest.mark.parametrize("name", CALLABLES)
def test_the_parameters_are_those_of_the_signature(name):
    parameters = inspect.signature(CALLABLES[name]).parameters.keys() - {"self"}
    assert described_names(sections(CALLABLES[name]).get("Parameters", "")) == sorted(parameters)


@pytest.mark.parametrize("name", CALLABLES)
def test_the_result_and_the_errors_are_given(name):
    found, signature = sections(CALLABLES[name]), inspect.signature(CALLABLES[name])
    assert ("Returns" in found) == (signature.return_annotation is not None)
    if name in FUNCTIONS:
        assert found["Returns"].split()[0] == signature.return_annotation.__name__
    if "Parameters" in found:
        assert "InputError" in found["Raises"]


@pytest.mark.parametrize("name", RESULT_CLASSES)
def test_the_attributes_of_a_result_are_described(name):
    cls = RESULT_CLASSES[name]
    if dataclasses.is_dataclass(cls):
        fields = sorted(field.name for field in dataclasses.fields(cls) if field.name[0] != "_")
        assert described_names(sections(cls)["Attributes"]) == fields
    members = inspect.getmembers(cls, lambda value: isinstance(value, property | cached_property))
    assert [name for name, value in members if name[0] != "_" and not value.__doc__] == []


def test_the_package_lists_every_input_option():
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^- .*", tracemend.__doc__)))
    assert sorted(listed) == sorted(InputOptions.__annotations__)


@pytest.mark.parametrize("name", CALLABLES)
def test_the_example_runs(name, shop, monkeypatch):
    monkeypatch.chdir(shutil.copytree(shop, "shop"))
    text = sections(CALLABLES[name])["Examples"]
    example = doctest.DocTestParser().get_doctest(text, {"tracemend": tracemend}, name, None, 0)
    assert example.examples
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    assert runner.run(example).failed == 0
