"""However a file is damaged, it is read or refused in one line."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.limits.samples import SAMPLES, read, unzipped, zipped
from tracemend import InputError

# For a longer search, set this variable to a few hundred.
TRIES = int(os.environ.get("TRACEMEND_TRIES", 10))
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=TRIES)

SYNTAX = [
    *(bytes([byte]) for byte in b"\0\n\r\t\"',;:<>[]{}&*#=-.\\/ \xff\x81"),
    *(b"9" * 30, b"null", b"[]", b"{}", b"\\ud800", b"&#0;", b"<a/>", b"<!--", b"\xef\xbb\xbf"),
]
ARCHIVES = {
    "issues.xlsx": ["xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "xl/workbook.xml"],
    "sources.xlsx": ["xl/worksheets/sheet1.xml", "xl/styles.xml", "xl/_rels/workbook.xml.rels"],
    "sources.docx": [
        "word/numbering.xml",
        "word/document.xml",
        "word/styles.xml",
        "word/_rels/document.xml.rels",
    ],
}
VALUES = st.recursive(
    st.sampled_from([None, True, 0, -1, 1.5, 10**30, "", "a", "\ud800", "<p>\0</p>", "2024-02-30"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["name", "id", "nodes", "text", "a"]), inner, max_size=2)
    ),
    max_leaves=3,
)


@st.composite
def damaged(draw, data):
    rng = draw(st.randoms(use_true_random=True))
    for _ in range(rng.randint(1, 3)):
        start, other = rng.randint(0, len(data)), rng.randint(0, len(data))
        piece = rng.choice(
            [b"", rng.randbytes(1), data[other : other + 30], *rng.sample(SYNTAX, 3)]
        )
        end = start + rng.choice([0, 0, 1, 1, 5, 20, len(data)])
        data = data[:start] + piece + data[end:]
    return data


def places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def assert_read_or_refused(name, data):
    Path(name).write_bytes(data)
    try:
        read(name)
    except InputError as error:
        message = str(error)
    else:
        return
    assert name in message
    assert "\n" not in message


@pytest.mark.parametrize("name", SAMPLES)
def test_the_sound_file_is_read(name):
    Path(name).write_bytes(SAMPLES[name])
    assert len(read(name))


@pytest.mark.parametrize("name", SAMPLES)
@seeded
@given(data=st.data())
def test_bytes_changed_or_cut_off(name, data):
    assert_read_or_refused(name, data.draw(damaged(SAMPLES[name])))


@pytest.mark.parametrize("name", ARCHIVES)
@seeded
@given(data=st.data())
def test_damage_inside_a_sound_archive(name, data):
    members, member = unzipped(SAMPLES[name]), data.draw(st.sampled_from(ARCHIVES[name]))
    assert_read_or_refused(name, zipped(members | {member: data.draw(damaged(members[member]))}))


@pytest.mark.parametrize("name", [name for name in SAMPLES if ".json" in name])
@seeded
@given(data=st.data())
def test_any_value_in_any_place_of_sound_json(name, data):
    tree = json.loads(SAMPLES[name])
    holder, key = data.draw(st.sampled_from(list(places_in(tree))))
    holder[key] = data.draw(VALUES)
    assert_read_or_refused(name, json.dumps(tree).encode())
