"""Ids as people type them."""

from pathlib import Path

import pytest

import tracemend
from tests.synthetic import write_files
from tracemend import InputError

INPUTS = {"issues": "issues.csv", "targets": "src"}


@pytest.fixture(autouse=True)
def project():
    write_files(".", {"issues.csv": "id,title\n5621,Cart\n", "src/shop/cart.py": "cart = []\n"})


@pytest.mark.parametrize("typed", [("#5621", "./shop/cart.py"), ("5621", "Shop\\cart.py")])
def test_other_spellings_of_an_id_are_taken(typed):
    row = tracemend.accept(*typed, by="dev-a", **INPUTS).table.row(0)
    assert row[1:3] == ("5621", "shop/cart.py")


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        (("5621", "src/shop/cart.py"), "did you mean 'shop/cart.py'"),
        (("5621", "shop/crat.py"), "did you mean 'shop/cart.py'"),
        (("5622", "shop/cart.py"), "correct it, or add the input"),
        (("shop/cart.py", "5621"), "the source comes first; write '5621' and then"),
    ],
)
def test_an_id_that_is_only_near_is_refused_with_a_hint(typed, hint):
    with pytest.raises(InputError, match=hint):
        tracemend.accept(*typed, by="dev-a", **INPUTS)
    assert not Path(".tracemend").exists()


def test_a_glob_for_the_code_need_not_name_the_requirements():
    write_files(".", {"spec/a.txt": "A cart", "src/notes.txt": "Notes"})
    found = tracemend.inspect(sources="spec", targets="src", include="*.py").artifacts
    assert found["id"].to_list() == ["a.txt", "shop/cart.py"]
