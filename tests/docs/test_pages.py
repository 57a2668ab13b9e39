"""The pages agree with each other and with the program."""

import inspect
import re
import tomllib
from importlib.util import find_spec

import typer

import tracemend
from tests.docs.pages import PAGES, ROOT, anchors, each_page, links
from tracemend.cli.commands import app
from tracemend.core.options import InputOptions

MANUAL = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").rglob("*.md"))
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def destinations(page):
    parts = (link.partition("#") for link in links(page) if "://" not in link)
    return [((page.parent / path).resolve() if path else page, name) for path, _, name in parts]


@each_page
def test_links_and_anchors_resolve(page):
    broken = [
        f"{path}#{name}"
        for path, name in destinations(page)
        if not path.exists() or (name and name not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    reached, pending = set(), [ROOT / "README.md"]
    while pending:
        if (page := pending.pop()) in PAGES and page not in reached:
            reached.add(page)
            pending += [path for path, _ in destinations(page)]
    assert {page for page in PAGES if page.is_relative_to(ROOT / "docs")} <= reached


def test_every_command_and_option_is_documented():
    documented = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", MANUAL))
    for name, command in typer.main.get_command(app).commands.items():
        assert f"tracemend {name}" in MANUAL
        options = {option for parameter in command.params for option in parameter.opts}
        assert {option for option in options if option.startswith("-")} - documented == set()


def test_every_public_name_is_documented():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in tracemend.__all__ if not re.search(rf"`{name}\b", page)] == []


def test_the_functions_and_results_that_are_named_exist():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| (`.*`) \| `(\w+)` \| (.*) \|$", page.partition("## Results")[2])
    listed = set()
    for functions, result, members in rows:
        cls = getattr(tracemend, result)
        for function in re.findall(r"`(\w+)`", functions):
            assert inspect.signature(getattr(tracemend, function)).return_annotation is cls
            listed |= {function, result}
        for name, call in re.findall(r"`(\w+)(\(\w*\))?`", members.replace("`auto`", "")):
            assert hasattr(cls, name) or name in inspect.signature(cls).parameters, (result, name)
            if call:
                _, *parameters = inspect.signature(getattr(cls, name)).parameters
                assert f"({', '.join(parameters)})" == call
    assert set(tracemend.__all__) - listed == {"InputError", "Learning", "Representation"}


def test_the_keywords_that_are_named_exist():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    callables = filter(inspect.isfunction, (getattr(tracemend, name) for name in tracemend.__all__))
    known = set(InputOptions.__annotations__)
    for value in (*callables, tracemend.Learning, tracemend.Representation):
        known.update(inspect.signature(value).parameters)
    table = re.search(r"(?s)## Arguments(.*)## Results", page)[1]
    named = set(re.findall(r"`([a-z]\w+)[=`]", table))
    assert named
    assert named <= known


def test_every_extra_is_documented():
    page = (ROOT / "docs" / "install.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE)
    assert sorted(listed) == sorted(PROJECT["optional-dependencies"])


def test_the_benchmarks_that_are_named_exist():
    modules = set(re.findall(r"\bbenchmarks(?:\.(?!md\b)\w+)+", MANUAL))
    assert modules
    assert [module for module in modules if not find_spec(module)] == []
