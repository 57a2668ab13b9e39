"""The known links of a project in the working directory, without fitting a model."""

from pathlib import Path

from tracemend.api.inputs import InputLoader
from tracemend.decisions.known_links import find_known_links

PROJECT = {"sources": "reqs.csv", "targets": "src"}


def load(base=PROJECT, **inputs):
    return InputLoader(base | inputs).load(None, both_sides=True)


def known(base=PROJECT, **inputs):
    return find_known_links(load(base, **inputs))


def links(base=PROJECT, **inputs):
    return known(base, **inputs).links["source", "target", "status"].rows()


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))
