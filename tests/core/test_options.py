"""Each input option, declared once, reaches the command line, the config, a level and a batch."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import tracemend
from tests.repos import Repo
from tracemend import InputError
from tracemend.api.inputs import InputLoader
from tracemend.batching.manifest import read_manifest
from tracemend.cli.commands import app
from tracemend.core.options import INPUT_OPTIONS, PATH_OPTIONS, dashed, literal_values
from tracemend.readers.levels import Levels

every_option = pytest.mark.parametrize("name", INPUT_OPTIONS)


def example(name):
    """Return a valid value of an option, going by its declaration alone."""
    spec = INPUT_OPTIONS[name]
    if spec.type is bool:
        return True
    value = (literal_values(spec.type) or ["x"])[-1]
    return [value] if spec.repeatable else value


def anchored(name, folder):
    """Return the example as it should arrive from a file in a folder."""
    if name not in PATH_OPTIONS:
        return example(name)
    path = str(Path(folder, "x"))
    return [path] if INPUT_OPTIONS[name].repeatable else path


def toml_line(name):
    return f"{dashed(name)} = {json.dumps(example(name))}"


@every_option
def test_the_command_line_passes_it_to_the_verb(name, monkeypatch):
    monkeypatch.setattr(tracemend, "inspect", lambda out, **inputs: json.dumps(inputs))
    value = example(name)
    words = [] if value is True else value if isinstance(value, list) else [value]
    done = CliRunner().invoke(app, ["inspect", f"--{dashed(name)}", *words])
    assert json.loads(done.output) == {name: value}


@every_option
def test_the_config_holds_it_with_paths_relative_to_the_file(name, monkeypatch):
    root = Repo("clone").path
    (root / "tracemend.toml").write_text(toml_line(name))
    (root / "below").mkdir()
    monkeypatch.chdir(root / "below")
    assert InputLoader({}).options == {name: anchored(name, "..")}


@pytest.mark.parametrize("name", [n for n in INPUT_OPTIONS if n not in ("issues", "commits")])
def test_a_level_holds_it_only_if_it_is_declared_so(name):
    config = {
        "levels": {"a": {"documents": "a", dashed(name): example(name)}, "b": "b"},
        "relations": [{"source": "a", "target": "b"}],
    }
    if INPUT_OPTIONS[name].per_level:
        assert Levels.from_config(config).options["a"] == {"documents": "a", name: example(name)}
    else:
        with pytest.raises(InputError, match=f"level a: unknown key '{dashed(name)}'"):
            Levels.from_config(config)


@every_option
def test_a_batch_holds_it_only_if_it_is_declared_so(name):
    names = {"issues", "targets" if name == "targets" else "commits", name}
    manifest = Path("projects.toml")
    manifest.write_text("\n".join(["[[projects]]", *map(toml_line, names)]))
    if INPUT_OPTIONS[name].in_batch:
        [project] = read_manifest(manifest)
        assert project.input_options() == {each: anchored(each, Path.cwd()) for each in names}
    else:
        with pytest.raises(InputError, match=f"unknown key '{dashed(name)}'"):
            read_manifest(manifest)


@pytest.mark.parametrize("name", [n for n, s in INPUT_OPTIONS.items() if literal_values(s.type)])
def test_a_verb_refuses_a_value_that_is_no_choice(name):
    with pytest.raises(InputError, match=f"^--{dashed(name)} must be one of .*, not 'other'$"):
        tracemend.inspect(**{name: "other"})


def test_a_verb_refuses_an_unknown_keyword():
    with pytest.raises(TypeError, match="unknown option 'isues'"):
        tracemend.inspect(isues="a.csv")
