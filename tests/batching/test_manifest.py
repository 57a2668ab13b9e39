from pathlib import Path

import pytest

from tests.repos import Repo
from tracemend import InputError
from tracemend.batching.manifest import read_manifest

ONE = '[projects.a]\nissues = "i.csv"\ncommits = "repo"\n'


def read(text, file="projects.toml"):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(text)
    return read_manifest(Path(file))


def places(project):
    return [(source.option, source.name, source.place) for source in project.sources]


@pytest.mark.parametrize("heading", ["", "[defaults]\n"])
def test_defaults_are_shared_and_a_project_has_the_last_word(heading):
    first, second = read(
        f'{heading}top = 3\nlambda = 0.5\nissues = "all.csv"\n'
        '[projects.a]\ncommits = "a"\n[projects.b]\ncommits = "b"\ntop = "all"\nissues = "b.csv"'
    )
    assert (first.settings().top, second.settings().top) == (3, "all")
    assert second.settings().learning.unlabelled_weight == 0.5
    assert (first.path("issues").name, second.path("issues").name) == ("all.csv", "b.csv")


def test_paths_are_relative_to_the_file(tmp_path):
    text = 'model = "m.safetensors"\n[[projects]]\nissues = "i.csv"\ncommits = {api = "../api"}'
    [project] = read(text, "study/projects.toml")
    assert project.input_options() == {
        "issues": [f"{tmp_path}/study/i.csv"],
        "commits": [f"api={tmp_path}/study/../api"],
    }
    assert project.model() == tmp_path / "study/m.safetensors"


def test_a_path_beside_the_file_is_not_split_at_its_equals_sign():
    Path("study/year=2020").mkdir(parents=True)
    [project] = read('[[projects]]\nissues = "year=2020"\ncommits = "a"', "study/projects.toml")
    assert places(project)[1] == ("issues", None, "year=2020")


def test_a_bare_repository_has_its_name_and_its_tracker():
    Repo("old", remote="https://github.com/acme/old")
    shop, web, old = read(
        'projects = ["https://me:secret@github.com/acme/shop.git/", '
        '"git@gitlab.com:acme/team/web.git", "old"]'
    )
    assert [shop.name, web.name, old.name] == ["acme/shop", "acme/team/web", "old"]
    assert places(shop) == [
        ("commits", None, "https://github.com/acme/shop.git/"),
        ("issues", None, "github:acme/shop"),
    ]
    assert places(web)[1][2] == "gitlab:https://gitlab.com/acme/team/web"
    assert places(old)[1][2] == "github:acme/old"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "lists no project"),
        ("[projects.a]\ncommits = repo", r"line 2.*text in quotes"),
        pytest.param("#" * (10**7 + 1), "limit of 10 MB", id="too large"),
        pytest.param("top = " + "[" * 10**4, "limit of 200 levels", id="too deep"),
        pytest.param("top = " + "9" * 10**4, "correct it", id="too long a number"),
        ("[[project]]\ncommits = 'a'", "did you mean projects"),
        ("[projects]\ncommits = 'a'", "lacks a name"),
        ("[defaults]\nprojects = ['a']", "move it above"),
        ("[projects.next.js]\ncommits = 'a'", "a dot in its name"),
        (ONE + "isues = 'x'", "project 'a': unknown key 'isues'; did you mean issues"),
        (ONE + "url = 'x'", "did you mean commits"),
        (ONE + "workers = 2", "as --workers"),
        (ONE + "top = '5'", "top must be a whole number"),
        (ONE + "seed = true", "seed must be a whole number"),
        (ONE + "offline = 'yes'", "true or false"),
        (ONE + "links = ['']", "not empty"),
        (ONE + "threshold = 2", "'a': threshold must be between"),
        (ONE + "learner = 'self'", "one of auto, self-training"),
        (ONE + "split = 'x'", "split must be one of"),
        (ONE + "model = 'tf-idf'", "did you mean tfidf"),
        (ONE + "revision = 'v1'", "revision is for a URL"),
        (ONE + "targets = 'src'", "either commits or targets"),
        ("projects = ['https://code.example.test/acme/shop']", "give issues or sources"),
        ("projects = ['acme/shop']", "no such folder; give a clone, or a whole URL"),
        ("issues = 'i.csv'\nprojects = ['a', 'a']", "project 2: an earlier one is called 'a'"),
    ],
)
def test_a_mistake_gets_one_line(text, said):
    with pytest.raises(InputError, match=rf"^projects\.toml.*{said}"):
        read(text)


@pytest.mark.parametrize(
    "line",
    [
        "commits = 'ssh://-oOption=secret/path'",
        "commits = 'ssh://-secret@code.example.test/path'",
        "commits = 'ext::secret://code.example.test/path'",
        "commits = 'ftp://me:secret@code.example.test/path'",
        "commits = 'https://me:secret/more@code.example.test/path'",
        "commits = 'me:secret@code.example.test/path'",
        "commits = 'https:/me:secret@code.example.test/path'",
        "commits = [['https://me:secret@code.example.test/path']]",
        "commits = 'a'\nlinks = 'https://me:secret@code.example.test/path'",
    ],
)
def test_a_url_that_is_not_plain_is_refused_and_not_repeated(line):
    with pytest.raises(InputError, match=r"project 1: (commits|links) ") as refusal:
        read(f"[[projects]]\nissues = 'i.csv'\n{line}")
    assert "secret" not in str(refusal.value)
